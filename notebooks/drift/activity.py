# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Changes of activity

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Does IKASL notice when a person starts to do something else? {cite:t}`jayaratne2021` report an
"accuracy" above {{activity_paper:.0%}}. We run their algorithm, and score it as they do,
on {{activity_data}}. Its {term}`F1` is {{activity_f1:.2f}}, and a dummy that
raises alarms at fixed times gets {{activity_dummy:.2f}}. {{activity_cause}}
""")

# %% tags=["parameters"]
dataset = "pamap2-wrist"  # type: str Activity data: pamap2-wrist, pamap2 or hapt
window = None  # type: int|str|None Rows in a window; by default 3,000 (PAMAP2) or 125 (HAPT)
distance = "euclidean"  # type: str Node distance: euclidean, heom, mahalanobis or hellinger

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from cpslib.datasets import hapt, pamap2
from cpslib.drift.scoring import changes_of
from cpslib.study.drift.charts import distance_chart, legend_above
from cpslib.study.style import PALETTE, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.drift import ablation_tables, activity_study, jayaratne, outcome_tables
from cpsstudy.drift.activity_study import DUMMY, PAPER_RULE
from cpsstudy.drift.event_matching import MAPPING_WINDOWS, Scoring, select_thresholds
from cpsstudy.drift.jayaratne_claims import make_activity_claims
from cpsstudy.drift.outcome_tables import estimate_f1, score_outcomes
from cpsstudy.drift.stream_datasets import get_dataset
from cpsstudy.experiments.activity import LIGHT_ACTIVITIES, MIN_LAYERS_APART
from cpsstudy.experiments.ikasl_ablation import IKASLAblation
from cpsstudy.experiments.stream_events import PeakRuleEvents
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("activity", **read_parameters(globals()))
activity_names = dict.fromkeys([*hapt.ACTIVITIES.values(), *pamap2.ACTIVITIES.values()])
ACTIVITY_COLOURS = dict(zip(activity_names, PALETTE, strict=True))

# %% [markdown]
# ## The data

# %% jupyter={"source_hidden": true}
show_text("""
The paper uses PAMAP2 {cite:p}`reiss2012`. Nine subjects wore a heart-rate monitor, and motion
sensors on the wrist, the chest and the ankle: 52 channels in all. By default we use two public
reductions of those recordings, and `-p dataset=pamap2` downloads them whole.

- **The wrist files** have subjects 101 to 108 at 100 rows a second, but only six channels: the
  wrist's accelerometer and gyroscope. They lack heart rate, the chest and the ankle, and also
  three of the twelve activities: cycling, Nordic walking and rope jumping. Subject 109, who is
  missing, has only 85 seconds.
- **Subject 101's file** has all twelve activities, with heart rate and the acceleration of the
  wrist, the chest and the ankle. But it holds one mean for each second, and no gyroscope,
  magnetometer or temperature.

Both omit the pauses between activities. The paper's drift numbers suggest that it did too. Our
second data set is {term}`HAPT` {cite:p}`reyes2016`, in which other people wear a phone. We score
its subjects 7 to 30, because we designed our own rule on the first six.
""")

# %% [markdown]
# ## The experiment

# %% jupyter={"source_hidden": true}
show_text("""
We follow [the paper's rule](ikasl.ipynb#two-rules): a drift is a peak in the distance between the
generalised nodes of consecutive windows. The paper leaves three things open.

- **The window.** It says that an activity takes "several" windows. By default ours is a seventh
  of a typical activity. Here it has {{activity_window}} rows, and [another
  chapter](drift_window_length.ipynb) varies it.
- **The threshold** that a peak must pass. For each subject, we take the one that is best on the
  other subjects.
- **When a drift is correct.** The paper maps its drifts to the labels. We count a drift as
  correct if it begins within {{activity_mapping_windows}} windows of a change.
""")

# %% tags=["hide-input"]
page.show_source(PeakRuleEvents.compute, select_thresholds)

# %%
records = activity_study.obtain_activity_records(dataset, window, distance)
scores_claim, stairs_claim, clusters_claim = make_activity_claims(records)

example = records.example.result
example_scoring = Scoring.from_window(example["window"])
# A row for each true change, and for each false alarm.
example_outcomes = outcome_tables.tabulate_recordings([example["recording"]], example_scoring)

# %% [markdown]
# ## One subject

# %% tags=["hide-input"]
recording = example["recording"]
rows_per_minute = 60 * example["sampling_rate"]
figure, (axes, strip) = plt.subplots(2, figsize=(WIDTH, 4.0), sharex=True, height_ratios=[9, 1])
labels = outcome_tables.expand_recording_labels(recording)
distance_chart(axes, recording, changes_of(labels), rows_per_minute)
minutes = np.array(recording["lengths"]) / rows_per_minute
colours = [ACTIVITY_COLOURS[name] for name in recording["activities"]]
strip.barh(0, minutes, left=minutes.cumsum() - minutes, color=colours)
strip.set(xlabel="Minutes", yticks=[])
strip.spines["left"].set_visible(False)
handles = [
    Patch(color=ACTIVITY_COLOURS[name], label=name)
    for name in dict.fromkeys(recording["activities"])
]
figure.legend(handles=handles, loc="outside lower center", ncols=4, handlelength=1)
legend_above(figure, axes)
page.figure(
    "jayaratne-fig-7",
    figure,
    f"Distances and alarms for {recording['name']}, above the activities. Each point is at the end "
    "of its window, and an alarm comes one window after its peak.",
    alt="A trace of distances with alarms, above a strip of coloured activities.",
    data=records.example,
)

transitions = list(zip(example_outcomes["from"], example_outcomes.to, strict=True))
drift_table = pd.DataFrame(
    {
        "Minute": example_outcomes.row / rows_per_minute,
        "Activity": [f"{a} → {b}" if pd.notna(a) else f"still {b}" for a, b in transitions],
        "Our drift": example_outcomes.reported_kind.fillna("missed"),
        "By the labels": example_outcomes.true_kind.fillna("no change"),
    }
)
caption = "That subject's changes of activity, and our drifts."
if records.uses_pamap2:
    drift_table["The paper's drift"] = jayaratne.match_activity_drifts(transitions)
    caption += (
        " The paper's text describes only three of its drifts, and does not name its subject. "
        + stairs_claim.format_caption("jayaratne-table-2")
    )
page.table(
    "jayaratne-table-2", drift_table, caption, data=records.example, digits=1, main="Our drift"
)

# %% [markdown]
# By the labels, a change is *reoccurring* if its activity has occurred before, and otherwise
# *abrupt*. So a first descent is abrupt, although the paper calls its CD6 reoccurring.
#
# ## Every subject

# %%
outcomes = activity_study.tabulate_mapped_outcomes(records.events)
subjects = dict(iter(outcomes.groupby("user", observed=False))) | {"All": outcomes}
subject_scores = pd.DataFrame(
    {
        "Subject": subject,
        "Precision": score_outcomes(table).precision,
        "Recall": score_outcomes(table).recall,
        "F1": score_outcomes(table).f1,
        "F1, abrupt": score_outcomes(table, "abrupt").f1,
        "F1, reoccurring": score_outcomes(table, "reoccurring").f1,
    }
    for subject, table in subjects.items()
)

# %% tags=["hide-input"]
page.table(
    "jayaratne-table-3",
    subject_scores,
    "Our scores; we have not seen the paper's. Precision is the fraction of drifts that are "
    "correct, and recall the fraction of changes found. In the last two columns, a drift must "
    "also be of the right kind. " + scores_claim.format_caption("jayaratne-table-3"),
    data=records.events,
)

# %% [markdown]
# ## A stricter score, and other detectors

# %% jupyter={"source_hidden": true}
show_text("""
Mapping drifts to the labels ignores how late an alarm comes, and a wide margin flatters a dummy
too. So we also use this book's usual rule: the alarm itself must come within the
{term}`tolerance` after a change, or a quarter of it before. Beside the paper's rule we run IKASL
with [our rule](ikasl.ipynb#two-rules), and our [`ConceptTracker`](tracker.ipynb). They get their
usual window, a fifth of that tolerance.
""")

# %%
comparison, comparison_records = activity_study.compare_detectors(records.events.experiment)
hapt_comparison, hapt_records = activity_study.compare_detectors(records.hapt_events.experiment)


def tabulate_comparison(outcomes: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    f1 = pd.Series({key: f"{estimate_f1(table):.2f}" for key, table in outcomes.items()})
    headings = {"onset": "F1, mapped to the labels", "alarm": "F1, alarm in time"}
    return f1.unstack(sort=False).rename(columns=headings).rename_axis("Detector")


# %% tags=["hide-input"]
def describe_scorings(run: PeakRuleEvents) -> str:
    data = get_dataset(run.dataset)
    return (
        f"F1 on {data.name}, with 90% intervals over subjects. A mapped drift must begin within "
        f"{run.tolerance / data.sampling_rate:.3g} seconds of a change, and an alarm must come "
        f"within {data.tolerance / data.sampling_rate:g} seconds. The dummy gets its best period."
    )


if records.uses_pamap2:
    page.table(
        "activity-detectors",
        tabulate_comparison(comparison),
        describe_scorings(records.events.experiment),
        data=comparison_records,
    )
page.table(
    "activity-hapt",
    tabulate_comparison(hapt_comparison),
    f"{describe_scorings(records.hapt_events.experiment)} "
    f"{scores_claim.format_caption('activity-hapt')} "
    f"{stairs_claim.format_caption('activity-hapt')}",
    data=hapt_records,
)

# %% [markdown]
# ## What each part is worth
#
# An *ablation* removes or replaces one part of a method at a time, and scores it again. The first
# rows below change the paper's parts, and the next [our additions](ikasl.ipynb#every-constant).
# The paper's rule is scored by mapping, with its threshold chosen anew each time. Our rule is
# scored by its alarms. Each uses its default window.
#
# Both rules share four of our additions. *Added centres* keep k-means at ten clusters, where the
# paper's number could only shrink. A *new map* starts at a centre far from every node. Outliers
# are *clipped*, and columns are scaled by the *ranges* seen so far. Without k-means, evenly spaced
# rows serve as the centres. Without the maps, the centres are the nodes.
#
# The last row is a control. It shuffles the rows within each activity, which destroys their order
# and makes all the windows of an activity alike.

# %%
ablation_runs = []
for name in dict.fromkeys([dataset, "hapt"]):
    data = get_dataset(name)
    ablation_runs.append(IKASLAblation(name, data.paper_window, rule="peak"))
    ablation_runs.append(IKASLAblation(name, data.adaptive_window, rule="adaptive"))
ablations = obtain(ablation_runs)

# %% tags=["hide-input"]
page.table(
    "ikasl-ablation",
    ablation_tables.tabulate_ablations(ablations),
    "F1 with one change at a time. An arrow marks a rise or a fall whose 90% interval over "
    "subjects excludes zero. Among this many comparisons, a few arrows may be chance. A dash means "
    "that the change does not apply.",
    data=ablations,
)
main_f1 = estimate_f1(comparison[PAPER_RULE, "onset"])
page.glue(
    activity_paper=jayaratne.ACTIVITY_BASELINE,
    activity_data=records.events.experiment.data(),
    activity_f1=main_f1.value,
    activity_dummy=estimate_f1(comparison[DUMMY, "onset"]).value,
    activity_window=records.events.experiment.window,
    activity_mapping_windows=MAPPING_WINDOWS,
    activity_cause=ablation_tables.describe_shuffled_control(ablations[0]),
    activity_parts=ablation_tables.describe_paper_parts(ablations[0]),
    activity_adaptive_cause=ablation_tables.describe_shuffled_control(ablations[1]),
    activity_adaptive_parts=ablation_tables.describe_paper_parts(ablations[1]),
    activity_data_name=get_dataset(dataset).name,
    activity_layers_apart=MIN_LAYERS_APART,
)

# %% jupyter={"source_hidden": true}
show_text("""
**The paper's rule on {{activity_data_name}}.** {{activity_parts}}
{{activity_cause}} Any channels that our data lacks may matter, but we cannot test
that guess.

**Our rule on {{activity_data_name}}.** {{activity_adaptive_parts}}
{{activity_adaptive_cause}}
""")

# %% [markdown]
# ## Do the nodes cluster by activity?

# %% jupyter={"source_hidden": true}
show_text("""
The method of {cite:t}`sammon1969` draws the nodes on a plane, keeping their distances as well as
it can.
""")

# %% tags=["hide-input"]
positions = np.array(example["sammon"]["positions"])
activities = np.array(example["sammon"]["activities"])
figure, axes = plt.subplots(figsize=(WIDTH, 4.4))
for name in sorted(set(activities), key=lambda name: (name not in LIGHT_ACTIVITIES, name)):
    marker = "s" if name in LIGHT_ACTIVITIES else "^"
    x, y = positions[activities == name].T
    axes.scatter(x, y, 20, ACTIVITY_COLOURS[name], marker=marker, alpha=0.75, label=name)
axes.set(xlabel="First axis", ylabel="Second axis")
axes.set_aspect("equal", "datalim")
figure.legend(loc="outside right center", markerscale=1.6)
page.figure(
    "jayaratne-fig-8",
    figure,
    f"{len(positions)} generalised nodes of {recording['name']}. Squares are activities of low "
    "intensity, and triangles are the others.",
    alt="A scatter of nodes, coloured by the activity during which each was learned.",
    data=records.example,
)

# %% jupyter={"source_hidden": true}
show_text("""
A picture can mislead, so we also count how often a node has the same activity, or the same
intensity, as its nearest neighbour from at least {{activity_layers_apart}} windows away.
The baseline is the same count for as many raw rows. If they cluster as well, the clusters come
from the data, and do not show that the detector has learned anything.
""")

# %% tags=["hide-input"]
agreement_rows = []
for name, record in {recording["name"]: records.example, "HAPT": records.hapt_neighbours}.items():
    agreement = outcome_tables.estimate_neighbour_agreement(record)
    for points, heading in {"nodes": "Generalised nodes", "rows": "Raw rows"}.items():
        agreement_rows.append(
            {
                "Data": name,
                "Points": heading,
                "Same activity": f"{agreement[f'{points}_activity']:.0%}",
                "Same intensity": f"{agreement[f'{points}_intensity']:.0%}",
            }
        )
page.table(
    "activity-neighbours",
    pd.DataFrame(agreement_rows),
    "Agreement with the nearest neighbour, with 90% intervals where there are several subjects. "
    + clusters_claim.format_caption("activity-neighbours", with_measurements=False),
    data=[records.example, records.hapt_neighbours],
    main="Same activity",
)
