"""Ball arithmetic: confirming a rise, certificates, and the search for counterexamples."""
