"""Convert a stored `IKASLDetector` of format 1, which had no separate rule object."""

from typing import Any

from cpslib.drift.adaptive_rule import AdaptiveRule


def upgrade_detector(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the `stored` state of an `IKASLDetector` in format 2."""
    if stored["format_version"] != 1:
        return stored
    state = dict(stored["state"])
    rule = AdaptiveRule()
    rule.concept_layers = state.pop("_calm")
    rule.baseline_distances = state.pop("_usual")
    rule.rising_layers = state.pop("_rising")
    rule.rescale_span = state.pop("_remeasure_above", 0.0)  # absent before the first row
    return {"format_version": 2, "state": state | {"_rule": rule}}
