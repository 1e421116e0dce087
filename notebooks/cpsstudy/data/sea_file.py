"""The file of the SEA concepts that Street and Kim published."""

import pandas as pd

from cpslib.datasets.download import DataError, DataSource
from cpslib.datasets.sea import CONCEPT_ROWS, INPUTS

SOURCE = DataSource(
    "sea/sea.data",
    None,
    missing_hint="It is Street and Kim's SEA file: 60,000 lines of three inputs and a label.",
)


def load_sea() -> pd.DataFrame:
    """The published file, as `generate_sea` lays it out. Its rule is on ``x2 + x3``."""
    file = SOURCE.fetch_file()
    try:
        table = pd.read_csv(file, header=None, dtype=float).set_axis([*INPUTS, "label"], axis=1)
        if len(table) != 4 * CONCEPT_ROWS:
            raise ValueError(f"it has {len(table):,} rows, not {4 * CONCEPT_ROWS:,}")
        is_valid = table[INPUTS].ge(0).all(axis=1) & table[INPUTS].le(10).all(axis=1)
        is_valid &= table.label.isin([0, 1])
        if not is_valid.all():
            raise ValueError(
                f"line {is_valid.idxmin() + 1} is not three inputs in [0, 10] and a label"
            )
    except ValueError as error:
        raise DataError(f"{file} is truncated or not the SEA data set: {error}") from None
    return table.astype({"label": int}).assign(concept=table.index // CONCEPT_ROWS)
