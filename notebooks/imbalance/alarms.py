# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What an operator would see

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Nobody in a control room sees an F1. They see alarms, some late and some false. On held-out weeks
of {{plant_name}}, `FaultClassifier()` catches {{caught:.0%}} of the
{{episodes}} {term}`episodes <episode>` of a fault, and raises
{{false_alarms:.1f}} false alarms a day. [The baseline](what_works.ipynb) catches
{{baseline_caught:.0%}}, with {{baseline_false_alarms:.1f}} false alarms a day.

This chapter's default plant is 31, which is short enough to rerun in a minute.
""")

# %% tags=["parameters"]
plant = 31  # type: int|str PHM 2015 plant, or simulated; 31 is short enough to retrain on
miss_cost = 8  # type: float Cost of a missed fault step, in false-alarm steps

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.baselines import BASELINE_METHOD
from cpslib.faults.splits import DAY
from cpslib.study.style import BLACK, GREEN, GREY, ORANGE, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.held_out import HeldOut
from cpsstudy.experiments.unseen_runs import FaultByFault
from cpsstudy.imbalance import charts, plants
from cpsstudy.imbalance.alarms import alarm_table
from cpsstudy.imbalance.fault_data import PLANT_CLASSES
from cpsstudy.imbalance.thresholds import (
    COSTS,
    THRESHOLDS,
    compute_calibration_curve,
    count_threshold_outcomes,
)
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("alarms", **read_parameters(globals()), miss_cost=miss_cost)
DEFAULT_NAME = "FaultClassifier()"
COLOURS = {DEFAULT_NAME: GREEN, "Baseline": ORANGE}
HEADINGS = {"episodes": "Episodes", "caught": "Caught", "noticed": "Noticed"}

# %% [markdown]
# ## Episodes, delays and false alarms
#
# In the eight rows below, 1 is a fault. Its episode is *caught*, since one of its rows is called
# the right fault, after a *delay* of two rows. It would count as *noticed* if any fault had been
# called. The last two rows are one *false alarm*.

# %%
y_true = np.array([0, 1, 1, 1, 0, 0, 0, 0])
y_pred = np.array([0, 0, 0, 1, 0, 0, 1, 1])
print(alarm_table(y_true, y_pred).iloc[0, :5].to_string())

# %% [markdown]
# On the plant, a short episode counts as much as a long one, so this view is harsher than F1.

# %%
runs = obtain([HeldOut("told nothing", plant), HeldOut(BASELINE_METHOD, plant)])
results = {DEFAULT_NAME: runs[0].result, "Baseline": runs[1].result}
faults = pd.concat({name: pd.DataFrame(result["alarms"]) for name, result in results.items()})
totals = faults.groupby(level=0).sum(numeric_only=True)
caught_fractions = totals.caught / totals.episodes

# %% tags=["hide-input"]
page.glue(
    plant_name=plants.get_plant_name(plant),
    episodes=int(totals.episodes[DEFAULT_NAME]),
    caught=caught_fractions[DEFAULT_NAME],
)
page.glue(
    false_alarms=totals.false_alarms_per_day[DEFAULT_NAME],
    baseline_caught=caught_fractions["Baseline"],
)
page.glue(baseline_false_alarms=totals.false_alarms_per_day["Baseline"])
table = faults.rename(columns=HEADINGS).rename_axis(["Model", None]).reset_index("Model")
table["Fault"] = [PLANT_CLASSES[code].capitalize() for code in table.fault]
table["Median delay (min)"] = (15 * table.median_delay.astype(float)).round().astype("Int64")
table["False alarms a day"] = table.false_alarms_per_day
page.table(
    "alarms-faults",
    table.sort_values("fault", kind="stable").set_index(["Fault", "Model"])[
        [*HEADINGS.values(), "Median delay (min)", "False alarms a day"]
    ],
    "Held-out weeks; one seed. A delay of 0 is an alarm at the episode's first reading.",
    data=runs,
    main="Caught",
)

# %% [markdown]
# ## Which signals does it rely on?
#
# An alarm is easier to trust if it rests on a signal that makes sense. So during a fault we replace
# one signal by healthy readings, and see how far the fault's probability falls. We use SKAB's pump
# rig, whose signals and faults have names.

# %%
(skab_record,) = obtain([FaultByFault("skab")])
drops = pd.DataFrame(skab_record.result["signals"])  # signals by faults
important_signals = {fault: drop[drop >= 0.05].nlargest(2).index for fault, drop in drops.items()}

# %% tags=["hide-input"]
table = pd.DataFrame(skab_record.result["alarms"]).rename(columns=HEADINGS)
table.index = pd.Index([skab_record.result["classes"][code] for code in table.fault], name="Fault")
table["Median delay (s)"] = table.median_delay.astype(float).round().astype("Int64")
table["False alarms"] = table.false_alarms
table["Relies on"] = [", ".join(important_signals.get(fault, [])) or None for fault in table.index]
page.glue(pump_hours=skab_record.result["rows"] / 3600)
page.table(
    "alarms-signals",
    table[["Episodes", "Caught", "Median delay (s)", "False alarms", "Relies on"]],
    "SKAB's faults on held-out runs; one seed. A signal is named if the probability falls by 0.05 "
    "or more without it. A fault with one episode is never in training when it is tested.",
    data=skab_record,
    main="Caught",
)

# %% jupyter={"source_hidden": true}
show_text("""
These false alarms come in {{pump_hours:.0f}} hours of readings, one a second. In service
you would wait for several faulty rows before calling anyone.
""")

# %% [markdown]
# ## Precision against recall

# %% jupyter={"source_hidden": true}
show_text("""
A model gives each fault a probability, and an alarm needs a threshold on it. A low threshold
finds more of the fault's rows (higher {term}`recall`), but more of its alarms are wrong (lower
{term}`precision`).
""")

# %%
# For each class, histograms of its probability. Class 0 stands for any fault.
histograms = {name: np.array(result["histograms"]) for name, result in results.items()}


def compute_curve(name: str, code: int) -> pd.DataFrame:
    true_positives, false_positives, false_negatives = count_threshold_outcomes(
        histograms[name][code]
    )
    points = {
        "recall": true_positives / (true_positives + false_negatives),
        "precision": true_positives / np.maximum(true_positives + false_positives, 1),
    }
    return pd.DataFrame(points)[true_positives + false_positives >= 10]


# %% tags=["hide-input"]
observed_classes = np.flatnonzero(histograms[DEFAULT_NAME][:, 1].sum(axis=1))
figure, panels = charts.create_panels(len(observed_classes), 2.6, across=3, sharey=True)
for axes, code in zip(panels, observed_classes, strict=True):
    for name, line_colour in COLOURS.items():
        axes.plot(
            "recall", "precision", data=compute_curve(name, code), color=line_colour, label=name
        )
    rows, positive_count, _ = histograms[DEFAULT_NAME][code].sum(axis=1)
    axes.axhline(positive_count / rows, color=GREY, linestyle=":", label="Guessing")
    title = PLANT_CLASSES[code].capitalize() if code else "Any fault"
    axes.set(title=title, xlabel="Recall", xlim=(0, 1), ylim=(0, 1.02))
for axes in panels[::3]:
    axes.set_ylabel("Precision")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    "alarms-curves",
    figure,
    "Each curve shows all thresholds. Up and to the right is better.",
    alt="Precision-recall curves of two models, in one panel for each fault.",
    data=runs,
)

# %% [markdown]
# ## Can the probabilities be believed?

# %% jupyter={"source_hidden": true}
show_text("""
A model is *calibrated* if, of the rows to which it gives 30%, about 30% are faulty. For the
chance of any fault, `FaultClassifier()` is off by {{default_error:.1f}} percentage
points on average, and the baseline by {{baseline_error:.1f}}.
""")

# %%
edges = np.array([0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.97])
bins = {name: compute_calibration_curve(counts[0], edges) for name, counts in histograms.items()}
errors = {
    name: np.average(abs(b.observed - b.predicted), weights=b.rows) for name, b in bins.items()
}

# %% tags=["hide-input"]
page.glue(default_error=100 * errors[DEFAULT_NAME], baseline_error=100 * errors["Baseline"])
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.6), sharey=True)
class_groups = {"Any fault": [0], "The rare faults, 1 to 5": [1, 2, 3, 4, 5]}
for axes, (title, codes) in zip(panels, class_groups.items(), strict=True):
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="Calibrated")
    for name, line_colour in COLOURS.items():
        points = compute_calibration_curve(histograms[name][codes].sum(axis=0), edges).query(
            "rows >= 30"
        )
        axes.plot(
            points.predicted, points.observed, "o-", color=line_colour, markersize=4, label=name
        )
    axes.set(title=title, xlabel="Predicted probability")
panels[0].set_ylabel("Observed frequency")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    "alarms-calibration",
    figure,
    "Calibration on held-out weeks. Below the diagonal a model expects more faults than occur, and "
    "above it fewer. Each point holds at least 30 rows.",
    alt="Observed frequency against predicted probability, for any fault and for the rare faults.",
    data=runs,
)

# %% [markdown]
# Class weights and under-sampling spoil calibration, since they tell a model that rare faults are
# common. `FaultClassifier()` under-samples too, but corrects for it: if it kept one in four of a
# class's rows, it multiplies that class's probability by four, and rescales all to add up to 1.
#
# ## The threshold for a given cost
#
# Say that missing a faulty row costs $c$ times as much as a false alarm, and that the probability
# of a fault is $p$. Staying quiet then costs $c\,p$ on average, and raising the alarm costs
# $1 - p$. So raise it when $p > 1 / (1 + c)$. This needs no tuning, if $p$ is calibrated.

# %%
_, false_positives, false_negatives = count_threshold_outcomes(histograms[DEFAULT_NAME][0])
day_count = results[DEFAULT_NAME]["steps"] / DAY
# A row for each cost of a miss, and a column for each threshold 1 / (1 + cost).
daily_costs = (false_positives + COSTS[:, None] * false_negatives) / day_count
half_index = np.argmin(abs(THRESHOLDS - 0.5))
costs = pd.DataFrame(
    {
        "1 / (1 + c)": daily_costs.diagonal(),
        "0.5": daily_costs[:, half_index],
        "Best in hindsight": daily_costs.min(axis=1),
    },
    index=COSTS,
)

# %% tags=["hide-input"]
if not COSTS.min() <= miss_cost <= COSTS.max():
    raise ValueError(f"miss_cost must be from 0.001 to 1024; got {miss_cost!r}.")
selected_costs = costs.iloc[np.abs(np.log(COSTS / miss_cost)).argmin()]
page.glue(cost=selected_costs.name, threshold=1 / (1 + selected_costs.name))
page.glue(
    rule_cost=selected_costs.iloc[0],
    half_cost=selected_costs.iloc[1],
    hindsight_cost=selected_costs.iloc[2],
)

figure, axes = plt.subplots()
line_styles = zip(
    costs.loc[64.1:0.24].items(), (GREEN, GREEN, BLACK), ("-", "--", ":"), strict=True
)
for (label, line), line_colour, dashes in line_styles:
    axes.loglog(line, dashes, color=line_colour, label=label)
axes.set_xticks([0.25, 1, 4, 16, 64], ["¼", "1", "4", "16", "64"])
axes.yaxis.set_major_formatter("{x:,.0f}")
axes.set(xlabel="Cost of a miss, c", ylabel="Cost a day (rows of false alarm)")
axes.legend(title="Threshold")
page.figure(
    "alarms-cost",
    figure,
    "What each way of setting the threshold costs. The gap between the rule and hindsight is the "
    "price of imperfect calibration.",
    alt="Daily cost against the cost of a miss, for three ways to set the alarm's threshold.",
    data=runs[0],
)

# %% jupyter={"source_hidden": true}
show_text("""
With $c$ = {{cost:.3g}}, the threshold is {{threshold:.2f}}, and a day costs as
much as {{rule_cost:.0f}} rows of false alarm. A threshold of one half costs
{{half_cost:.0f}}, and the best one in hindsight {{hindsight_cost:.0f}}.
""")
