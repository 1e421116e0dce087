# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # SEA: drift in the labels alone

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Can the drifts of the simulated SEA stream be found without labels, as {cite:t}`jayaratne2021`
report? No detector can do that, because SEA changes only the rule that gives the labels. From the
inputs alone, IKASL's alarms have an {term}`F1` of {{sea_unlabelled_f1:.2f}}. With the
label as one more column, they have {{sea_labelled_f1:.2f}}. The paper does not say
whether its detector saw the label.
""")

# %% tags=["parameters"]
window = None  # type: int|str|None Rows in a window; by default 2,000
distance = "euclidean"  # type: str Node distance: euclidean, heom, mahalanobis or hellinger

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.datasets.sea import CONCEPT_ROWS, THRESHOLDS, generate_sea
from cpslib.drift.scoring import changes_of, score
from cpslib.formatting import join_words
from cpslib.study.drift.charts import distance_chart, legend_above
from cpslib.study.style import BLACK, BLUE, GREY, ORANGE, RED, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.drift import jayaratne, jayaratne_claims
from cpsstudy.drift.activity_study import DUMMY, OUR_RULE, PAPER_RULE, plan_paper_rule
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import (
    estimate_f1,
    score_outcomes,
    tabulate_dummy_outcomes,
    tabulate_recordings,
    tabulate_sea_outcomes,
)
from cpsstudy.drift.stream_datasets import SEA_SEEDS
from cpsstudy.experiments import sea
from cpsstudy.experiments.sea import DATA_DESCRIPTION, SeaDrifts
from cpsstudy.experiments.stream_events import AdaptiveRuleEvents
from cpsstudy.parameters import read_parameters
from cpsstudy.records import Record
from cpsstudy.runner import obtain

page = ChapterPage("sea", **read_parameters(globals()))


def plot_distances(*records: Record) -> plt.Figure:
    figure, panels = plt.subplots(2, figsize=(WIDTH, 4.4), sharex=True)
    for axes, record, title in zip(
        panels, records, ["Inputs alone", "With the label"], strict=True
    ):
        distance_chart(
            axes, record.result["trace"], changes_of(record.experiment.get_labels()), 1000
        )
        axes.set_title(title)
    panels[1].set_xlabel("Thousands of rows")
    legend_above(figure, panels[1])
    return figure


def mark_changes(axes: plt.Axes, repeats: int) -> None:
    for concept in range(1, len(THRESHOLDS) * repeats):
        axes.axvline(concept * CONCEPT_ROWS / 1000, color=BLACK, linewidth=0.8, linestyle=":")
    axes.set(xlabel="Thousands of rows", ylabel="Accuracy per 1,000 rows")


# %% [markdown]
# ## Real and virtual drift

# %% jupyter={"source_hidden": true}
show_text("""
SEA {cite:p}`street2001` has three random inputs from 0 to 10. A row's label says whether the
first two add up to at most some bound, and one label in ten is wrong. Every 15,000 rows the bound
changes, and a new {term}`concept` begins. That is called a **real** drift. In a **virtual** drift
the inputs change, and only that can be seen without labels.
""")

# %% tags=["hide-input"]
table = generate_sea()
before = table[table.concept == 2].head(500)
real_drift = table[table.concept == 3].head(500)
virtual_drift = table[(table.concept == 2) & (table.x1 > 4)].head(500)
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.8), sharex=True, sharey=True)
cases = {"Before": before, "Real drift, as in SEA": real_drift, "Virtual drift": virtual_drift}
for axes, (title, part) in zip(panels, cases.items(), strict=True):
    axes.scatter(part.x1, part.x2, 7, np.where(part.label, ORANGE, BLUE), linewidth=0)
    bound = THRESHOLDS[part.concept.iloc[0]]
    axes.plot([0, bound], [bound, 0], color=BLACK)
    axes.set(title=title, xlabel="x1", aspect="equal")
panels[0].set_ylabel("x2")
page.figure(
    "sea-real-and-virtual",
    figure,
    "Colours are labels. Without them, the dots of the first two panels cannot be told apart.",
    alt="Three scatter plots: a diagonal border, the border moved, and the dots moved.",
    data=DATA_DESCRIPTION,
)

# %% [markdown]
# ## Four concepts

# %% jupyter={"source_hidden": true}
show_text("""
We run IKASL with [our rule](ikasl.ipynb#two-rules) on {{sea_seeds}} generated streams,
and on the published SEA file. An alarm is right if it comes within
{{sea_tolerance:,}} rows of a change.
""")

# %% tags=["hide-input"]
page.show_source(SeaDrifts.compute)

# %%
unlabelled, labelled = obtain(
    [sea.SeaDrifts.from_parameters(window, distance, with_label=w) for w in (False, True)]
)
(published,) = obtain([sea.SeaFile.from_parameters(window, distance)])
outcomes = tabulate_sea_outcomes(labelled)  # a row for each true change, and for each false alarm
streams_found = outcomes.dropna(subset="true_kind").groupby("row").reported_kind.count()

# %% tags=["hide-input"]
reported = ", ".join(map(str, jayaratne.SEA_DRIFTS))
page.figure(
    "jayaratne-fig-3",
    plot_distances(unlabelled, labelled),
    "Each layer's distance from the last, on the first stream. "
    f"The paper finds drifts in windows {reported}. "
    + jayaratne_claims.make_sea_claim(published, unlabelled).format_caption("jayaratne-fig-3"),
    alt="Two traces of distance over 60,000 rows, without and with the label, and three changes.",
    data=[unlabelled, labelled, published],
)
page.glue(
    sea_unlabelled_f1=score_outcomes(tabulate_sea_outcomes(unlabelled)).f1,
    sea_labelled_f1=score_outcomes(outcomes).f1,
    sea_found=join_words(streams_found),
    sea_seeds=len(SEA_SEEDS),
    sea_tolerance=sea.SeaDrifts.tolerance,
    sea_window=labelled.experiment.make_detector().next_window,
)

# %% jupyter={"source_hidden": true}
show_text("""
Even with the label the signal is faint, since a new bound relabels only a thin strip of the
square. Our window has {{sea_window:,}} rows; the paper's had about 2,000. The first,
second and third change are found in {{sea_found}} of our streams. The paper counts four
drifts, so its first may be the detector starting up.

The paper's own rule needs a threshold, which we choose for each stream on the other streams. We
score it as the paper does, by [mapping its drifts to the changes](activity.ipynb#the-experiment).
""")

# %%
rule_scores = {}
rule_records = []
for heading, name in {"F1, inputs alone": "sea", "F1, with the label": "sea-with-label"}.items():
    peak_run = plan_paper_rule(name, window, distance)
    peak, adaptive = obtain(
        [peak_run, AdaptiveRuleEvents(name, peak_run.window, distance=distance)]
    )
    scoring = Scoring("onset", peak_run.tolerance)
    tables = {
        PAPER_RULE: tabulate_recordings(peak.result["recordings"], scoring),
        OUR_RULE: tabulate_recordings(adaptive.result["recordings"], scoring),
        DUMMY: tabulate_dummy_outcomes(peak.result["recordings"], scoring),
    }
    rule_scores[heading] = {key: f"{estimate_f1(table):.2f}" for key, table in tables.items()}
    rule_records += [peak, adaptive]

# %% tags=["hide-input"]
page.table(
    "sea-rules",
    pd.DataFrame(rule_scores).rename_axis("Detector"),
    f"A drift must begin within {scoring.tolerance:,} rows of a change. Brackets hold 90% "
    "intervals over streams. SEA's changes are evenly spaced, so a dummy that knew the "
    "spacing would be perfect. Ours takes the best of eight other periods.",
    data=rule_records,
)

# %% [markdown]
# ## Does retraining help?
#
# A logistic regression learns the first 1,000 rows, and predicts the rest. At each alarm, we train
# it again on the latest 1,000. We compare that with never retraining, and with a timer that
# retrains equally often.

# %% tags=["hide-input"]
page.show_source(sea.run_closed_loop, sea.SeaLoop.run_policies)

# %%
even, uneven = obtain(
    [sea.SeaLoop.from_parameters(window, distance, uneven=u) for u in (False, True)]
)
policies = pd.DataFrame(index=pd.Index(even.result, name="Retrained"))
for title, record in {"4 concepts": even, "12 uneven": uneven}.items():
    accuracy = pd.DataFrame({name: run["accuracy"] for name, run in record.result.items()})
    retrained = pd.DataFrame({name: run["retrained"] for name, run in record.result.items()})
    policies[f"{title}: accuracy"] = accuracy.apply(lambda a: f"{a.mean():.3f} ± {a.std():.3f}")
    policies[f"{title}: retrainings"] = retrained.map(len).mean()

# %% tags=["hide-input"]
retraining_claim = jayaratne_claims.make_retraining_claim(even, uneven)
figure, axes = plt.subplots()
for name, colour in {sea.NEVER: GREY, sea.ON_TIMER: ORANGE, sea.ON_DRIFT: BLUE}.items():
    curves = np.array(even.result[name]["curves"])
    batches = np.arange(curves.shape[1]) + 1.5
    axes.plot(batches, curves.mean(axis=0), color=colour, label=name)
    axes.fill_between(batches, *np.percentile(curves, [25, 75], axis=0), color=colour, alpha=0.2)
mark_changes(axes, 1)
legend_above(figure, axes)
page.figure(
    "jayaratne-fig-4",
    figure,
    "Mean accuracy, with the middle half of the streams shaded. Wrong labels cap it at 0.9. "
    + retraining_claim.format_caption("jayaratne-fig-4"),
    alt="Three accuracy curves over four concepts: never retrained, on a timer, and on a drift.",
    data=even,
)
page.table(
    "sea-policies",
    policies,
    "Means over the streams, ± a standard deviation. The 12 uneven concepts last 12,000 to 30,000 "
    "rows each, so no timer can keep in step. " + retraining_claim.format_caption("sea-policies"),
    data=[even, uneven],
    digits=1,
)

# %% [markdown]
# A timer retrains whether or not anything has changed, so it may learn one concept just before the
# next begins. Taking back a returning concept's old model saves a training, but restores the wrong
# model if the detector confuses two concepts.
#
# ## The same concepts, three times over

# %% jupyter={"source_hidden": true}
show_text("""
The paper now runs through the four concepts in three *rounds*, and compares its alarms with those
of a tool that uses the labels. In place of that tool we use a decision tree that learns row by
row, and starts again when the detector {term}`ADWIN` sees its errors rise.
""")

# %%
repeat_runs = [
    sea.SeaDrifts.from_parameters(window, distance, repeats=3, with_label=w) for w in (False, True)
]
supervised, unlabelled_repeats, labelled_repeats = obtain([sea.SeaSupervised(), *repeat_runs])

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(WIDTH, 2.9))
curve, alarms = supervised.result["curve"], supervised.result["alarms"]
axes.plot(np.arange(len(curve)) + 0.5, curve, color=BLUE, label="decision tree")
axes.plot(np.array(alarms) / 1000, [0.93] * len(alarms), "v", color=RED, label="ADWIN alarm")
mark_changes(axes, jayaratne.SEA_REPEATS)
axes.margins(x=0)
legend_above(figure, axes)
tree_score = score(
    alarms, changes_of(labelled_repeats.experiment.get_labels()), sea.SeaDrifts.tolerance
)
page.figure(
    "jayaratne-fig-5",
    figure,
    "The tree is tested on each row before it learns from it. Its errors reveal "
    f"{tree_score.found} of the {tree_score.found + tree_score.missed} changes.",
    alt="An accuracy curve over twelve concepts, with alarms and the eleven changes.",
    data=supervised,
)
page.figure(
    "jayaratne-fig-6",
    plot_distances(unlabelled_repeats, labelled_repeats),
    "IKASL on the same stream. A return is recognised if its concept gets the same number as last "
    "time. The scores are with the label. "
    + jayaratne_claims.make_repeats_claim(labelled_repeats).format_caption("jayaratne-fig-6"),
    alt="Two traces of distance over 180,000 rows, without and with the label.",
    data=[unlabelled_repeats, labelled_repeats],
)

# %% [markdown]
# ## Is a concept found sooner each time?
#
# In the paper, a window lasts as long as the one before took to compute. If a familiar concept took
# less work, windows would shorten and alarms would come sooner. We count the work, since seconds
# differ between machines. That window is our own invention, so it cannot test the paper's claim.

# %%
(automatic,) = obtain([sea.SeaDrifts.from_parameters("auto", distance, repeats=3, with_label=True)])
detections = tabulate_sea_outcomes(automatic).dropna(subset="true_kind")
delays = detections.groupby(["to", "round"]).delay.mean().unstack()

# %% tags=["hide-input"]
page.table(
    "jayaratne-table-1",
    delays.map("{:,.0f}".format, na_action="ignore")
    .rename(lambda concept: f"{THRESHOLDS[concept]:g}")
    .add_prefix("Round ")
    .rename_axis(index="New bound", columns=None),
    "The mean delay, in rows from a change to its alarm, with the label and our imitation of the "
    "paper's window. A dash means that no alarm was in time.",
    data=automatic,
)

# %% [markdown]
# The paper reports that the delay falls from round to round. We see no mechanism for that in its
# description: a concept's nodes are forgotten when it ends.
