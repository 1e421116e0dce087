"""Drift detection without labels: Jayaratne et al. 2021, and what lies beyond it."""
