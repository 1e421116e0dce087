# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # With the authors' full budget

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
The other chapters train smaller networks. Would the authors' own, trained for as long as they
trained it, change the picture? On {{data_name}}, {{method}} at their size has a
weighted F1 of {{random_f1:.2f}} under a random split and {{paper_f1:.2f}} under
the authors' split. On {{held_out}} it has {{weeks_f1:.2f}}, and the compact
network has {{compact_f1:.2f}}.
""")

# %% tags=["parameters"]
plant = 1  # type: int|str PHM 2015 plant number, or "simulated"
dataset = None  # type: str|None skab, hydraulic, tep or the path of your own data; replaces plant
label = None  # type: str|None Column of classes in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
methods = ["wLRCL-D"]  # type: list[str] Methods to compare
window_lengths = [24]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from cpslib.study.style import PROTOCOL_COLOURS
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.imbalance import grid, plans
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters

page = ChapterPage("full_recipe", **read_parameters(globals()))

# %% [markdown]
# ## The scores

# %% jupyter={"source_hidden": true}
show_text("""
At the authors' size, [`FaultRun.compute`](first_run.ipynb#one-experiment) takes their layers
and training settings, and trains for up to 200 *epochs*, or passes through the data. We ran it on
{{machine}}. Without a GPU each run takes hours, so this page follows your other
parameters only if you add `-p effort=paper`.
""")

# %%
config = plans.GridConfig(
    FaultData(plant, dataset, label, group), window_lengths, step, effort, seeds
)
if effort != "paper":  # show the book's own runs
    config = plans.AUTHORS_BUDGET_CONFIG
    methods = ["wLRCL-D"]
compact_config = replace(config, effort="standard").with_one_seed()
results = grid.run_grid(
    plans.plan_authors_budget(config, methods)
    + compact_config.plan(methods, "random", "paper", "weeks")
)
results["size"] = results.effort.map(plans.SIZE_NAMES)

# %% tags=["hide-input"]
method_runs = grid.select_rows(results, method=methods[0])
full_size = grid.select_rows(method_runs, effort="paper").set_index("protocol")
page.glue(
    data_name=config.data.name,
    held_out=config.data.held_out,
    method=methods[0],
    compact_f1=grid.select_rows(
        method_runs, effort="standard", protocol="weeks"
    ).weighted_f1.mean(),
    machine=grid.get_records(full_size)[0].machine,
    **full_size.weighted_f1.add_suffix("_f1"),
)
for name, measure in [("scores", "Weighted F1"), ("macro", "Macro-F1")]:
    table = grid.make_f1_table(results, ["method", "size"], "split", weighted=name == "scores")
    page.table(
        f"full-recipe-{name}",
        table,
        f"{measure} at both sizes, for one seed. {grid.format_footnote(results)}",
        data=grid.get_records(results),
        main=table.columns[-1],
    )

# %% [markdown]
# ## What the extra training learns
#
# Training stops when the validation score no longer rises. Under the two leaky splits, the
# validation labels are trained on too. That score then rises for as long as the network can
# memorise more, and nothing warns that it has stopped learning anything general.

# %% tags=["hide-input"]
figure, axes = plt.subplots()
for protocol, run in full_size.iterrows():
    for index, record in enumerate(run.records):
        passes, scores = np.reshape(record.result.get("history", []), (-1, 2)).T
        style = {"color": PROTOCOL_COLOURS[protocol], "linewidth": 1.2}
        axes.plot(passes / 20, scores, label=None if index else run.split, **style)
axes.set(xlabel="Epochs", ylabel="Validation macro-F1", ylim=(0, 1.02))
axes.legend(loc="lower right")
page.figure(
    "full-recipe-curves",
    figure,
    f"The validation score of {methods[0]} while it trains. Each held-out fold has its own line.",
    alt="Curves of validation score against epochs for the three splits.",
    data=grid.get_records(full_size),
)
