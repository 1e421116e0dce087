# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The window length of a drift detector

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Which window length detects changes best? We tried windows of {{sweep_lengths}} rows on
{{sweep_data}}. {{sweep_answer}} A dummy that raises alarms at fixed times has
an {term}`F1` of {{sweep_dummy:.2f}}.
""")

# %% tags=["parameters"]
dataset = "pamap2-wrist"  # type: str pamap2-wrist, pamap2, hapt, simulated or a path
label = None  # type: str|None Column of concepts in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
window_lengths = None  # type: list[int]|None Rows in a window; by default four that suit the data
tolerance = None  # type: int|None Longest delay in rows at which an alarm still counts

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.formatting import join_words
from cpslib.study.drift.charts import legend_above
from cpslib.study.style import GREY, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.drift import window_sweep
from cpsstudy.drift.activity_study import DETECTOR_COLOURS, DUMMY, OUR_RULE, PAPER_RULE, TRACKER
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import (
    bootstrap_mean,
    sample_outcome_scores,
    tabulate_dummy_outcomes,
    tabulate_recordings,
)
from cpsstudy.drift.stream_datasets import get_dataset
from cpsstudy.estimates import Estimate
from cpsstudy.experiments.stream_events import AdaptiveRuleEvents, PeakRuleEvents, TrackerEvents
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("drift_window_length", **read_parameters(globals()))

# %% [markdown]
# ## The experiment

# %% jupyter={"source_hidden": true}
show_text("""
A long window averages out more noise, but a detector must wait longer to fill it. We run three
detectors at each length: [IKASL with the paper's rule and with ours](ikasl.ipynb#two-rules), and
our own [`ConceptTracker`](tracker.ipynb). The paper's rule needs a threshold, which we choose for
each subject on the other subjects.

An alarm is *on time* if it comes within the {term}`tolerance` after a change, or a quarter of the
tolerance before it. Here that is {{sweep_tolerance}} for every length, so that their
scores can be compared. Unless you set `tolerance`, it is at least three of the longest window,
because IKASL needs up to three windows to raise an alarm.
""")

# %%
data = get_dataset(dataset, label, group)
lengths = sorted(window_lengths or window_sweep.get_default_lengths(data))
scoring = Scoring("alarm", tolerance or window_sweep.get_default_tolerance(data, lengths))

runs = {}
for length in lengths:
    arguments = (dataset, length, label, group)
    runs[PAPER_RULE, length] = PeakRuleEvents(*arguments, **scoring._asdict())
    runs[OUR_RULE, length] = AdaptiveRuleEvents(*arguments)
    runs[TRACKER, length] = TrackerEvents(*arguments)
records = obtain(list(runs.values()))

# For each detector and length: a row for each true change, and for each unmatched alarm.
outcomes = {PAPER_RULE: {}, OUR_RULE: {}, TRACKER: {}}
for (detector, length), record in zip(runs, records, strict=True):
    outcomes[detector][length] = tabulate_recordings(record.result["recordings"], scoring)
dummy_outcomes = tabulate_dummy_outcomes(records[0].result["recordings"], scoring)


# %%
def estimate_measures(table: pd.DataFrame) -> dict[str, Estimate]:
    """Return the four measures, with intervals from resampling whole subjects."""
    scores = sample_outcome_scores(table)
    detected = table.dropna(subset="delay")
    return {
        "F1": Estimate.from_samples(scores.f1),
        "Precision": Estimate.from_samples(scores.precision),
        "Recall": Estimate.from_samples(scores.recall),
        "Mean delay (rows)": bootstrap_mean(detected.delay, detected.user),
    }


measures = {
    detector: {length: estimate_measures(table) for length, table in by_length.items()}
    for detector, by_length in outcomes.items()
}
dummy_measures = estimate_measures(dummy_outcomes)

# %% tags=["hide-input"]
duration = f" ({scoring.tolerance / data.sampling_rate:g} seconds)" if data.sampling_rate else ""
page.glue(
    sweep_lengths=join_words(lengths),
    sweep_data=data.description,
    sweep_tolerance=f"{scoring.tolerance:,} rows{duration}",
    sweep_dummy=dummy_measures["F1"].value,
    sweep_answer=" ".join(
        window_sweep.describe_best_length(detector, by_length, dummy_outcomes)
        for detector, by_length in outcomes.items()
    ),
)

figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5.6), sharex=True)
for axes, measure in zip(panels.flat, dummy_measures, strict=True):
    for index, (detector, by_length) in enumerate(measures.items()):
        value, low, high = np.transpose([by_length[length][measure] for length in lengths])
        positions = np.array(lengths) * 1.03 ** (index - 1)  # so that the bars do not overlap
        colour = DETECTOR_COLOURS[detector]
        axes.plot(positions, value, "o-", color=colour, markersize=4, label=detector)
        axes.vlines(positions, low, high, colour, linewidth=1)
    dummy = dummy_measures[measure]
    axes.axhline(dummy.value, color=GREY, linestyle="--", label=DUMMY)
    axes.axhspan(dummy.low, dummy.high, color=GREY, alpha=0.15, linewidth=0)
    axes.set(xscale="log", ylabel=measure)
    axes.set_xticks(lengths, [f"{length:,}" for length in lengths])
    axes.minorticks_off()
    axes.set_ylim(0, None if "delay" in measure else 1.03)
for axes in panels[1]:
    axes.set_xlabel("Window length (rows)")
legend_above(figure, panels[0, 0], 2)
page.figure(
    "drift-window-scores",
    figure,
    "Scores against window length. Precision is the fraction of alarms that are on time, and "
    "recall the fraction of changes found on time. The delay includes late alarms. Bars and bands "
    "are 90% intervals over subjects. The dummy has no window, and gets its best period.",
    alt="Four panels: F1, precision, recall and delay against window length, for each detector.",
    data=records,
)

# %% jupyter={"source_hidden": true}
show_text("""
Two lengths *tie* if the 90% {term}`interval` of their difference in F1 includes zero.
""")

# %% [markdown]
# ## Late, or false?
#
# F1 counts a late alarm twice: as a wrong alarm, and as a missed change. But a late alarm calls for
# a shorter window or a longer tolerance, while a false one calls for a less sensitive detector. So
# we count them separately. An alarm is *late* if it is the first after a change that was not found
# on time. Any other unmatched alarm is *false*.

# %%
counts = pd.DataFrame(
    {"Detector": detector, "Window": f"{length:,}", "F1": f"{measures[detector][length]['F1']:.2f}"}
    | window_sweep.count_alarms(table)
    for detector, by_length in outcomes.items()
    for length, table in by_length.items()
)
dummy_row = {"Detector": DUMMY, "Window": "none", "F1": f"{dummy_measures['F1']:.2f}"}
counts.loc[len(counts)] = dummy_row | window_sweep.count_alarms(dummy_outcomes)

# %% tags=["hide-input"]
page.table(
    "drift-window-alarms",
    counts,
    f"The alarms for {dummy_outcomes.true_kind.count():,} changes. Each change is found on time, "
    "late or never. Brackets hold 90% intervals.",
    data=records,
)

# %% [markdown]
# ## Try other lengths, or your own data
#
# ```sh
# cpslib build --only drift_window_length -p dataset=simulated -p window_lengths=[50,100,200]
# cpslib build --only drift_window_length -p dataset=hapt -p tolerance=250
# cpslib build --only drift_window_length -p dataset=log.csv -p label=state -p group=machine
# ```
#
# The first command needs no download. In your own file, `label` names the column whose changes the
# detectors should find, and they never see it. Each value of `group`, or each file of a directory,
# counts as a subject. A single stream is divided into at most eight parts, which act as subjects.
