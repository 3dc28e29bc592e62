"""What a search for counterexamples found: in words, as a document and as a script."""
