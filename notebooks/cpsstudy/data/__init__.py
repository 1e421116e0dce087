"""The public data sets that only the chapters use."""
