# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What the split is worth

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
How much of a score comes from the split? On {{data_name}}, {{method}} has a
macro-F1 of {{paper_f1:.2f}} under the authors' split. If we keep that split, and only
stop training on the test labels, it has {{control_f1:.2f}}. On {{held_out}} it
has {{weeks_f1:.2f}}.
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
window_lengths = [24]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
from dataclasses import replace

import pandas as pd

from cpslib.faults import splits
from cpslib.formatting import join_words
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.plant_facts import SplitMap
from cpsstudy.imbalance import charts, explorer, grid, plans
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.own_methods import describe_inputs
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("split", **read_parameters(globals()))

# %% [markdown]
# ## Four ways to cut a record
#
# A split divides the samples into three parts. A model learns from the **training** part, the
# **validation** part says which stage of training to keep, and the **test** part gives the score.
#
# The authors' split (`paper`)
# : What their released code does. It tests on the last tenth of the normal samples and a random
#   fifth of the faulty ones, and validates on some of those.
#
# A random split (`random`)
# : What the paper's text describes. One sample in ten is tested.
#
# Held-out weeks (`weeks`)
# : Every fourth week is tested, and training keeps at least a day away from it. If the data is in
#   separate recordings, whole ones are held out. Use this on your own data.
#
# Forward in time (`forward`)
# : Train on the first 60% of the time, and test on the rest. Here a class is scored only if it has
#   20 samples on each side.
#
# [`FaultRun.compute`](first_run.ipynb#one-experiment) calls these functions.

# %%
page.show_source(splits.make_authors_split, splits.make_random_split, splits.make_held_out_split)

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)

# %% tags=["hide-input"]
(split_map,) = obtain([SplitMap(plant, dataset, label, group, effort, step)])
page.figure(
    "split-rows",
    charts.plot_splits(split_map.result, data.split_names),
    f"The splits, with one fold of {data.held_out}. Under the first two, test samples lie right "
    "beside training samples. The last strip has each row's class, with normal in grey.",
    alt="Strips along time for each split, coloured by training, validation and test.",
    data=split_map,
)

# %% [markdown]
# ## Where the leak is
#
# The authors' split could help a network in two ways. It trains on the test samples' **labels**, as
# part of neighbouring samples. And it trains on nearly the same **readings** as it tests on. A
# control separates the two: it keeps the split and the readings, and removes from training every
# label but those at which a training sample ends. If the readings were what matters, the score
# would stay as it was.

# %%
method = methods[-1]
results = grid.run_grid(config.plan([method], "paper", "weeks"))
control = grid.run_grid(config.with_one_seed().plan([method], "paper", train_labels_only=True))
method_runs = pd.concat([results, control.assign(split="Authors' split, without test labels")])
table = pd.DataFrame(
    {
        "Split": name,
        "Macro-F1": grid.format_f1(runs),
        "Weighted F1": grid.format_f1(runs, weighted=True),
        "Leak": explorer.describe_leak(runs),
    }
    for name, runs in method_runs.groupby("split")
)

# %% tags=["hide-input"]
method_scores = results.groupby("protocol").macro_f1.mean()
page.glue(data_name=data.name, method=method, held_out=data.held_out)
page.glue(**method_scores.add_suffix("_f1"), control_f1=control.macro_f1.mean())
page.glue(control_recall=grid.compute_class_scores(control, "recall")[0])
page.table(
    "split-protocols",
    table,
    f"{method} with and without the test labels. {grid.format_footnote(method_runs)}",
    data=grid.get_records(method_runs),
)

# %% jupyter={"source_hidden": true}
show_text("""
Without the test labels, the model recognises {{control_recall:.0%}} of the normal test
samples. The authors' split tests on the *last* normal samples, so the only labels that remain in
that period are faults. That handicap is absent from {{held_out}}, which are the better
guide to real use.
""")

# %% [markdown]
# ## Every method under each split

# %% jupyter={"source_hidden": true}
show_text("""
The paper's text describes a random split, which leaks too. Under it, {{method}} has a
weighted F1 of {{random_weighted_f1:.2f}}. The authors' code starts a window every 2 rows, but their
text says 12, so we also try that step.

{{comparison_note}}
""")

# %%
comparison = grid.run_grid(plans.plan_split_comparison(config, methods))
held_out = grid.select_rows(comparison, protocol="weeks")
reference = grid.select_rows(held_out, method=plans.REFERENCE_METHOD)
aligned = grid.align_trainings(held_out, reference)
longer_step_config = replace(config, step=12).with_one_seed()
longer_step = grid.run_grid(longer_step_config.plan([method, "Nearest-in-time"], "random"))
comparison = pd.concat(
    [aligned, comparison.drop(held_out.index), longer_step.assign(split="Random, step 12")]
)
method_table = grid.make_f1_table(comparison, "method", "split")

# %% tags=["hide-input"]
random_runs = grid.select_rows(comparison, method=method, split=data.split_names["random"])
page.glue(random_weighted_f1=random_runs.weighted_f1.mean())
page.glue(comparison_note=plans.describe_compared_folds(config))
forward_note = "".join(
    f"Forward in time, only {join_words(run.class_names[code] for code in run.classes)} can be "
    "scored, so that column does not compare with the others. "
    for run in grid.select_rows(comparison, protocol="forward", method=method).itertuples()
)
page.table(
    "split-methods",
    method_table,
    f"Macro-F1 of every method, with windows of {window_lengths[0]} rows. A dash means not run. "
    f"{forward_note}"
    f"{describe_inputs(plans.add_own_methods(methods))} "
    f"{grid.format_footnote(comparison)}",
    data=grid.get_records(comparison),
    main=data.split_names["weeks"],
)
