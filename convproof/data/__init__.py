"""Built-in problems, and readers for users' files."""
