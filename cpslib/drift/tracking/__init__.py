"""The parts of `ConceptTracker`.

In reading order: window_features, state, statistics, change_tests, trend, archive and config.
"""
