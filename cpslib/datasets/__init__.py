"""Real data sets and simulators, one module each."""
