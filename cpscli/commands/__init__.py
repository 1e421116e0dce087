"""Each command's arguments. A command imports its work when run, so that `--help` is quick."""
