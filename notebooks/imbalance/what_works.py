# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What works on unseen data

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
What should an engineer use in place of the paper's network? `FaultClassifier()`, which averages a
few simple models. We compare it with a plain *baseline*: XGBoost on each signal's recent means and
spreads. On held-out parts of four data sets, its mean {term}`macro-F1` is
{{mean_default:.2f}} and the baseline's is {{mean_baseline:.2f}}. On held-out
weeks of plant 1, the paper's own, they score {{plant_1_default:.2f}} and
{{plant_1_baseline:.2f}}.

The classifier still needs retraining: on {{plant_name}} it scores
{{default_f1:.2f}} on held-out weeks, but {{forward_f1:.2f}} on the months after
its training. This chapter's default plant is 31, which is short enough to retrain on many times.
""")

# %% tags=["parameters"]
plant = 31  # type: int|str PHM 2015 plant, or simulated; 31 is short enough to retrain on
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.baselines import BASELINE_METHOD, compute_rolling_statistics
from cpslib.faults.scores import average
from cpslib.faults.splits import FOLDS
from cpslib.faults.trees import DEFAULT_METHOD
from cpslib.formatting import join_words
from cpslib.study.style import BLACK, GREY, ORANGE, RED, WIDTH, colour
from cpsstudy import own
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.estimates import Estimate, bootstrap_counts
from cpsstudy.experiments.fault_run import FaultRun, decode_weekly_counts
from cpsstudy.experiments.held_out import HeldOut, generate_folds
from cpsstudy.experiments.silence import Silence
from cpsstudy.experiments.unseen_runs import NewFaults, UnseenRuns
from cpsstudy.imbalance import plants
from cpsstudy.imbalance.fault_data import PLANT_CLASSES
from cpsstudy.imbalance.seed_scores import SeedScores
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("what_works", **read_parameters(globals()))
PLANT = plants.get_plant_name(plant).removeprefix("the ").capitalize()
BENCHMARKS = {"SKAB": "skab", "Hydraulic rig": "hydraulic", "TEP": "tep"}
LONG_PLANT_FOLDS = {
    1: 1,
    8: 1,
    9: 1,
    12: 1,
}  # folds of weeks to test, by plant; each takes about a minute

# %% [markdown]
# ## The model, on one fault
#
# One row cannot tell a fault from a noisy reading. So we describe each signal's recent past by
# *features*: its mean, spread and trend over the last 4, 16 and 64 rows.
#
# Machines also differ. Below, a fault adds 2 to a signal, but healthy machine B reads higher than
# faulty machine A. Subtracting the mean of each recording's first 64 rows, its *reference*, makes
# the two alike. The model gets such features too, if faults are long and begin partway through its
# training recordings.

# %%
rng = np.random.default_rng(0)
is_faulty = np.arange(400) >= 250
readings = pd.DataFrame({"A": 50 + 2 * is_faulty, "B": 54 + 2 * is_faulty}) + rng.normal(
    size=(400, 2)
)
recent_mean = readings.rolling(16, min_periods=1).mean()
reference = readings.expanding().mean().where(readings.index.to_series() < 64, axis=0).ffill()
change = recent_mean - reference

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 2.7))
titles = ("The readings", "Mean of 16 rows, minus the reference")
for axes, table, title in zip(panels, (readings, change), titles, strict=True):
    axes.axvspan(250, 400, color=RED, alpha=0.1, linewidth=0, label="Fault")
    for name, line_colour in zip(table, (BLACK, ORANGE), strict=True):
        axes.plot(table[name], color=line_colour, linewidth=0.9, label=f"Machine {name}")
    axes.set(title=title, xlabel="Row", xlim=(0, 400))
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
page.figure(
    "works-features",
    figure,
    "No threshold on the readings finds the fault on both machines. One on the feature does.",
    alt="Two noisy signals at different levels, and the same two as a change from their start.",
    data="simulated in this notebook",
)

# %% [markdown]
# Three models learn from the features, and their scores are averaged:
#
# - *Boosted trees* add up many small rules, each of which corrects the ones before.
# - A *forest* lets many random trees vote.
# - A *linear discriminant* weighs all features at once, and so sees small changes in how signals
#   relate.
#
# If a plant has several units of one kind, such as air conditioners, the classifier also tries
# *pooled trees*. They score every unit by the same rules, and label the plant by the one that looks
# most faulty. A fault seen on one unit is then known on all. Cross-validation on the training rows
# chooses between pooled trees and the average.
#
# With over 20,000 labelled rows, a second set of trees joins the pooled ones. It sees the units
# side by side, and finds faults of the whole plant. Both sets then learn from all rows, in stages:
# each stage draws a new sample, which favours the rows that are still predicted wrongly.
#
# ## Against the baseline
#
# We use one plant and [the three benchmarks](four_data_sets.ipynb) of the paper's methods, and hold
# out whole weeks or runs.

# %% tags=["hide-input"]
page.show_source(compute_rolling_statistics, UnseenRuns.compute)

# %%
methods = {"FaultClassifier()": DEFAULT_METHOD, "Baseline": BASELINE_METHOD}
methods |= {name: name for name in own.CLASSIFIERS} | {"Always-normal": "Always-normal"}


def get_seeds(method: str) -> list[int]:
    return seeds[:1] if method == "Always-normal" else seeds


def score_on_plant(method: str, protocol: str = "weeks") -> SeedScores:
    variant = "told nothing" if method == DEFAULT_METHOD else method
    return SeedScores(
        obtain([HeldOut(variant, plant, protocol, seed) for seed in get_seeds(method)])
    )


results = {(PLANT, name): score_on_plant(method) for name, method in methods.items()}
for title, dataset in BENCHMARKS.items():
    for name, method in methods.items():
        runs = [UnseenRuns(dataset, seed, method) for seed in get_seeds(method)]
        results[title, name] = SeedScores(obtain(runs), "counts")

scores = pd.DataFrame(
    {"data": title, "model": name, "f1": f1, "cpu": record.result["timings"]["cpu"]}
    for (title, name), model in results.items()
    for f1, record in zip(model.per_seed, model.records, strict=True)
)
means = scores.pivot_table(["f1", "cpu"], "data", "model", sort=False)
lead = means.f1["FaultClassifier()"] - means.f1["Baseline"]
time_ratio = means.cpu["FaultClassifier()"] / means.cpu["Baseline"]

# %% tags=["hide-input"]
score_records = [record for model in results.values() for record in model.records]
default = results[PLANT, "FaultClassifier()"]
page.glue(plant_name=plants.get_plant_name(plant), default_f1=default.f1)
roles = {"default": "FaultClassifier()", "baseline": "Baseline", "dummy": "Always-normal"}
page.glue(**{f"mean_{role}": means.f1[name].mean() for role, name in roles.items()})
page.glue(leads=(lead > 0).sum(), sets=len(lead), least_data=lead.idxmin())

figure, axes = plt.subplots(figsize=(WIDTH, 3.6))
height = 0.8 / len(methods)
for number, (name, method) in enumerate(methods.items()):
    positions = pd.Series(np.arange(len(means)) + (number + 0.5) * height - 0.4, means.index)
    bar_colour = {BASELINE_METHOD: ORANGE, "Always-normal": GREY}.get(method) or colour(method)
    axes.barh(positions, means.f1[name], height, color=bar_colour, label=name)
    seed_rows = scores[scores.model == name]
    axes.plot(seed_rows.f1, positions[seed_rows.data], "|", color=BLACK, markersize=7)
axes.set_yticks(range(len(means)), means.index)
axes.set(xlabel="Macro-F1 on unseen weeks or runs", xlim=(0, 1), ylim=(len(means) - 0.5, -0.5))
figure.legend(loc="outside upper center", ncols=3)
page.figure(
    "works-scores",
    figure,
    "The classifier, the baseline and a dummy. Bars are means over seeds, and ticks single seeds.",
    alt="Macro-F1 of the classifier, the baseline and a dummy on four data sets.",
    data=score_records,
)
page.table(
    "works-table",
    means.f1[list(methods)].assign(**{"Time ÷ baseline's": time_ratio}).rename_axis("Data"),
    "The same in figures. Time is processor time to train and predict, which for both models "
    "includes the check for new faults described below.",
    data=score_records,
    main="FaultClassifier()",
)

# %% jupyter={"source_hidden": true}
show_text("""
The classifier leads on {{leads:d}} of the {{sets:d}} data sets, and its lead is
smallest on {{least_data}}. These sets have few runs of each fault, so a lead of a few
hundredths could go the other way on another machine.
""")

# %% [markdown]
# ## On long plants
#
# Here both models train on every second step, as the paper's methods do. Each fold tests every
# fourth week.


# %%
def run_folds(
    method: str, plant_id: int | str, fold_count: int, effort: str = "standard"
) -> tuple[np.ndarray, list]:
    """Return the weekly confusion matrices, summed over the folds, and their records."""
    runs = [
        FaultRun(method, "weeks", plant_id, effort=effort, fold=n, seed=n)
        for n in range(fold_count)
    ]
    records = obtain(runs)
    return np.sum([decode_weekly_counts(record.result) for record in records], axis=0), records


# Neither model reads `effort`. These values select the recorded runs.
efforts = {DEFAULT_METHOD: "standard", BASELINE_METHOD: "full"}
plant_rows = {}
plant_records = []
for number, fold_count in LONG_PLANT_FOLDS.items():
    draws = {}  # the first is the test set itself, and the others resample its weeks
    for method in (DEFAULT_METHOD, BASELINE_METHOD):
        weekly, records = run_folds(method, number, fold_count, efforts[method])
        draws[method] = bootstrap_counts(weekly)
        plant_records += records
    default_f1 = average(draws[DEFAULT_METHOD])
    baseline_f1 = average(draws[BASELINE_METHOD])
    plant_rows[f"Plant {number}"] = {
        "Folds": fold_count,
        "FaultClassifier()": default_f1[0],
        "Baseline": baseline_f1[0],
        "Lead": f"{Estimate.from_samples(default_f1 - baseline_f1):+.2f}",
        "Weighted F1": float(average(draws[DEFAULT_METHOD][0], weighted=True)),
        "Baseline's weighted F1": float(average(draws[BASELINE_METHOD][0], weighted=True)),
    }
by_plant = pd.DataFrame.from_dict(plant_rows, orient="index").rename_axis("Plant")
plant_leads = by_plant["FaultClassifier()"] - by_plant["Baseline"]

# %% tags=["hide-input"]
page.glue(
    plant_1_default=by_plant.loc["Plant 1", "FaultClassifier()"],
    plant_1_baseline=by_plant.loc["Plant 1", "Baseline"],
    plant_mean_lead=plant_leads.mean(),
)
page.table(
    "works-plants",
    by_plant,
    "Macro-F1 on held-out weeks, the classifier's lead over the baseline, and weighted F1. "
    "Brackets hold 90% intervals from resampling whole weeks; one seed for each fold.",
    data=plant_records,
    main="Lead",
)

# %% jupyter={"source_hidden": true}
show_text("""
The classifier's mean lead in this table is {{plant_mean_lead:+.3f}}. One fold may hold only a few
episodes of a rare fault, so a single plant's lead is uncertain.
""")

# %% [markdown]
# ## From the past to the future

# %% jupyter={"source_hidden": true}
show_text("""
Held-out weeks lie between training weeks, so the model has met every season. A model in service
has not. In the *forward* test it trains on the first 60% of the time, and is tested on the rest.
Retraining every four weeks, on all labels so far, takes it from {{forward_f1:.2f}} to
{{monthly_f1:.2f}}.
""")

# %% tags=["hide-input"]
page.show_source(generate_folds, HeldOut.compute)

# %%
protocols = {"Held-out weeks": "weeks", "Forward": "forward", "Retrained monthly": "monthly"}
scores_by_protocol = {
    name: {title: score_on_plant(method, protocol) for title, protocol in protocols.items()}
    for name, method in methods.items()
}
informed = SeedScores(obtain([HeldOut("informed", plant, seed=seeds[0])]))

# %% tags=["hide-input"]
table = pd.DataFrame(scores_by_protocol).T.map(str)
table.loc["Told what the signals mean", "Held-out weeks"] = str(informed)
forward_records = [
    r for row in scores_by_protocol.values() for model in row.values() for r in model.records
]
default_scores = scores_by_protocol["FaultClassifier()"]
if plant != "simulated":  # the paper's methods have a simulated plant of another length
    for method in ("wLRCL-D", "XGBoost"):
        weekly, records = run_folds(method, plant, FOLDS)
        estimate = Estimate.from_samples(average(bootstrap_counts(weekly)))
        table.loc[f"Our rerun of {method}", "Held-out weeks"] = f"{estimate:.2f}"
        forward_records += records
(silence,) = obtain([Silence(plant)])
outage_fractions = np.divide(silence.result["silent"], np.maximum(silence.result["steps"], 1))
missed_classes = [
    PLANT_CLASSES[code] for code in np.flatnonzero(default_scores["Forward"].per_class < 0.1)
]
page.glue(
    forward_f1=default_scores["Forward"].f1, monthly_f1=default_scores["Retrained monthly"].f1
)
page.glue(six_silent=outage_fractions[6], forward_lost=join_words(missed_classes or ["no class"]))
page.table(
    "works-forward",
    table.rename_axis("Model"),
    "Macro-F1 over every class, with 90% intervals from resampling whole weeks.",
    data=[*forward_records, *informed.records],
    main="Forward",
)

# %% jupyter={"source_hidden": true}
show_text("""
In the forward test, the classifier's F1 is below 0.1 for {{forward_lost}}. Faults come
and go with the seasons, and a model cannot name what it has barely seen.

“Told what the signals mean” is pooled trees with a technician's features, such as the temperature
drop at each cooling stage. Where two faults overlap, it learns from both.

Fault 6 raises every model's score: in {{six_silent:.0%}} of its rows, a unit has simply
stopped reporting.
""")

# %% [markdown]
# ## A fault that it has never met
#
# A classifier can answer only with a class that it knows, so it often calls a new fault normal.
# Ours therefore has a method, `familiar`, that checks whether a row resembles the training rows. To
# test that, we hide each fault's labels from training in turn. We compare it with an
# *isolation forest*, a standard detector of outliers, whose threshold is set in hindsight to flag
# 2% of healthy rows.

# %% tags=["hide-input"]
page.show_source(NewFaults.compute)

# %%
new_fault_records = {
    title: obtain([NewFaults(BENCHMARKS[title], seeds[0])])[0] for title in ("SKAB", "TEP")
}
by_fault = pd.concat(
    {title: pd.DataFrame(r.result["faults"]) for title, r in new_fault_records.items()}
)
new_faults = by_fault.groupby(level=0).mean(numeric_only=True)

# %% tags=["hide-input"]
headings = {
    "healthy_unknown": "Healthy rows called unfamiliar",
    "unknown": "New fault's rows called unfamiliar",
    "forest_unknown": "The same, by the isolation forest",
    "called_normal": "New fault's rows called normal",
    "still_normal": "Called normal and familiar too",
}
page.glue(**{f"skab_{name}": value for name, value in new_faults.loc["SKAB"].items()})
page.glue(**{f"tep_{name}": value for name, value in new_faults.loc["TEP"].items()})
page.table(
    "works-new-faults",
    100 * new_faults[list(headings)].rename(columns=headings).T.rename_axis("Rows (%)"),
    "Each fault left out of training in turn. Percentages are means over the faults; one seed.",
    data=list(new_fault_records.values()),
    digits=1,
)

# %% jupyter={"source_hidden": true}
show_text("""
So `familiar` is no guarantee: {{skab_still_normal:.0%}} of a new fault's rows on SKAB,
and {{tep_still_normal:.0%}} on TEP, still pass as normal and familiar.
""")

# %% [markdown]
# ## Which data the design saw
#
# We chose the features and constants with plants 1, 5, 6, 10 and 31 and the three benchmarks in
# view, and the threshold of `familiar` with SKAB and TEP, so those scores are somewhat optimistic.
# Plants 8, 9 and 12 played no part in the design.
# The design also saw other labels of the hydraulic rig, recordings of people and a household, and
# simulated pumps and wells. For an unbiased test, run `cpslib diagnose` on your own data.
