"""Saved models and states, and the migration of what earlier releases stored."""
