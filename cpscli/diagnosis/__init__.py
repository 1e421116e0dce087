"""`cpslib diagnose` and `cpslib predict`: train fault classifiers on files, and apply them."""
