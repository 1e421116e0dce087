# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How fast is it?

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
On one processor core, `ConceptTracker` reads {{speed_rate:,.0f}} rows of ten columns a
second. That is {{speed_gain:.1f}} times as many as {term}`ADWIN`, a widely used detector.
`FaultClassifier()` learns from {{speed_fit_rows:,}} rows in
{{speed_fit:.0f}} seconds. `cpslib drift` processes a file of
{{speed_file_rows:,}} rows in {{speed_file_seconds:.1f}} seconds.
""")

# %% tags=["parameters"]
plant = 31  # type: int|str PHM 2015 plant number, or "simulated"
household = True  # type: bool False: time cpslib drift on a simulated file of the same length
columns = [1, 10, 50, 500]  # type: list[int] Numbers of columns in the detectors' streams
short_rows = 1000  # type: int Rows of a short stream
long_rows = 100_000  # type: int Rows of a long stream, capped at two million values

# %% tags=["hide-input"]
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.baselines import BASELINE_METHOD
from cpslib.faults.trees import DEFAULT_METHOD
from cpslib.study.style import BLUE, GREY, WIDTH, colour
from cpslib.validation import validate_integer
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.command_speed import (
    HOUSEHOLD_ROWS,
    DiagnoseCommand,
    DriftCommand,
    StartUp,
)
from cpsstudy.experiments.detector_speed import DetectorGrowth, DetectorSpeed
from cpsstudy.experiments.fault_speed import (
    ClassifierSpeed,
    PredictionSpeed,
    TrainingMemory,
    TrainingSpeed,
)
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage(
    "speed",
    **read_parameters(globals()),
    household=household,
    columns=columns,
    short_rows=short_rows,
    long_rows=long_rows,
)
column_counts = sorted({10, *(validate_integer("columns", width, 1) for width in columns)})
row_counts = {
    "short": validate_integer("short_rows", short_rows, 1),
    "long": validate_integer("long_rows", long_rows, 1),
}
DETECTORS = ("ConceptTracker", "IKASLDetector")
MAX_VALUES = 2_000_000
os.environ.update(CPSLIB_JOBS="1", CPSLIB_SCHEDULER="")  # one measurement at a time, and here

# %% jupyter={"source_hidden": true}
show_text("""
We count *processor time* on one core. Each call alternates with the one that it is compared
with, and we keep the shortest of several rounds. So compare times within one table only. The
last table's machine is {{speed_machine}}.
""")

# %% [markdown]
# ## The detectors
#
# We compare with the river library's ADWIN, one for each column, given its fastest input. Ours take
# one row with `update`, or a whole array with `update_many`. The streams change about every 2,000
# rows, so the work of raising alarms is included.

# %%
page.show_source(DetectorSpeed.compute)

# %%
sizes = [(length, width) for length in row_counts for width in column_counts]
stream_records = obtain([DetectorSpeed(w, min(row_counts[n], MAX_VALUES // w)) for n, w in sizes])
microseconds = pd.DataFrame(  # microseconds a row
    [record.result["timings"] for record in stream_records], pd.MultiIndex.from_tuples(sizes)
)
speedup = microseconds.rdiv(microseconds.ADWIN, axis="index").filter(like="update")

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 4), sharey=True)
CALLS = {"update(list)": ("s--", "row by row"), "update_many": ("o-", "whole array")}
for axes, length in zip(panels, row_counts, strict=True):
    times = microseconds.loc[length]
    axes.loglog(times.ADWIN, "s--", color=colour("ADWIN"), markersize=4, label="ADWIN, row by row")
    for name in DETECTORS:
        for call, (line_style, description) in CALLS.items():
            style = {"color": colour(name), "markersize": 4, "label": f"{name}, {description}"}
            axes.loglog(times[f"{name} {call}"], line_style, **style)
    axes.set_xticks(column_counts, column_counts)
    axes.set(title=f"{length.capitalize()} streams", xlabel="Columns")
    axes.grid(axis="y")
panels[0].set_ylabel("Microseconds a row")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "speed-width",
    figure,
    "The time for each row; lower is better. Both axes are logarithmic.",
    alt="Five lines that rise with the number of columns, for short and for long streams.",
    data=stream_records,
)
page.table(
    "speed-interfaces",
    speedup.loc["long"].T.rename(columns="{} col.".format).rename_axis("Call"),
    "How many times faster than ADWIN each call is, on the long streams. Below 1, ADWIN wins.",
    data=stream_records,
    digits=1,
    main="10 col.",
)

# %% [markdown]
# Row by row, most of the time goes on the Python call itself. The next table shows how time and
# memory grow.

# %%
(growth,) = obtain([DetectorGrowth()])
growth_rows = []
for name, measurements in growth.result["timings"].items():
    for unit, (base, *larger) in measurements.items():
        ratios = zip(("rows", "columns", "window"), np.divide(larger, base), strict=True)
        row = {"Work": f"{name}, {unit}", "Base case": base}
        growth_rows.append(
            row | {f"10× {dimension}": f"{ratio:.1f}×" for dimension, ratio in ratios}
        )

# %% tags=["hide-input"]
page.table(
    "speed-growth",
    pd.DataFrame(growth_rows),
    "The base case has {:,} rows of {} columns, and a window of {}. The memory is the most that "
    "the detector holds at once, apart from its list of events.".format(
        *growth.experiment.sizes[0]
    ),
    data=growth,
    main="10× rows",
)

# %% [markdown]
# ## The fault model
#
# We compare `FaultClassifier()` with [the baseline](../imbalance/what_works.ipynb), XGBoost on
# rolling means and standard deviations.

# %%
page.show_source(ClassifierSpeed.compute)

# %%
SHAPES = [(2000, 8), (20_000, 8), (20_000, 48), (100_000, 48)]  # rows and columns
fit_records = obtain([ClassifierSpeed(*shape) for shape in SHAPES])

# %% tags=["hide-input"]
MODEL_NAMES = {DEFAULT_METHOD: "FaultClassifier()", BASELINE_METHOD: "Baseline"}
fit_table = pd.DataFrame(
    {
        "Rows × columns": f"{record.experiment.rows:,} × {record.experiment.columns}",
        "Model": MODEL_NAMES[method],
        "Fit, s": seconds["fit"],
        "Label all, s": seconds["predict"],
        "One live row, ms": 1000 * seconds["row"],
    }
    for record in fit_records
    for method, seconds in record.result["timings"].items()
)
page.table(
    "speed-classifier",
    fit_table,
    "Processor time to fit, to label all rows, and to label one more row of a live stream.",
    data=fit_records,
    main="Fit, s",
)

# %% jupyter={"source_hidden": true}
show_text("""
On the largest data, ours takes {{speed_fit_ratio:.1f}} times as long as the baseline to
fit, and {{speed_label_ratio:.1f}} times as long to label all rows. It computes more
features, and averages several models.
""")

# %% [markdown]
# ## The paper's network

# %% jupyter={"source_hidden": true}
show_text("""
{term}`LRCL` labels a sample of 20 windows, and the next sample shares 19 of them. The *reference*
implementation computes every sample on its own, with torch's layers. Ours computes each window
once, and its outputs are
{{speed_equal}}.
""")

# %%
NETWORKS = {"compact, length 24": (24, "standard"), "compact, length 100": (100, "standard")}
NETWORKS["the authors' width, length 24"] = (24, "paper")
cases = [(name, rows) for name in NETWORKS for rows in (1000, None)]
prediction_records = obtain(
    [PredictionSpeed(*NETWORKS[name], rows, plant=plant) for name, rows in cases]
)
prediction_table = pd.DataFrame(
    {"Network": name, "Rows": f"{record.result['rows']:,}", **record.result["timings"]}
    for (name, _), record in zip(cases, prediction_records, strict=True)
).eval("gain = plain / ours")

(training,) = obtain([TrainingSpeed(plant=plant)])
our_curve = np.array(training.result["timings"]["ours"])
reference_curve = np.array(training.result["timings"]["plain"])
score = training.result["score"]
time_ratio = reference_curve[-1, 0] / our_curve[-1, 0]

# %% tags=["hide-input"]
page.table(
    "speed-prediction",
    prediction_table.rename(
        columns={"ours": "Ours, s", "plain": "Reference, s", "gain": "Times faster"}
    ),
    "Time to label every second row. The reference's is extrapolated from its first 128 samples.",
    data=prediction_records,
    main="Times faster",
)
page.glue(
    speed_equal="the same"
    if all(record.result["equal"] for record in prediction_records)
    else "not the same",
    speed_training=f"Theirs takes {time_ratio:.1f} times as long to reach our validation score."
    if reference_curve[:, 1].max() >= score
    else f"We stopped theirs after {time_ratio:.1f} times as long. Its best validation macro-F1 "
    f"was then {reference_curve[:, 1].max():.3f}, against our {score:.3f}.",
)

# %% jupyter={"source_hidden": true}
show_text("""
Training saves the same work: one of our passes through the data computes each window once, and one
of the authors' computes it 20 times. {{speed_training}}
""")

# %% tags=["hide-input"]
figure, axes = plt.subplots()
axes.plot(*our_curve.T, "o-", color=BLUE, label="our recipe", markersize=4)
axes.plot(*reference_curve.T, "s-", color=GREY, label="the authors' recipe", markersize=4)
axes.axhline(score, color=BLUE, linestyle=":", linewidth=1)
axes.set(xlabel="Processor seconds", ylabel="Validation macro-F1", xlim=0)
axes.legend(loc="lower right")
page.figure(
    "speed-training",
    figure,
    "The same compact wLRCL under each recipe, with a random split and one seed.",
    alt="Two rising curves of validation score against seconds, one for each recipe.",
    data=training,
)

# %% [markdown]
# A network holds one batch of windows at a time. The paper's tree methods hold all theirs at once,
# so on very long data they train on evenly spaced ones. The table gives the most memory that each
# method used. That includes torch's code for GPUs, which you can [leave out](/book/install.md).

# %%
memory_records = obtain([TrainingMemory(name) for name in ("wLRCL-D", "XGBoost", "Easy-SMT")])
memory_table = pd.DataFrame(
    {"Method": record.experiment.method, "Peak GB": record.result["timings"]["megabytes"] / 1000}
    for record in memory_records
)

# %% tags=["hide-input"]
page.table(
    "speed-memory",
    memory_table,
    "The most memory that a whole process holds while it trains on 113,202 rows of 48 columns, "
    "with windows of 100 rows.",
    data=memory_records,
)

# %% [markdown]
# ## The commands

# %% jupyter={"source_hidden": true}
show_text("""
Each command is timed from the start of Python to its last output. On the whole file,
`cpslib drift` takes {{speed_drift_ratio:.1f}} times as long as a program that only reads
it with pandas.
""")

# %%
drift_records = obtain(
    [DriftCommand(rows, household) for rows in (HOUSEHOLD_ROWS // 10, HOUSEHOLD_ROWS)]
)
diagnose_records = obtain([DiagnoseCommand(4000, 4000), DiagnoseCommand(40_000, 1_000_000)])


# %% tags=["hide-input"]
def tabulate_usage(command: str, records: list, key: str, rows: str = "rows") -> list[dict]:
    return [
        {
            "Work": command,
            "Rows": f"{getattr(record.experiment, rows):,}",
            "Seconds": record.result["timings"][key]["processor"],
            "Peak MB": record.result["timings"][key]["megabytes"],
        }
        for record in records
    ]


drift_rows = tabulate_usage("Python with pandas.read_csv", drift_records, "pandas")
drift_rows += tabulate_usage("cpslib drift FILE", drift_records, "drift")
drift_rows += tabulate_usage("cpslib drift, from a pipe", drift_records, "standard input")
diagnose_rows = tabulate_usage("cpslib diagnose --save", diagnose_records, "diagnose")
diagnose_rows += tabulate_usage("cpslib predict FILE", diagnose_records, "predict", "later_rows")
diagnose_rows += tabulate_usage(
    "cpslib predict, from a pipe", diagnose_records, "standard input", "later_rows"
)
full_file = drift_records[-1].result["timings"]
page.table(
    "speed-drift",
    pd.DataFrame(drift_rows),
    "A text file, and its first tenth. Without Python's start and the import of pandas, read_csv "
    f"takes {full_file['read_csv']:.2f} seconds on the whole file.",
    data=drift_records,
    main="Seconds",
)
page.table(
    "speed-diagnose",
    pd.DataFrame(diagnose_rows),
    "On files from cpslib example. diagnose scores each model on every fold, and then trains and "
    "saves the best.",
    data=diagnose_records,
    digits=1,
    main="Seconds",
)

# %% [markdown]
# ## Starting up
#
# The detectors are compiled to machine code on their first run after installing. Later runs load
# that code from your cache directory.

# %%
(startup,) = obtain([StartUp()])

# %% tags=["hide-input"]
STARTUP_LABELS = {"python": "Python itself", "import cpslib": "import cpslib"}
STARTUP_LABELS["cpslib --help"] = "cpslib --help"
for name in ("FaultClassifier", "ConceptTracker"):
    STARTUP_LABELS[f"import {name}"] = f"from cpslib import {name}"
for name in DETECTORS:
    STARTUP_LABELS[f"{name} cold"] = f"{name} on 3,000 rows, first time"
    STARTUP_LABELS[f"{name} warm"] = f"{name} on 3,000 rows, later"
startup_table = pd.DataFrame(
    {"A new process": words, "Seconds": startup.result["timings"][key]["processor"]}
    for key, words in STARTUP_LABELS.items()
)
page.table(
    "speed-first-calls",
    startup_table,
    "Processor time from a process's start to its end.",
    data=startup,
)
largest_fit = fit_records[-1].result["timings"]
all_records = [
    *stream_records,
    growth,
    *fit_records,
    *prediction_records,
    training,
    *memory_records,
    *drift_records,
    *diagnose_records,
]
page.glue(
    speed_rate=float(f"{1e6 / microseconds.loc['long', 10]['ConceptTracker update_many']:.2g}"),
    speed_gain=speedup.loc["long", 10]["ConceptTracker update_many"],
    speed_fit_rows=fit_records[-1].experiment.rows,
    speed_fit=largest_fit[DEFAULT_METHOD]["fit"],
    speed_fit_ratio=largest_fit[DEFAULT_METHOD]["fit"] / largest_fit[BASELINE_METHOD]["fit"],
    speed_label_ratio=largest_fit[DEFAULT_METHOD]["predict"]
    / largest_fit[BASELINE_METHOD]["predict"],
    speed_drift_ratio=full_file["drift"]["processor"] / full_file["pandas"]["processor"],
    speed_file_rows=HOUSEHOLD_ROWS,
    speed_file_seconds=full_file["drift"]["processor"],
    speed_machine=f"{startup.machine}, processor family {startup.result['timings']['chip']}, with "
    f"Python {startup.versions['python']}",
    speed_minutes=sum(record.seconds for record in [*all_records, startup]) / 60,
)

# %% jupyter={"source_hidden": true}
show_text("""
Measuring all this takes about {{speed_minutes:.0f}} minutes on an idle machine. Offline,
add `-p plant=simulated -p household=false` to the rerun command.
""")
