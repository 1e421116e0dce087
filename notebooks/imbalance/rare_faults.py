# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The rarest faults

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Do class weights help most where samples are fewest, as the paper says? Adding them to LRCL-D
makes it wLRCL-D. We compare the two by **recall**, the share of a class's samples that are found.
With windows of {{length}} rows, under the authors' split of {{data_name}}, the weights change it
{{answer}}. On {{held_out}}, they change it {{held_out_answer}}.
""")

# %% tags=["parameters"]
plant = 1  # type: int|str PHM 2015 plant number, or "simulated"
dataset = None  # type: str|None skab, hydraulic, tep or the path of your own data; replaces plant
label = None  # type: str|None Column of classes in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
methods = [
    "XGBoost",
    "Easy-SMT",
    "CNN-D",
    "DeepConvLSTM-D",
    "LRCL",
    "wLRCL",
    "LRCL-O",
    "LRCL-D",
    "wLRCL-D",
]  # type: list[str] Methods to compare
window_lengths = [24, 48, 100]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.scores import per_class
from cpslib.study.style import PALETTE, colour
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.estimates import Estimate
from cpsstudy.imbalance import charts, grid, plans
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters

page = ChapterPage("rare_faults", **read_parameters(globals()))

# %% [markdown]
# ## Recall, with and without weights
#
# The results come from [`FaultRun.compute`](first_run.ipynb#one-experiment). Each rare fault has
# its own rows, because an average could hide a fault that is never found.

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
pair = ["LRCL-D", "wLRCL-D"]
pair_results = grid.run_grid(config.plan(pair, "paper", "weeks"))
rarest = grid.find_rarest_faults(grid.select_rows(pair_results, protocol="paper"))
class_names = pair_results.class_names[0]

rows = []
for split_name, split_runs in pair_results.groupby("split", sort=False):
    reference = grid.select_rows(split_runs, method=plans.REFERENCE_METHOD)
    split_runs = grid.align_trainings(split_runs, reference)
    for code in rarest:
        row = {"Split": split_name, "Fault": class_names[code]}
        row["Test samples"] = split_runs.counts.iloc[0][code].sum()
        for name, runs in split_runs.groupby("method"):
            recall = grid.bootstrap_score(runs, partial(per_class, metric="recall"))[:, code]
            row[name] = Estimate.from_samples(recall)
        rows.append(row)

# %% tags=["hide-input"]
changes = [
    f"from {row['LRCL-D'].value:.2f} to {row['wLRCL-D'].value:.2f} for {row['Fault']}"
    if row["LRCL-D"].value or row["wLRCL-D"].value
    else f"not at all for {row['Fault']}, which neither finds"
    for row in rows
]
answer = ", and ".join(changes[: len(rarest)])
held_out_answer = ", and ".join(changes[len(rarest) :])
page.glue(
    answer=answer, held_out_answer=held_out_answer, data_name=data.name, held_out=data.held_out
)
page.glue(length=window_lengths[0])
page.table(
    "rare-faults-gains",
    pd.DataFrame([row | {name: f"{row[name]:.2f}" for name in pair} for row in rows]),
    f"Recall on the rarest faults, with windows of {window_lengths[0]} rows. Always answering "
    "normal has a recall of 0. Brackets hold 90% intervals. "
    f"{plans.describe_compared_folds(config)}",
    data=grid.get_records(pair_results),
    main="wLRCL-D",
)

# %%
results = grid.run_grid(plans.plan_table_3(config, list(dict.fromkeys([*methods, *pair]))))

# %% tags=["hide-input"]
pair_by_length = grid.select_rows(results, method=pair)
figure, panels = charts.create_panels(len(window_lengths), height=2.6, sharey=True)
for axes, (length, runs) in zip(panels, pair_by_length.groupby("window_length"), strict=True):
    recalls = runs.groupby("method").apply(grid.compute_class_scores, metric="recall")
    charts.plot_class_bars(axes, recalls.T, {name: colour(name) for name in pair})
    axes.set(title=f"Length {length}", xlabel="Class")
plt.setp(panels[::2], ylabel="Recall")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "wu-fig-8",
    figure,
    f"Recall for each class under the authors' split. {charts.format_class_legend(class_names)} "
    "The paper finds wLRCL-D ahead on its faults 1 to 5, and most of all on 4 and 5.",
    alt="Bar charts of recall by class for two methods, one for each window length.",
    data=grid.get_records(pair_by_length),
)

# %% [markdown]
# ## F1 on the two rarest faults
#
# A model that is penalised more for missing a fault predicts it more often, rightly or not. Recall
# ignores the wrong predictions, but F1 counts them.

# %% tags=["hide-input"]
colours = dict(zip(sorted(window_lengths), np.resize(PALETTE, len(window_lengths)), strict=True))
height = 0.4 * results.method.nunique() + 1.4
figure, panels = charts.create_panels(len(rarest), height, sharey=True)
for axes, code in zip(panels, rarest, strict=True):
    charts.plot_f1_intervals(axes, results, "window_length", colours, classes=[code])
    sample_count = results.counts[0][code].sum()
    axes.set(title=f"{class_names[code].capitalize()}: {sample_count} test samples", xlabel="F1")
legend_entries = panels[0].get_legend_handles_labels()
figure.legend(*legend_entries, title="Window length", loc="outside upper center", ncols=4)
page.figure(
    "wu-fig-9",
    figure,
    "F1 on each of the rarest faults under the authors' split, with 90% intervals. The paper finds "
    "the sampled and weighted LRCLs ahead of XGBoost and the CNN.",
    alt="Dots with intervals for each method and window length, one panel for each rare fault.",
    data=grid.get_records(results),
)
