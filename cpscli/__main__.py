"""`python -m cpscli` is the `cpslib` command."""

from cpscli.main import main

main()
