# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Explore the scores
#
# Which faults does a method confuse? Start with wLRCL-D under the authors' split, then choose "Held
# out", and watch the rare faults.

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
import matplotlib.pyplot as plt

from cpslib.study.charts import shaded_table
from cpslib.study.style import WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.imbalance import charts, explorer, grid, plans
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters

page = ChapterPage("explore", **read_parameters(globals()))

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
results = explorer.collect_explorer_results(config, methods)
choices = results.groupby(explorer.MENU_COLUMNS, sort=False)

# %% tags=["hide-input"]
method = methods[-1]
size = plans.SIZE_NAMES[effort]
shown = grid.select_rows(results, data=data.title, protocol=["paper", "weeks"], size=size)
macro_f1 = shown.pivot_table("macro_f1", "method", ["split", "window_length"], sort=False)
macro_f1 = macro_f1.sort_index(axis=1)
macro_f1.columns = [f"{split.removesuffix(' split')}\n{length}" for split, length in macro_f1]
figure, panels = plt.subplot_mosaic(
    [["all", "all"], ["paper", "weeks"]], figsize=(WIDTH, 0.3 * len(macro_f1) + 4)
)
shaded_table(panels["all"], macro_f1, macro_f1.to_numpy(), ".2f")
panels["all"].set(title="Macro-F1", xlabel="Split and window length")
for protocol in ("paper", "weeks"):
    runs = grid.select_rows(
        shown, method=method, window_length=window_lengths[0], protocol=protocol
    )
    title = f"{method}, {runs.split.iloc[0]}"
    charts.plot_confusion_matrix(panels[protocol], runs.counts.sum(), title)
page.show_explorer(
    "explore-scores",
    {
        "classes": results.groupby("data").class_names.first().to_dict(),
        "first": [data.title, method, str(window_lengths[0]), data.split_names["paper"], size],
        "runs": [explorer.summarize_runs(choice, runs) for choice, runs in choices],
    },
    figure,
    "Scores are means over the seeds, and counts are sums. A held-out score from one training "
    "covers only the first fold. Brackets hold 90% intervals.",
    alt="Shaded macro-F1 by method, split and window length, above two confusion matrices.",
    data=grid.get_records(results),
)

# %% [markdown]
# In the matrix, a row is a true class and a column is the predicted class, as counted by
# [`FaultRun.compute`](first_run.ipynb#one-experiment). A perfect method has a blue diagonal and
# nothing else. A blue first column means that faults pass for normal. "Forward in time" [scores
# fewer classes](split.ipynb#four-ways-to-cut-a-record) than the other splits, and "Size" is the
# [network's size](data_and_method.ipynb#the-network).
#
# To compute a choice that is marked "not run":
#
# ```sh
# cpslib build --only split -p "methods=[LRCL-D]" -p "window_lengths=[48]" -p dataset=skab
# ```
