"""Equivalent files must give equal tables."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.table import csv_parser
from cpslib.datasets.table.cells import STRING_DTYPE, ReaderOptions
from cpslib.datasets.table.numbers import infer_decimal_marks
from cpslib.datasets.table.read import read_table
from cpslib.datasets.table.segments import find_segment_starts
from cpslib.datasets.table.timestamps import format_timestamps

ROW_COUNT = 300


@pytest.fixture(scope="module")
def clean():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal([0, 1500, 5], [1, 400, 1], (ROW_COUNT, 3)).round(3))
    frame.columns = ["flow", "power", "level"]
    frame.iloc[[0, 7, 200], 0] = frame.iloc[[50, 51], 2] = np.nan
    frame.insert(0, "time", pd.date_range("2024-03-05 22:00", periods=ROW_COUNT, freq="h"))
    return frame.assign(state=np.where(np.arange(ROW_COUNT) // 20 % 3, "Normal", "Low flow"))


def format_csv(frame, **csv_options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | csv_options)


def edit_lines(frame, transform):
    return "\n".join(transform(format_csv(frame).splitlines())) + "\n"


def make_timestamp_writer(time_format):
    return lambda frame: format_csv(frame.assign(time=frame.time.dt.strftime(time_format)))


def make_date_time_writer(date, clock):
    def write(frame):
        parts = {"Date": frame.time.dt.strftime(date), "Clock": frame.time.dt.strftime(clock)}
        return format_csv(pd.concat([pd.DataFrame(parts), frame.drop(columns="time")], axis=1))

    return write


def format_thousands(frame, separator, mark, **csv_options):
    text = frame.power.map("{:,.3f}".format).str.translate({ord(","): separator, ord("."): mark})
    return format_csv(frame.assign(power=text), decimal=mark, **csv_options)


def vary_label_spelling(frame):
    spellings = [str.lower, str.upper, " {} ".format, "{}.".format, str, str]
    return format_csv(
        frame.assign(state=[spellings[n % 6](word) for n, word in enumerate(frame.state)])
    )


def split_calendar_fields(frame):
    parts = {name: getattr(frame.time.dt, name) for name in ("year", "month", "day", "hour")}
    return format_csv(frame.assign(**parts).drop(columns="time"))


def melt_frame(frame):
    return frame.melt(["time", "state"], var_name="tag")


VARIANTS = {
    "clean": format_csv,
    "tabs": lambda frame: format_csv(frame, sep="\t"),
    "bars": lambda frame: format_csv(frame, sep="|"),
    "decimal commas": lambda frame: format_csv(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: format_csv(frame, decimal=","),
    "all quoted": lambda frame: format_csv(frame, quoting=1),
    "1,234.5": lambda frame: format_thousands(frame, ",", "."),
    "1.234,5": lambda frame: format_thousands(frame, ".", ",", sep=";"),
    "1 234,5": lambda frame: format_thousands(frame, "\xa0", ",", sep=";"),
    "byte-order mark and CRLF": lambda frame: "\ufeff" + format_csv(frame, lineterminator="\r\n"),
    "CR": lambda frame: format_csv(frame, lineterminator="\r"),
    "no last newline": lambda frame: format_csv(frame).strip(),
    "title": lambda frame: "Pump 7; north hall\nExported,2024-04-01\n\n" + format_csv(frame),
    "padded title": lambda frame: (
        "\ufeffPump 7,,,,\nExported,2024-04-01,,,\n,,,,\n" + format_csv(frame)
    ),
    "separator hint": lambda frame: "sep=;\n" + format_csv(frame, sep=";"),
    "units": lambda frame: edit_lines(frame, lambda lines: [lines[0], ",m³/h,kW,m,", *lines[1:]]),
    "no units": lambda frame: edit_lines(frame, lambda lines: [lines[0], ",-,-,-,", *lines[1:]]),
    "descriptions": lambda frame: edit_lines(
        frame, lambda lines: [lines[0], "Local,Inlet,Motor,Tank,Log", *lines[1:]]
    ),
    "spreadsheet days": lambda frame: format_csv(
        frame.assign(
            time=((frame.time - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)).round(6)
        )
    ),
    "blank rows": lambda frame: edit_lines(
        frame, lambda lines: [lines[0], "", *lines[1:9], "  ", ",,,,", *lines[9:], "", ""]
    ),
    "a blank after each row": lambda frame: format_csv(frame, lineterminator="\r\r\n"),
    "comments": lambda frame: edit_lines(
        frame, lambda lines: ["# a, b", *lines[:9], "# restart, by hand", *lines[9:]]
    ),
    "totals": lambda frame: format_csv(frame) + "Total,1,2,3,\nEnd of report\n",
    "two files joined": lambda frame: format_csv(frame[:100]) + format_csv(frame[100:]),
    "empty first column": lambda frame: edit_lines(
        frame, lambda lines: [f",{line}" for line in lines]
    ),
    "trailing separator": lambda frame: edit_lines(
        frame, lambda lines: [lines[0], *(f"{line}," for line in lines[1:])]
    ),
    "spaces": lambda frame: edit_lines(
        frame, lambda lines: [f" {line.replace(',', ' , ')} " for line in lines]
    ),
    "upper case": lambda frame: format_csv(frame).upper(),
    "sloppy labels": vary_label_spelling,
    "?": lambda frame: format_csv(frame, na_rep="?"),
    "NA": lambda frame: format_csv(frame, na_rep="NA", sep=";", decimal=","),
    "-": lambda frame: format_csv(frame, na_rep="-"),
    "newest first": lambda frame: format_csv(frame[::-1]),
    "shuffled": lambda frame: format_csv(frame.sample(frac=1, random_state=0)),
    "rows written twice": lambda frame: format_csv(pd.concat([frame[:100], frame[90:]])),
    "index": lambda frame: format_csv(frame, index=True),
    "text": lambda frame: format_csv(frame.assign(site="North, 2", note="")),
    "a note of two lines": lambda frame: format_csv(
        frame.assign(note=np.where(frame.index == 9, "a\nb, c", ""))
    ),
    "stray quotes": lambda frame: (
        format_csv(frame.assign(note="")).replace(",\n", ',"open\n', 1)[:-1] + 'a 2"\n'
    ),
    "a stray quote before a number": lambda frame: edit_lines(
        frame, lambda lines: [*lines[:9], lines[9].replace(",", ',"', 1), *lines[10:]]
    ),
    "joined with the columns in another order": lambda frame: (
        format_csv(frame[:100]) + format_csv(frame[100:200].iloc[:, ::-1]) + format_csv(frame[200:])
    ),
    "spaces as separators": lambda frame: format_csv(frame, sep=" ", na_rep="NA"),
    "aligned with spaces": lambda frame: format_csv(
        frame.assign(time=frame.time.dt.strftime("%Y-%m-%dT%H:%M")), sep=" ", na_rep="NA"
    ).replace(" ", "   "),
    "long format": lambda frame: format_csv(melt_frame(frame).sort_values("time", kind="stable")),
    "long format, tag by tag": lambda frame: format_csv(
        melt_frame(frame).assign(quality=192, unit="m")
    ),
    "long format by other names": lambda frame: format_csv(
        melt_frame(frame).set_axis(["time", "state", "what", "x"], axis=1), sep=";", decimal=","
    ),
    "long format, spelt two ways": lambda frame: format_csv(melt_frame(frame)).replace(
        ",flow,", ", Flow,", 7
    ),
    "a NUL after a text": lambda frame: format_csv(frame).replace("Normal", "Normal\0", 1),
    "AM and PM apart": lambda frame: format_csv(
        frame.assign(
            time=frame.time.dt.strftime("%Y-%m-%d %I:%M"), half=frame.time.dt.strftime("%p")
        )
    ),
    "date, time and AM apart": lambda frame: make_date_time_writer("%Y-%m-%d", "%I:%M")(
        frame.assign(half=frame.time.dt.strftime("%p"))
    ),
    "two exports in the wrong order": lambda frame: format_csv(
        pd.concat([frame[100:], frame[:100]])
    ),
    "semicolons in a text": lambda frame: format_csv(frame.assign(note="a;b;c")),
    "Unix time by another name": lambda frame: format_csv(
        frame.assign(time=frame.time.astype("datetime64[s]").astype("int64")).rename(
            columns={"time": "z"}
        )
    ),
    "a title as wide as the table": lambda frame: (
        "Device,Logger,Site,North,Hall\n" + format_csv(frame)
    ),
    "three rows below the header": lambda frame: edit_lines(
        frame,
        lambda lines: [
            lines[0],
            "TS,m3,kW,m,",
            ",Smp,Avg,Smp,",
            "# started, by, me, at, ten",
            *lines[1:],
        ],
    ),
    "R's row names": lambda frame: format_csv(frame, index=True, index_label=False, sep="\t"),
    "a comment as wide as the table": lambda frame: edit_lines(
        frame, lambda lines: [*lines[:9], "# a,b,c,d,e", *lines[9:]]
    ),
    "exports joined whole": lambda frame: "".join(
        "\ufeffPump 7\n" + format_csv(part) for part in (frame[:99], frame[99:])
    ),
    "more totals": lambda frame: (
        format_csv(frame) + "Mean,1,2,3,\nStd Dev,1,2,3,\nExported on 14/01/2026 10:31\n"
    ),
    "a last line cut short": lambda frame: format_csv(frame) + "2024-03-1",
    "totals without a word": lambda frame: format_csv(frame) + ",13500,60000,7,\n",
    "a date that stands still": lambda frame: format_csv(
        frame.set_axis(["2021-03-04 10:00"] * ROW_COUNT), index=True
    ),
    "time of day with a false date": make_date_time_writer(
        "%Y-%m-%d 00:00:00", "1899-12-30 %H:%M:%S"
    ),
    "time of day with dots": lambda frame: make_date_time_writer("%d/%m/%Y", "%H.%M.%S")(
        frame
    ).replace("Clock", "Time"),
    "time of day as digits": lambda frame: make_date_time_writer("%Y%m%d", "%H%M%S")(frame).replace(
        "Clock", "Time"
    ),
    "spreadsheet day and time of day": lambda frame: format_csv(
        frame.assign(
            date=(frame.time - pd.Timestamp("1899-12-30")).dt.days, time=frame.time.dt.time
        )
    ),
    "time last": lambda frame: format_csv(frame[["flow", "power", "level", "state", "time"]]),
    "Unix seconds": lambda frame: format_csv(
        frame.assign(time=frame.time.astype("datetime64[s]").astype("int64"))
    ),
    "Unix ms": lambda frame: format_csv(
        frame.assign(time=frame.time.astype("datetime64[ms]").astype("int64"))
    ),
    "year, month and day columns": split_calendar_fields,
    "date and time apart": make_date_time_writer("%d/%m/%Y", "%H:%M:%S"),
    "date and am apart": make_date_time_writer("%Y-%m-%d 00:00:00", "%I:%M %p"),
} | {
    time_format: make_timestamp_writer(time_format)
    for time_format in [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S.000+01:00",
        "%Y-%m-%d %H:%M:%S CET",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M",
        "%m-%d-%y %H:%M",
        "%y-%m-%d %H:%M",
        "%d-%b-%Y %H:%M:%S",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%m/%Y %H:%M:%S:000",
        "%d.%m.%Y %H.%M",
        "%Y-%m-%d-%H-%M-%S",
        "%d-%b-%y %I.%M.%S.000000 %p",
        "%Y-%m-%d %H:%M:%S +0000 UTC",
        "%Y-%m-%dT%H:%M:%S+01:00[Europe/Paris]",
        "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M%S",
    ]
}


def assert_table_equals(table, clean):
    assert [name.lower() for name in table.names] == ["flow", "power", "level"]
    np.testing.assert_array_equal(table.values, clean[["flow", "power", "level"]])
    np.testing.assert_array_equal(table.times, clean.time)
    assert [name.lower() for name in table.labels.categories] == ["low flow", "normal"]
    np.testing.assert_array_equal(table.labels.codes, clean.state == "Normal")


@pytest.mark.parametrize("variant", VARIANTS)
def test_read_table_parses_text_variants(read_content, clean, variant):
    assert_table_equals(read_content(VARIANTS[variant](clean), label="State"), clean)


def test_read_table_parses_binary_and_compressed_formats(read_content, clean, tmp_path):
    clean.set_index("time").to_parquet(tmp_path / "a.parquet")
    clean.assign(time=clean.time.dt.tz_localize("UTC")).to_parquet(tmp_path / "b.PARQUET")
    with pd.ExcelWriter(tmp_path / "c.xlsx") as book:
        pd.DataFrame(["About this file"]).to_excel(book, sheet_name="Notes")
        clean.to_excel(book, sheet_name="Log", index=False, startrow=3, startcol=1)
        book.sheets["Log"]["A1"] = "Pump 7"
    split_frame = clean.assign(time=clean.time.dt.date, clock=clean.time.dt.time)
    split_frame.to_excel(tmp_path / "d.xlsx", index=False)
    split_frame.to_parquet(tmp_path / "e.parquet")
    for file in sorted(tmp_path.iterdir()):
        assert_table_equals(read_table(file, ReaderOptions(label="state")), clean)
    assert_table_equals(
        read_content(gzip.compress(format_csv(clean).encode()), "f.CSV.GZ", label="state"), clean
    )
    assert_table_equals(read_content(format_csv(clean).encode("utf-16"), label="state"), clean)
    clean.to_csv(tmp_path / "g.zip", index=False)
    assert_table_equals(read_table(tmp_path / "g.zip", ReaderOptions(label="state")), clean)
    with pytest.raises(ValueError, match="no sheet 'x'.*'Notes' and 'Log'"):
        read_table(tmp_path / "c.xlsx", ReaderOptions(sheet="x"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "cp1252"])
def test_read_table_requires_non_utf8_encoding(read_content, clean, encoding):
    content = ("Température\n" + format_csv(clean)).encode(encoding)
    with pytest.raises(ValueError, match="`encoding="):
        read_content(content)
    assert_table_equals(read_content(content, label="state", encoding=encoding), clean)


def test_read_table_rejects_ambiguous_date_order(read_content, clean):
    text = make_timestamp_writer("%d/%m/%Y %H:%M")(clean[:100])
    with pytest.raises(ValueError, match="05/03/2024.*`day_first=True` or `day_first=False`"):
        read_content(text)
    assert format_timestamps(read_content(text, day_first=True).times[:1]) == [
        "2024-03-05 22:00:00"
    ]
    assert format_timestamps(read_content(text, day_first=False).times[:1]) == [
        "2024-05-03 22:00:00"
    ]
    with pytest.raises(ValueError, match="Line 172.*13/03/2024.*with the month first"):
        read_content(make_timestamp_writer("%d/%m/%Y %H:%M")(clean), day_first=False)


def test_infer_decimal_marks_resolves_ambiguous_comma():
    ambiguous, comma = (
        pd.Series(c, dtype=STRING_DTYPE) for c in (["1,234", "998"], ["0,500", "2"])
    )
    with pytest.raises(ValueError, match="`decimal="):
        infer_decimal_marks({"a": ambiguous}, "\t")
    assert infer_decimal_marks({"a": ambiguous, "b": comma}, "\t") == {"a": ",", "b": ","}


@pytest.mark.parametrize("line", [4, 7, 250, 303])
@pytest.mark.parametrize("cell", ["12.x", "ERR", "inf", "9.9e+37", "1.2.3"])
def test_read_table_names_invalid_cell(read_content, clean, line, cell):
    frame = clean.astype({"power": object})
    frame.loc[line - 4, "power"] = cell
    with pytest.raises(ValueError, match=re.escape(f"Line {line}, column 'power': '{cell}' is ")):
        read_content("A title\n\n" + format_csv(frame))
    assert np.isnan(read_content(format_csv(frame), missing=[cell]).values[line - 4, 1])


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda lines: [], "empty"),
        (lambda lines: ["", " ", ",,"], "empty"),
        (lambda lines: lines[:1], "header and no rows"),
        (
            lambda lines: [*lines[:9], lines[9] + ",7", *lines[10:]],
            "Line 10 has 6 cells, and the header has 5",
        ),
        (
            lambda lines: [*lines[:9], "2024-02-30" + lines[9][10:], *lines[10:]],
            "Line 10, .* is not a date",
        ),
        (lambda lines: [line.split(",")[-1] for line in lines], "No column of numbers"),
    ],
)
def test_read_table_raises_single_line_errors(read_content, clean, transform, message):
    with pytest.raises(ValueError, match=message) as error:
        read_content(edit_lines(clean, transform))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv", "a.zip"])
def test_read_table_rejects_content_that_mismatches_suffix(read_content, name):
    with pytest.raises(ValueError, match="cannot be read|is not text"):
        read_content(np.random.default_rng(0).bytes(5000), name)


def test_read_table_logs_excluded_columns(read_content, clean, caplog):
    table = read_content(format_csv(clean.assign(id=range(ROW_COUNT), spare=np.nan)))
    assert (
        "text: 'state'" in caplog.text and "empty: 'spare'" in caplog.text and "id" in table.names
    )
    assert read_content(
        format_csv(clean.assign(id=range(ROW_COUNT))), columns=["ID, flow"]
    ).names == ["id", "flow"]
    assert read_content(format_csv(clean), ignore=["time", "Level"]).times is None
    with pytest.raises(ValueError, match="no column 'flwo'. The file has 'time', 'flow'"):
        read_content(format_csv(clean), ignore=["flwo"])


def test_read_table_rejects_partly_unparsable_columns(read_content, clean):
    with pytest.raises(ValueError, match="Line 2, column 'power': 'Bad' .and 199 more"):
        read_content(
            format_csv(
                clean.assign(power=clean.power.astype(object).mask(clean.index < 200, "Bad"))
            )
        )
    with pytest.raises(ValueError, match="column 'Datum': '05. Mär 2024 22:00' is not a time"):
        read_content(make_timestamp_writer("%d. Mär %Y %H:%M")(clean).replace("time", "Datum"))


def test_read_table_keeps_discrete_signals(read_content, clean):
    frame = clean.assign(stage=np.arange(ROW_COUNT) // 100, on=np.arange(ROW_COUNT) > 9)
    np.testing.assert_array_equal(
        read_content(format_csv(frame)).values[:, 3:], frame[["stage", "on"]].astype(float)
    )


def test_read_table_rejects_too_many_columns(read_content):
    with pytest.raises(ValueError, match="1,500 columns, and the limit is 1,000"):
        read_content(format_csv(pd.DataFrame(np.ones((5, 1500))).add_prefix("c")))


def test_read_table_numbers_unnamed_columns(read_content, clean):
    values = clean[["power", "level"]]
    for text in (format_csv(values, header=False), format_csv(values.set_axis([0, 1], axis=1))):
        np.testing.assert_array_equal(read_content(text).values, values)
    one = read_content(format_csv(clean[["power"]], sep=";", decimal=","))
    np.testing.assert_array_equal(one.values, clean[["power"]])
    assert read_content("a,a,\n1,5,2\n3,2,7\n2,8,1\n").names == ["a", "a (2)", "column 3"]


def test_read_table_numbers_every_data_line(read_content):
    table = read_content("a,b\n1,2\nNA,NA\n,\n\n# note\n0,4\n3,1\n,\n,\n")
    np.testing.assert_array_equal(table.values[:, 0], [1, np.nan, np.nan, 0, 3])
    assert list(table.rows) == [0, 1, 2, 3, 4]
    assert list(read_content("unit,a\nx,1\n,\ny,2\nx,3\n", group="unit").rows) == [0, 3, 2]
    np.testing.assert_array_equal(
        read_content("a\n1.5\n\n2\n3\n4\n").values.ravel(), [1.5, np.nan, 2, 3, 4]
    )


def test_read_table_pads_short_row(read_content, caplog):
    table = read_content("a,b\n1,2\n5\n0,4\n3,1\n")
    np.testing.assert_array_equal(table.values[:, 1], [2, np.nan, 4, 1])
    assert "from line 3, had too few cells" in caplog.text


def test_read_table_merges_label_spellings(read_content):
    words = ["None", "none", "1.0", "1", "10", "2", "NA", "?", "", "01"]
    table = read_content(format_csv(pd.DataFrame({"x": [1, 0] * 5, "y": words})), label="y")
    assert list(table.labels.categories) == ["1", "2", "10", "01", "None"]
    assert list(table.labels.codes) == [4, 4, 0, 0, 2, 1, -1, -1, -1, 3]


def test_read_table_composes_accents_in_labels(read_content):
    table = read_content("x,y\n1,use\u0301\n5,use\u0301\n2,us\xe9\n", label="y")
    assert list(table.labels.categories) == ["us\xe9"]


def test_read_table_logs_gaps_and_repeated_times(read_content, clean, caplog):
    frame = pd.concat([clean[:100], clean[99:100].assign(flow=9), clean[150:]])
    table = read_content(format_csv(frame))
    assert "Kept 1 row with a repeated time" in caplog.text
    assert (
        "1 long gap in time. The longest lasts 2.1 days, up to 2024-03-12 04:00:00" in caplog.text
    )
    assert len(table) == 251 and list(find_segment_starts(table)) == [0, 101]


def test_read_table_keeps_rows_with_coarse_clock(read_content, clean):
    frame = clean.assign(time=clean.time.dt.date, flow=np.arange(ROW_COUNT) // 2 % 3)[
        ["time", "flow"]
    ]
    for text in (format_csv(frame), format_csv(frame[::-1])):
        np.testing.assert_array_equal(read_content(text).values[:, 0], frame.flow)


def test_read_table_unifies_utc_offsets(read_content):
    times = pd.date_range("2024-10-27", periods=24, freq="15min", tz="Europe/Berlin")
    table = read_content(format_csv(pd.DataFrame({"at": times, "x": np.arange(24) % 5})))
    assert (np.diff(table.times) == np.timedelta64(15, "m")).all()
    np.testing.assert_array_equal(table.values[:, 0], np.arange(24) % 5)


def test_read_table_parses_times_without_date(read_content, clean):
    table = read_content(make_timestamp_writer("%H:%M")(clean))
    np.testing.assert_array_equal(table.values[:, 1], clean.power)
    assert format_timestamps(table.times[1:3]) == ["23:00:00", "24:00:00"]
    seconds = read_content(
        format_csv(clean.assign(time=np.arange(ROW_COUNT) / 8)[::-1], sep=";", decimal=",")
    )
    assert format_timestamps(seconds.times[:2]) == ["0", "0.125"]
    assert (
        "time" in read_content(format_csv(clean.assign(time=clean.power))).names
    )  # for example, a duration


def test_read_table_sorts_by_group(read_content, clean):
    both = pd.concat([clean.assign(unit="B"), clean.assign(unit="a", power=-clean.power)])
    table = read_content(format_csv(both.sort_values("time")), group="unit")
    np.testing.assert_array_equal(table.values[:, 1], [*-clean.power, *clean.power])
    assert list(find_segment_starts(table)) == [0, ROW_COUNT]
    assert list(find_segment_starts(read_content(format_csv(both)))) == [
        0,
        ROW_COUNT,
    ]  # the times start again


def test_read_table_infers_thousands_from_other_columns(read_content, tmp_path):
    text = "heat;rpm\n3,67;957\n3,1;1.038\n3,5;961\n"
    assert list(read_content(text).values[:, 1]) == [957, 1038, 961]
    for separator in ";,":
        with pytest.raises(ValueError, match="Line 2002, .*'1.038' .* `decimal="):
            read_content(
                ("heat;rpm\n" + "3;957\n3;961\n" * 1000 + "5;1.038\n").replace(";", separator)
            )
    pd.DataFrame({"a": [1.524, 1.94, 1.5]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx", ReaderOptions(decimal=",")).values[0, 0] == 1.524


def test_read_table_keeps_monotonic_temperature_as_signal(read_content, clean):
    table = read_content(
        format_csv(pd.DataFrame({"T": (30 - np.arange(ROW_COUNT) / 40).round(), "p": clean.power}))
    )
    assert table.times is None and table.names == ["T", "p"]


def test_read_table_keeps_order_of_overlapping_runs(read_content, clean):
    jitter = np.random.default_rng(0).uniform(0, 0.5, ROW_COUNT)
    restarted = clean.assign(time=np.arange(ROW_COUNT) % 240 + jitter)
    summer = pd.date_range("2024-10-27", periods=ROW_COUNT, freq="min", tz="Europe/Berlin")
    for frame in (restarted, clean.assign(time=summer.tz_localize(None))):
        table = read_content(format_csv(frame))
        np.testing.assert_array_equal(table.values[:, 1], clean.power)
        assert len(find_segment_starts(table)) == 2


def test_read_table_aligns_tags_with_separate_timestamps(read_content, clean):
    rows = melt_frame(clean).drop(columns="state")
    rows["time"] += pd.to_timedelta(rows.index // ROW_COUNT, "s")
    table = read_content(format_csv(rows.sort_values("time")), ignore=["level"])
    np.testing.assert_array_equal(table.values, clean[["flow", "power"]])
    np.testing.assert_array_equal(table.times, clean.time)


@pytest.mark.parametrize(
    ("name", "machines", "offset"),
    [
        ("m", [1, 2], "0s"),
        ("unit", [7, 8], "1s"),
        ("n", [7, 8], "1s"),
        ("where", ["east", "west"], "1s"),
    ],
)
def test_read_table_rejects_interleaved_machines(read_content, clean, name, machines, offset):
    other = clean.assign(time=clean.time + pd.Timedelta(offset), level=clean.level + 50)
    other[["flow", "power"]] += 5000
    both = pd.concat([clean, other], keys=machines, names=[name]).reset_index(name)
    both = both.sort_values("time", kind="stable").drop(columns="state")
    for frame in (both, both.melt(["time", name], var_name="tag").sort_values("time")):
        with pytest.raises(ValueError, match=f"`group='{name}'`"):
            read_content(format_csv(frame))
        table = read_content(format_csv(frame), group=name)
        level = table.values[:, table.names.index("level")]
        np.testing.assert_array_equal(level, [*clean.level, *other.level])
    assert read_content(format_csv(both.assign(y=1)), label="y").likely_group == name


def test_read_table_finds_id_column_by_name(read_content, clean):
    frame = clean.drop(columns=["time", "state"])
    rows = np.arange(ROW_COUNT)
    assert read_content(format_csv(frame.assign(machine=7 + rows // 100))).likely_group == "machine"
    assert (
        read_content(format_csv(frame.assign(machine=rows // 100 % 2))).likely_group is None
    )  # off and on
    for name in ("press_no", "CompressorID", "address"):
        with pytest.raises(ValueError, match=f"`group='{name}'`"):
            read_content(
                format_csv(
                    frame.assign(**{name: np.random.default_rng(0).integers(1, 4, ROW_COUNT)})
                )
            )


@pytest.mark.parametrize("unit", ["%", " l/s", "°C", "bar"])
def test_read_table_strips_unit_suffix(read_content, unit):
    text = "n,flow\n" + "".join(f"1,{40 + n / 4}{unit}\n" for n in range(99))
    np.testing.assert_array_equal(read_content(text).values[:, 1], 40 + np.arange(99) / 4)
    with pytest.raises(ValueError, match="'3.5 m3/h' is not a number"):
        read_content(text + "1,3.5 m3/h\n")


def test_read_table_rejects_ambiguous_point(read_content):
    with pytest.raises(ValueError, match="`decimal="):
        read_content("a;b\n" + "1;80\n" * 60 + "1;1.440\n" * 60)


def test_read_table_rejects_ambiguous_comma(read_content):
    with pytest.raises(ValueError, match="'1,440'.*`decimal="):
        read_content("a;b\n" + "1;980\n" * 60 + "1;1,440\n" * 60)
    assert read_content("a;b\n" + "1;2\n" * 60 + "1;1,440\n" * 60).values[-1, 1] == 1.44


@pytest.mark.parametrize(
    ("step", "second"), [(250, "1700000250"), (1000, "1700001000"), (300, "2023-11-14 22:18:20")]
)
def test_read_table_infers_uptime_from_interval(read_content, clean, step, second):
    frame = clean.assign(time=1_700_000_000 + step * np.arange(ROW_COUNT))
    assert format_timestamps(read_content(format_csv(frame)).times[1:2]) == [second]


def test_read_table_ignores_quality_column_in_long_format(read_content, clean):
    rows = clean.drop(columns="state").melt("time", var_name="Item", value_name="PV")
    table = read_content(format_csv(rows.assign(Quality=192)))
    np.testing.assert_array_equal(table.values, clean[["flow", "power", "level"]])


def test_read_table_copies_chunks_to_arrow_buffers(read_content, clean, monkeypatch):
    """A buffer that wraps Python's bytes is read-only."""
    sources = []
    parse = csv_parser.read_csv
    monkeypatch.setattr(csv_parser, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(csv_parser, "read_csv", lambda *a: sources.append(a[0]) or parse(*a))
    assert_table_equals(read_content("A title\n" + format_csv(clean).strip(), label="state"), clean)
    assert len(sources) > 5 and all(source.is_mutable for source in sources)


def test_read_table_rejects_ambiguous_two_digit_year(read_content, clean):
    text = format_csv(clean[:20].assign(time=[f"26/01/13 {hour}:00" for hour in range(20)]))
    with pytest.raises(ValueError, match="`day_first=True` or `year_first=True`"):
        read_content(text)
    assert format_timestamps(read_content(text, year_first=True).times[:1]) == [
        "2026-01-13 00:00:00"
    ]


@pytest.mark.parametrize("name", ["uptime_ms", "millis", "Time (ms)"])
def test_read_table_infers_uptime_from_name(read_content, clean, name):
    frame = clean.assign(time=1.7e9 + 1000 * np.arange(ROW_COUNT)).rename(columns={"time": name})
    assert format_timestamps(read_content(format_csv(frame)).times[:1]) == ["1700000000"]


def test_read_table_handles_clock_reset(read_content, clean):
    def shift_clock(days):
        return format_csv(
            clean.assign(time=clean.time - pd.to_timedelta(days * (clean.index >= 100), "D"))
        )

    np.testing.assert_array_equal(read_content(shift_clock(9000)).values[:, 1], clean.power)
    with pytest.raises(ValueError, match="from 2024-03-10 01:00:00 to 2024-02-09 .*`sort=False`"):
        read_content(shift_clock(30))
    np.testing.assert_array_equal(
        read_content(shift_clock(30), sort=False).values[:, 1], clean.power
    )
    assert read_content(shift_clock(30), sort=True).values[0, 1] == clean.power[100]


def test_read_table_infers_ambiguous_headers(read_content, clean):
    assert read_content("x,y\n# boot\n20,494\n21,480\n19,499\n").names == ["x", "y"]
    assert read_content("# a,b\n1.5,2\n0.5,3\n2.5,1\n").names == ["a", "b"]
    spectra = format_csv(clean.set_axis(["", "400", "410", "420", "state"], axis=1))
    assert (
        read_content(spectra).names
        == read_content(spectra, label="state").names
        == ["400", "410", "420"]
    )
    assert len(read_content("a,b\nERR,ERR\n1,2\n0,4\n3,1\n2,2\n", missing=["ERR"])) == 5
    assert read_content("x y\n20 198\n21 170\n19 199\n").values[0].tolist() == [20, 198]
    with pytest.raises(ValueError, match="Line 2 has 2 cells, and the header has 3"):
        read_content("flow rate y\n20 198\n21 170\n19 199\n")


def test_read_table_aligns_names_with_space_separated_time(read_content, clean):
    table = read_content(
        format_csv(clean[["power", "time", "level"]], na_rep="NA").replace(",", " ")
    )
    assert table.names == ["power", "level"] and (table.times == clean.time).all()


def test_read_table_keeps_large_total_as_signal(read_content, clean):
    table = read_content(
        format_csv(pd.DataFrame({"energy": 1.5e9 + clean.power.cumsum(), "p": clean.power}))
    )
    assert table.times is None and table.names == ["energy", "p"]


def test_read_table_parses_spreadsheet_serial_dates(read_content, clean):
    table = read_content(format_csv(clean.assign(time=(46097 + clean.index / 1440).round(6))))
    assert format_timestamps(table.times[1:2]) == ["2026-03-16 00:01:00"]


def test_read_table_parses_durations(read_content, clean):
    table = read_content(format_csv(clean.assign(time=clean.time - clean.time[0])))
    assert format_timestamps(table.times[[1, 50]]) == ["01:00:00", "50:00:00"]
