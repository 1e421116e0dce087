# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The tracker against today's detectors

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Is `ConceptTracker` better than what people use today? Over {{suites_n}} *suites*, or
sets of real streams with known changes, its mean F1 is {{mean_tracker:.2f}} with one
setting everywhere. ADWIN, the usual choice, gets {{mean_adwin:.2f}} when it is tuned for
each suite. The paper's IKASL gets {{mean_ikasl:.2f}}, and a dummy that raises alarms at
fixed times {{mean_dummy:.2f}}. The tracker's worst suite is {{worst_suite}},
with {{worst_tracker:.2f}} against ADWIN's {{worst_adwin:.2f}}. The suites on
which another tuned detector or the dummy beats it: {{tracker_beaten}}. We designed it on
all of these suites but HAPT 7–30 and PAMAP2, so [expect less on your own
data](#how-the-constants-were-chosen).
""")

# %% tags=["parameters"]
window = None  # type: int|str|None For our detectors; by default a fifth of each stream's tolerance

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Patch

from cpslib.datasets.hapt import ACTIVITIES, SAMPLING_RATE
from cpslib.study.charts import shaded_table
from cpslib.study.style import BLACK, PALETTE, WIDTH, colour
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.parameters import read_parameters

page = ChapterPage("comparison", **read_parameters(globals()))
if window == "auto":
    raise ValueError("window must be an integer on this page; got 'auto', which only IKASL has.")

# %% [markdown]
# ## The streams

# %% jupyter={"source_hidden": true}
show_text("""
The {term}`tolerance` $d$ is the number of rows within which an alarm must follow a change.

- **HAPT** ($d$ = 250): a phone's six motion signals, while 30 people sit, stand, lie, walk and
  take stairs {cite:p}`reyes2016`. We designed on people 1–6, and report people 7–30.
- **PAMAP2** ($d$ = 7,000): six motion signals from the wrists of eight of the IKASL paper's
  subjects, who do up to nine activities for a few minutes each.
- **Walks** ($d$ = 160): 24 motion signals of two people, with many short flights of stairs
  {cite:p}`bulling2014`.
- **Home** ($d$ = 300): [a household's power use](https://doi.org/10.24432/C58K54), which we
  spliced: one week's nights, then another week's mornings, and so on.
- **Plant** ($d$ = 480): an air conditioner's eight signals from the fault chapters' data, which
  we switch to another unit every two weeks.
- **TSSB**: the Time Series Segmentation Benchmark of Ermshaus, Schäfer and Leser: 75 single
  signals that change in shape.
- **SKAB**: Katser and Kozitsin's pump rig: 34 runs of eight signals, in which a fault starts and
  ends.
- **RTT**: 50 series of a network's round-trip time, with heavy spikes, labelled by Shao and
  others.
- **HASC**: one person's three accelerations, through many short activities.

In the last four suites, $d$ is a third of each stream's median time between changes, and at least
40 rows. {doc}`/book/data` gives the sources.
""")

# %% [markdown]
# ## How the detectors are run

# %% jupyter={"source_hidden": true}
show_text("""
An alarm is right if it is raised from $d/4$ rows before a change to $d$ rows after it, and only
one alarm counts for each change. {term}`F1` is computed over all of a suite's streams together.
Our two detectors get raw rows, a window of $d/5$, and nothing else.

The other detectors, or *peers*, get every advantage: columns standardised over the whole stream,
no second alarm within $d$ rows, and their best setting on each suite, which a user without labels
could not find. ADWIN {cite:p}`bifet2007` and Page-Hinkley {cite:p}`page1954` watch each column's
mean, as [river](https://riverml.xyz) implements them. KSWIN {cite:p}`raab2020` compares each
column's
distribution in two windows. D3 {cite:p}`gozuacik2019` asks whether a linear model can tell new
rows from old. The dummy, Periodic, reads nothing. IKASL also appears at its best setting, both on
raw rows and on the tracker's features of them.
""")

# %%
from cpsstudy.experiments import detector_scores as scores

page.show_source(scores.OwnScores.detect_changes, scores.select_best_setting)

# %%
from collections.abc import Callable

import pandas as pd

from cpsstudy import own
from cpsstudy.drift.suites import REPORTED_SUITES, SUITES
from cpsstudy.experiments.ikasl_best import BestIKASL
from cpsstudy.runner import obtain

TRACKER, IKASL = scores.DETECTOR_CLASSES
PEERS = list(scores.BASELINE_SECONDS)
experiments = {}
for suite in REPORTED_SUITES:
    experiments |= {
        (name, suite): scores.OwnScores(name, suite, window) for name in scores.DETECTOR_CLASSES
    }
    experiments["IKASL, tuned", suite] = BestIKASL(suite)
    experiments["IKASL on our features", suite] = BestIKASL(suite, "descriptions")
    experiments |= {(name, suite): scores.PeerScores(name, suite) for name in PEERS}
    experiments |= {(name, suite): scores.YourScores(name, suite) for name in own.DETECTORS}
records = obtain(list(experiments.values()))
record = dict(zip(experiments, records, strict=True))


def tabulate_by_suite(measure: Callable) -> pd.DataFrame:
    """A table of detectors by suites, from a function of a pooled score."""
    values = {
        key: measure(scores.pool_scores(suite_record.result))
        for key, suite_record in record.items()
    }
    return pd.Series(values).unstack(sort=False).rename(columns=lambda suite: SUITES[suite].title)


f1 = tabulate_by_suite(lambda score: score.f1)
mean = f1.mean(axis=1)
lost_suites = f1.columns[f1.loc[PEERS].max() > f1.loc[TRACKER]]

# %% [markdown]
# ## F1

# %% tags=["hide-input"]
worst = f1.loc[TRACKER].idxmin()
headline_detectors = {"tracker": TRACKER, "adwin": "ADWIN", "ikasl": IKASL, "dummy": "Periodic"}
page.glue(
    **{f"mean_{short}": mean[name] for short, name in headline_detectors.items()},
    suites_n=len(REPORTED_SUITES),
    worst_suite=worst,
    worst_tracker=f1.loc[TRACKER, worst],
    worst_adwin=f1.loc["ADWIN", worst],
    tracker_beaten=", ".join(lost_suites) or "none",
    mean_ikasl_tuned=mean["IKASL, tuned"],
    mean_ikasl_described=mean["IKASL on our features"],
)
page.table(
    "comparison-f1",
    pd.concat([mean.rename("Mean F1"), f1], axis=1).rename_axis("Detector"),
    "F1 on each suite, and the mean over them. Only HAPT 7–30 and PAMAP2 played no part in the "
    "tracker's design. The peers and the two tuned rows of IKASL have their best setting on "
    "each suite.",
    data=records,
)

# %% jupyter={"source_hidden": true}
show_text("""
Is IKASL limited by its settings, or by its inputs? Tuning takes its mean from
{{mean_ikasl:.2f}} to {{mean_ikasl_tuned:.2f}}. On the tracker's
[features](tracker.ipynb#how-it-works), computed five times as often so that it has rows to
cluster, it gets {{mean_ikasl_described:.2f}}, against the tracker's
{{mean_tracker:.2f}}.
""")

# %% [markdown]
# ## Delay and false alarms

# %% jupyter={"source_hidden": true}
show_text("""
F1 does not reward an early alarm. On HAPT 7–30 the tracker's median alarm comes
{{comparison_delay:.0f}} rows after the change, and ADWIN's after
{{comparison_adwin_delay:.0f}}.
""")

# %%
delay = tabulate_by_suite(lambda score: score.median_delay)
false_percentage = tabulate_by_suite(lambda score: 100 * (1 - score.precision))

# %% tags=["hide-input"]
hapt = SUITES["held-out"].title
page.glue(
    comparison_delay=delay.loc[TRACKER, hapt], comparison_adwin_delay=delay.loc["ADWIN", hapt]
)
figure, panels = plt.subplots(2, figsize=(WIDTH, 0.62 * len(f1) + 1))
shaded_table(panels[0], delay, (delay / delay.max()).to_numpy() * 0.8, ".0f")
shaded_table(panels[1], false_percentage, false_percentage.to_numpy() / 100, ".0f")
for axes, title in zip(panels, ["Median delay (rows)", "Alarms that are false (%)"], strict=True):
    axes.set_title(title)
    axes.set_xticks(range(len(f1.columns)), f1.columns.str.replace(" ", "\n"))
    axes.tick_params(labelsize=9)
page.figure(
    "comparison-delay",
    figure,
    "The delay of the right alarms, and the percentage of all alarms that are false. Lighter is "
    "better. "
    "A detector that finds only the plainest changes has a short delay.",
    alt="Two grids, with a row for each detector and a column for each suite.",
    data=records,
)

# %% [markdown]
# ## Short states

# %% jupyter={"source_hidden": true}
show_text("""
After an alarm, a detector knows little about the new concept, so the next change is harder to
detect if it comes soon. Over all suites, the tracker detects {{recall_long:.0%}} of the
changes that end a segment of more than 10 windows. If the segment lasted 3 to 10 windows, it
detects {{recall_short:.0%}}. Most of the short segments are in RTT.
""")

# %%
segment_counts = {
    name: sum(
        np.array(record[name, suite].result["by_segment_length"]) for suite in REPORTED_SUITES
    )
    for name in scores.DETECTOR_CLASSES
}
recall_by_length = pd.DataFrame(
    {name: detected / total for name, (detected, total) in segment_counts.items()},
    index=["Under 3", "3 to 10", "Over 10"],
)

# %% tags=["hide-input"]
page.glue(
    recall_short=recall_by_length.loc["3 to 10", TRACKER],
    recall_long=recall_by_length.loc["Over 10", TRACKER],
)
page.table(
    "comparison-short-states",
    recall_by_length.assign(Changes=segment_counts[TRACKER][1]).rename_axis("Segment (windows)"),
    "Recall by the length of the segment that a change ends, pooled over all suites.",
    data=[record[name, suite] for name in scores.DETECTOR_CLASSES for suite in REPORTED_SUITES],
)

# %% [markdown]
# ## Against the published table for TSSB
#
# Work on segmentation reports *Covering*. Cut the stream at each event's estimated onset, and ask
# how well the pieces overlap the true ones. It is 1 for perfect cuts, and ignores how late an alarm
# came.

# %%
page.show_source(scores.compute_covering)

# %% tags=["hide-input"]
published = {
    "ClaSS": 0.807,
    "DDM": 0.523,
    "Window": 0.485,
    "FLOSS": 0.484,
    "BOCD": 0.464,
    "ChangeFinder": 0.436,
    "NEWMA": 0.401,
    "ADWIN": 0.391,
}
measured = {name: record[name, "tssb"].result["covering"] for name in scores.DETECTOR_CLASSES}
table = pd.DataFrame({"Covering": pd.Series(published | measured), "Source": "published"})
table.loc[list(measured), "Source"] = "measured here"
page.glue(tracker_covering=measured[TRACKER], class_covering=published["ClaSS"])
page.table(
    "comparison-covering",
    table.sort_values("Covering", ascending=False).rename_axis("Detector"),
    "Mean Covering over TSSB's 75 streams. The published figures are from Ermshaus, Schäfer and "
    "Leser's paper on ClaSS (VLDB 2024).",
    data=[record[name, "tssb"] for name in scores.DETECTOR_CLASSES],
    main="Covering",
)

# %% jupyter={"source_hidden": true}
show_text("""
The tracker has {{tracker_covering:.2f}}, and ClaSS {{class_covering:.2f}}. They
do not have quite the same task. We get a window from $d$, and ClaSS finds its own. But ClaSS
first collects up to 10,000 rows, so on TSSB nearly all of its alarms come at a stream's end.
""")

# %% [markdown]
# ## Does it know a concept when it returns?

# %% jupyter={"source_hidden": true}
show_text("""
None of the peers reports returns. Among its right alarms on HAPT 7–30, the tracker tells a return
from a new activity with a *balanced accuracy* of {{comparison_recurrence:.2f}}. That is
the mean of two recalls: of returns that it calls returns, and of new concepts that it calls new.
""")

# %%
from cpslib.drift.scoring import RecurrenceScore

recurrence = pd.DataFrame(
    {
        SUITES[suite].title: {
            name: RecurrenceScore(**record[name, suite].result["recurrence"]).balanced_accuracy
            for name in scores.DETECTOR_CLASSES
        }
        for suite in REPORTED_SUITES
        if SUITES[suite].has_returns
    }
)

# %% tags=["hide-input"]
page.glue(comparison_recurrence=recurrence.loc[TRACKER, hapt])
page.table(
    "comparison-recurrence",
    recurrence.rename_axis("Detector"),
    "Balanced accuracy of “a return or not”, said at the alarm. Chance is 0.5. The other suites' "
    "labels do not say when a concept returns.",
    data=[
        record[name, s]
        for name in scores.DETECTOR_CLASSES
        for s in REPORTED_SUITES
        if SUITES[s].has_returns
    ],
)

figure, axes = plt.subplots(figsize=(WIDTH, 2.5))
recording = record[TRACKER, "held-out"].result["first"]
bounds = np.array(recording["bounds"]) / SAMPLING_RATE
axes.barh(
    0, np.diff(bounds), 0.7, bounds[:-1], color=[PALETTE[code - 1] for code in recording["labels"]]
)
for edge in bounds[1:-1]:
    axes.vlines(edge, 0.35, 2.5, color="#dddddd", linewidth=0.8, zorder=0)
for position, name in enumerate(scores.DETECTOR_CLASSES, 1):
    for row, _, kind, concept in record[name, "held-out"].result["first"]["events"]:
        is_return = kind == "reoccurring"
        box = {
            "boxstyle": "circle,pad=0.2",
            "ec": colour(name),
            "fc": colour(name) if is_return else "white",
        }
        text_colour = "white" if is_return else BLACK
        axes.text(
            row / SAMPLING_RATE,
            position,
            concept,
            ha="center",
            va="center",
            size=8.5,
            color=text_colour,
            bbox=box,
        )
axes.set_yticks(range(3), ["Activity", *scores.DETECTOR_CLASSES])
axes.set(xlabel="Seconds", xlim=(0, bounds[-1]), ylim=(2.5, -0.5))
patches = [Patch(color=PALETTE[code - 1], label=name) for code, name in ACTIVITIES.items()]
figure.legend(handles=patches, loc="outside upper center", ncols=3)
page.figure(
    "comparison-recording",
    figure,
    f"The first held-out recording, {recording['name']}. Each alarm shows its concept's number, "
    "and is "
    "filled if it was called a return. The stream starts in concept 0.",
    alt="A strip of activities over time, with each detector's numbered alarms beneath it.",
    data=[record[name, "held-out"] for name in scores.DETECTOR_CLASSES],
)

# %% [markdown]
# ## How the constants were chosen

# %% jupyter={"source_hidden": true}
show_text("""
We draw random settings of the tracker's constants, and drop those that raise false alarms or miss
small changes on simulated streams. The tracker has the setting with the best mean F1 over the
suites, with HAPT 1–6 in place of HAPT 7–30, and without PAMAP2.

To see how much that choice inflates its score, we *leave one suite out*: choose the setting on
the other suites, and score it on this one. The mean goes from {{tuned_mean:.2f}} to
{{left_out_mean:.2f}}. This checks only the last choice. The rules themselves, and the
values around which we draw, came from trials on these same suites and on further streams cut from
them and from the book's other data sets. HAPT 7–30 and PAMAP2 are the only suites on which no
choice was made, and both measure body motion.
""")

# %%
from cpsstudy.experiments import tracker_tuning as tuning

page.show_source(tuning.TuningSearch.compute, tuning.meets_constraints)

# %%
search, ablation = obtain([tuning.TuningSearch(), tuning.Ablation()])
candidate_f1 = pd.DataFrame([candidate["f1"] for candidate in search.result["sound"]])
chosen = candidate_f1.loc[candidate_f1.mean(axis=1).idxmax()]
left_out = pd.Series(
    {
        suite: candidate_f1.loc[candidate_f1.drop(columns=suite).mean(axis=1).idxmax(), suite]
        for suite in candidate_f1
    }
)


# %% tags=["hide-input"]
def add_mean_column(table: pd.DataFrame, name: str) -> pd.DataFrame:
    titled = table.rename(columns=lambda suite: SUITES[suite].title)
    return pd.concat([table.mean(axis=1).rename("Mean F1"), titled], axis=1).rename_axis(name)


page.glue(tuned_mean=chosen.mean(), left_out_mean=left_out.mean())
rows = {"Chosen on all suites": chosen, "Chosen on the other suites": left_out}
page.table(
    "comparison-left-out",
    add_mean_column(
        pd.DataFrame(rows | {"A typical draw (median)": candidate_f1.median()}).T, "Setting"
    ),
    f"F1 by how the constants were chosen. Of {search.experiment.candidates} settings drawn, "
    f"{len(candidate_f1)} met the constraints on simulated streams.",
    data=search,
)

# %% [markdown]
# ## How much each rule contributes
#
# We switch off one of [the tracker's rules](tracker.ipynb#how-it-works) at a time. Three are not
# there for F1. The *baseline evidence* prevents false alarms on stationary streams. The jump test
# reports a large step at once. The trend and reversal tests find ramps, which these suites do not
# label. The table also names five smaller rules:
#
# - The *warm-up* raises the threshold at the start of a stream.
# - The *allowance* ignores very small scores.
# - The *two floors* keep a feature's variance $v$ from coming close to zero.
# - The *discount* counts a column's rhythm less while the column hardly moves.
# - *Forgetting* lets a concept's mean and variance slowly follow the stream.

# %% tags=["hide-input"]
page.table(
    "comparison-ablation",
    add_mean_column(pd.DataFrame(ablation.result["without"]).T, "Without"),
    "F1 without each rule, at the best of four thresholds, whatever its false alarms on simulated "
    "streams.",
    data=ablation,
)

# %% [markdown]
# ## Where ours loses
#
# - **Its alarms mostly come later than ADWIN's.** Only a large step in level is reported within a
#   window. Other changes take two to five. If an alarm must come at once, set a fixed limit on the
#   reading.
# - **It misses short concepts.** A concept that is only a few windows old needs much more evidence
#   to end. [Recall after a short segment](#short-states) is therefore lower.
# - **It discounts what a stream does anyway.** Where appliances switch or the weather wanders, a
#   modest change is within the everyday swing, and a long swing passes for a change.
# - **It finds changes that nobody labelled,** such as a person who shifts in a chair, or a
#   household's holiday. They count as false alarms.
# - **It knows a return by its signals.** If the phone lies differently the second time, or the
#   season has moved on, the same activity or machine is a new concept.
#
# [The speed chapter](../report/speed.ipynb) times it beside ADWIN.
