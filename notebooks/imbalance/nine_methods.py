# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Nine methods under the authors' split

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Does wLRCL-D beat the paper's eight other methods? On {{data_name}}, under the authors'
split, the highest weighted F1 is that of {{best}}, with {{best_f1:.2f}}.
{{standing}} This split [leaks](first_run.ipynb#two-ways-to-test), so a network's score
largely measures how well it remembers labels.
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
import numpy as np

from cpslib.formatting import join_words
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.imbalance import charts, grid, paper_tables, plans, wu
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.own_methods import describe_inputs
from cpsstudy.parameters import read_parameters

page = ChapterPage("nine_methods", **read_parameters(globals()))

# %% [markdown]
# ## The methods
#
# | Method | Model | Remedy for rare classes |
# |---|---|---|
# | XGBoost | decision trees, on one window's readings | none |
# | Easy-SMT | four sets of such trees, which vote | under-sampling and SMOTE |
# | CNN-D | four convolutions | under-sampling |
# | DeepConvLSTM-D | four convolutions, then the inner LSTMs | under-sampling |
# | LRCL, wLRCL, LRCL-O, LRCL-D, wLRCL-D | LRCL | w: weights; -O: SMOTE; -D: under-sampling |
#
# We add the baseline, the dummy, and a second dummy, **Nearest-in-time**. It reads no sensor, and
# copies the label of the nearest training window. Every method goes through
# [`FaultRun.compute`](first_run.ipynb#one-experiment), and all networks make equally many updates.

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
compared = plans.add_own_methods(methods)
runs = plans.plan_table_3(config, compared)
references = config.plan_references("paper") + config.plan(["Nearest-in-time"], "paper")
results = grid.run_grid(runs + references)
table = paper_tables.make_table_3(results)

# %% tags=["hide-input"]
trained = grid.select_rows(results, method=compared)
scores = grid.bootstrap_f1_by(trained, "method", weighted=True).iloc[0].sort_values(ascending=False)
standing = ""
if "wLRCL-D" in methods:
    standing = (
        f"wLRCL-D is number {list(scores.index).index('wLRCL-D') + 1} of {len(scores)}, with "
        f"{scores['wLRCL-D']:.2f}. The paper has it first, with {wu.SCORES.f1['wLRCL-D']:.2f}."
    )
if "LRCL" in methods:
    standing += (
        f" LRCL, which has no remedy for rare classes, gets {scores['LRCL']:.2f} here and "
        f"{wu.SCORES.f1['LRCL']:.2f} in the paper."
    )
page.glue(data_name=data.name, best=scores.index[0], best_f1=scores.iloc[0], standing=standing)
book_note = ""
if data == plans.BOOK_CONFIG.data and runs != plans.plan_table_3(plans.BOOK_CONFIG, compared):
    book_results = grid.run_grid(plans.plan_table_3(plans.BOOK_CONFIG, list(wu.SCORES.index)))
    book_table = paper_tables.make_table_3(book_results).set_index("Method")
    table["F1, book"] = table.Method.map(book_table["F1, ours"])
    book_note = "The last column has the book's recorded runs, with its own lengths and effort. "
page.table(
    "wu-table-3",
    table,
    "Weighted scores in percent. Ours are means over windows of "
    f"{join_words(sorted(window_lengths))} rows, and the paper's over 24, 48 and 100 on plant 1. "
    f"{book_note}{describe_inputs(plans.add_own_methods(methods))} "
    f"{grid.format_footnote(results)}",
    data=grid.get_records(results),
)

# %% jupyter={"source_hidden": true}
show_text("""
{doc}`paper_tables` asks why the two sets of figures differ. The trees and the baseline learn one
label from each sample, so unlike the networks they are [not trained on the test
labels](split.ipynb#where-the-leak-is).
""")

# %% [markdown]
# ## Did the networks fit their training data?
#
# A network that is too small scores badly whatever its design. So we also score each one on the
# samples that it was trained on, where 1 is a perfect fit. The paper does not say whether CNN-D and
# DeepConvLSTM-D were trained on all 20 labels of a sample. Here they are, so that every network
# gets the same leak.

# %%
networks = trained.dropna(subset="training_f1")
training_fit = networks.pivot_table("training_f1", "method", "window_length", sort=False)

# %% tags=["hide-input"]
if len(networks):
    page.table(
        "nine-methods-fit",
        training_fit.add_prefix("Length ").rename_axis("Method"),
        "Macro-F1 of each network on its own training samples.",
        data=grid.get_records(networks),
    )

# %% [markdown]
# ## Which classes are confused

# %% tags=["hide-input"]
first_runs = grid.select_rows(trained, window_length=window_lengths[0], seed=seeds[0])
first_runs = first_runs.set_index("method")
class_names = results.class_names[0]
shown = [name for name in ("wLRCL-D", "LRCL-D", "DeepConvLSTM-D", "CNN-D") if name in methods]
shown = shown or methods[:4]
figure, panels = charts.create_panels(len(shown), height=3.1)
for axes, name in zip(panels, shown, strict=True):
    charts.plot_confusion_matrix(axes, first_runs.counts[name], name)
page.figure(
    "wu-fig-5",
    figure,
    f"Test samples by true and predicted class, for one seed and windows of {window_lengths[0]} "
    f"rows. The shade is the share of the row. {charts.format_class_legend(class_names)} The paper "
    "finds wLRCL-D best on every fault.",
    alt="Confusion matrices with counts, one for each method.",
    data=grid.get_records(first_runs.loc[shown]),
)

# %% [markdown]
# ## What the networks have learned

# %% jupyter={"source_hidden": true}
show_text("""
A network turns each sample into a vector. The method t-SNE {cite:p}`maaten2008` draws these in a
plane, so that samples which look alike to the network lie together. Separate clusters prove
little: a network that has memorised the test labels also produces them.
""")

# %% tags=["hide-input"]
records = {name: run.records[0] for name, run in first_runs.iterrows()}
records = {name: record for name, record in records.items() if "embedding" in record.result}
if records:
    figure, panels = charts.create_panels(len(records), height=2.3, across=3)
    for axes, (name, record) in zip(panels, records.items(), strict=True):
        points = np.array(record.result["embedding"])
        for code in np.unique(points[:, 0]).astype(int):
            style = {"color": charts.get_class_colour(code), "marker": "o^sDP*v"[code % 7], "s": 9}
            axes.scatter(*points[points[:, 0] == code, 1:].T, label=class_names[code], **style)
        axes.set(title=name, xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    legend_entries = panels[0].get_legend_handles_labels()
    figure.legend(*legend_entries, loc="outside lower center", ncols=5, markerscale=2)
    page.figure(
        "wu-fig-6",
        figure,
        "The LRCL variants' vectors for up to 60 test samples of each class. The paper finds "
        "wLRCL-D's classes the most distinct.",
        alt="Scatter plots of test samples, coloured by class, one for each LRCL variant.",
        data=list(records.values()),
    )
