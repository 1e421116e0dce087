"""Read one file into a `Table`."""

from pathlib import Path

import numpy as np

from cpslib.datasets.table.cells import ReaderOptions, format_count, resolve_name, resolve_names
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.file_formats import open_table
from cpslib.datasets.table.messages import defer_messages, logger
from cpslib.datasets.table.ordering import sort_rows
from cpslib.datasets.table.schema import Schema
from cpslib.datasets.table.timestamps import TimestampParser


@defer_messages()
def read_table(
    file: Path | str, options: ReaderOptions | None = None, earlier: TimestampParser | None = None
) -> Table:
    """Read a CSV, TSV, Parquet or Excel file into rows of floats in time order.

    What was inferred, excluded or corrected is logged to the logger "cpslib.datasets.table".

    Args:
        file: The file's path, or "-" for standard input.
        options: Overrides for what would otherwise be inferred.
        earlier: The `timestamp_parser` of the table that this file continues.

    Returns:
        A table with `names`, `values` of shape (n_rows, n_signals), `times`, `labels` and `groups`.

    Raises:
        ValueError: The file is invalid or ambiguous. The message names the cell or the option.
    """
    options = options or ReaderOptions()
    raw_table = open_table(Path(file), options)
    schema = Schema(raw_table.names, options, raw_table.separator, earlier)
    cells = raw_table.parse_cells()
    del raw_table  # releases the file's bytes
    table = sort_rows(schema.convert(cells), options.sort)
    validate_column_names(options, [table])
    if options.label and table.labels is None:
        logger.warning("There is no column %r, so the rows have no label.", options.label)
    if row_count := int(np.isnan(table.values).any(axis=1).sum()):
        logger.info("Some or all readings are missing in %s.", format_count(row_count, "row"))
    return table


def validate_column_names(options: ReaderOptions, tables: list[Table]) -> None:
    """Raise ValueError if `options.label` or a name in `options.ignore` is in none of `tables`."""
    names = list(dict.fromkeys(name for table in tables for name in table.header))
    resolve_names([name for name in options.ignore if name not in options.optional], names)
    if options.label and options.label not in options.optional:
        resolve_name(options.label, names, "label column")
