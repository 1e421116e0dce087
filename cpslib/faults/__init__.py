"""Imbalanced fault diagnosis: Wu et al. 2018, and what lies beyond it."""
