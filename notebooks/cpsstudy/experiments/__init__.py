"""The computations behind the exhibits. Each one's result is kept as a record."""
