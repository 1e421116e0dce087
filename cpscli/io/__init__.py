"""Input and output of the commands: standard input, CSV, messages and HTML reports."""
