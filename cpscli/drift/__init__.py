"""`cpslib drift`: find changes in the signals of files or a pipe."""
