"""The reader of users' tables. Start at `read.read_table`, or `multi_file` for several files.

1. `file_formats` and `csv_parser`, with `header` and `line_filter`, split a file into string cells.
2. `schema` assigns each column a role, using `time_columns`, `id_columns` and `long_format`.
3. `numbers`, `sentinels`, `dates` and `timestamps` convert the cells into a `container.Table`.
4. `ordering` sorts its rows, `segments` finds its contiguous runs, and `leakage` its label leaks.

The reader logs what it inferred to `messages.logger`. Errors and log messages refer to the fields
of `cells.ReaderOptions` in backticks, as in `group='unit'`.
"""
