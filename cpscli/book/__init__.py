"""The build of the book: notebooks in, HTML out."""
