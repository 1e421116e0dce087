"""The SEA concepts of Street and Kim (2001), doi:10.1145/502512.502568.

Three inputs are uniform on [0, 10]. The label says whether two of them add up to a threshold at
most, and is wrong one time in ten. Only the threshold changes from one concept to the next.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

INPUTS = ["x1", "x2", "x3"]
THRESHOLDS = (8.0, 9.0, 7.0, 9.5)
CONCEPT_ROWS = 15_000


def generate_sea(
    repeats: int = 1,
    concept_rows: int = CONCEPT_ROWS,
    thresholds: Sequence[float] = THRESHOLDS,
    noise: float = 0.1,
    seed: int = 0,
) -> pd.DataFrame:
    """Generate a stream of the SEA concepts.

    Args:
        repeats: The number of passes through all concepts.
        concept_rows: The number of rows in each occurrence of a concept.
        thresholds: Each concept's threshold on ``x1 + x2``.
        noise: The probability that a label is flipped.
        seed: The random seed.

    Returns:
        ``repeats * len(thresholds) * concept_rows`` rows, with the columns `INPUTS`, ``label``
        and the true ``concept``.
    """
    sizes = {"repeats": repeats, "concept_rows": concept_rows, "len(thresholds)": len(thresholds)}
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be >= 1; got {size}.")
    if not 0 <= noise <= 1:
        raise ValueError(f"noise must be between 0 and 1; got {noise!r}.")
    rng = np.random.default_rng(seed)
    concept = np.repeat(np.tile(np.arange(len(thresholds)), repeats), concept_rows)
    table = pd.DataFrame(rng.uniform(0, 10, (len(concept), 3)), columns=INPUTS)
    is_below = table.x1 + table.x2 <= np.asarray(thresholds)[concept]
    is_flipped = rng.random(len(concept)) < noise
    return table.assign(label=(is_below ^ is_flipped).astype(int), concept=concept)
