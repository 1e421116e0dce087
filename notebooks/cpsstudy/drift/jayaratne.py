"""The numbers that Jayaratne et al. 2021 give in their text. We lack their figures and tables."""

from collections.abc import Iterable

# Section 4.1, on Fig. 3: the Euclidean distance at each iteration that was called a drift.
SEA_DRIFTS = {2: 0.43, 9: 0.39, 16: 0.31, 26: 0.39}
# Section 4.1, on Fig. 4: the rows that a model is trained on, and the rows in a test batch.
TRAINING_ROWS = 1000

# Section 4.2, on Fig. 6. The text prints the eleventh as 5, between 23 and 28.
SEA_REPEATS = 3
REPEATED_SEA_DRIFTS = (2, 4, 7, 9, 12, 14, 16, 18, 20, 23, 5, 28)

# Section 5.1, on Fig. 7 and Table 2. CD5 "resembles vacuum cleaning". In the order of PAMAP2's
# protocol, the fifth change is the one that ends that activity.
ACTIVITY_DRIFTS = (
    (("vacuuming", "upstairs"), "CD5: gradual"),
    (("upstairs", "downstairs"), "CD6: reoccurring"),
    (("upstairs", "downstairs"), "CD8: reoccurring"),
)
# Section 5.1, on Table 3: the level that the "accuracy" is said to exceed.
ACTIVITY_BASELINE = 0.9

# Section 5.2, on Table 4: each drift's name, its approximate time, and the sub-meters behind it.
SUNDAY = "2006-12-17"
SUNDAY_DRIFTS = {
    "CD1": ("01:00", (2,)),
    "CD2": ("05:00", (3,)),
    "CD3": ("10:30", (1, 2, 3)),
    "CD4": ("14:30", (1,)),
}


def match_activity_drifts(transitions: Iterable[tuple[str, str]]) -> list[str | None]:
    """Return the paper's drift for each (previous, next) pair of activities, or else None."""
    remaining = list(ACTIVITY_DRIFTS)
    descriptions = []
    for transition in transitions:
        is_next = bool(remaining) and remaining[0][0] == transition
        descriptions.append(remaining.pop(0)[1] if is_next else None)
    return descriptions
