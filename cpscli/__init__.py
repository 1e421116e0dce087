"""The `cpslib` command: building the book, and analysing users' files."""
