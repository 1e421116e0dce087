# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A first run: one model, two splits

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
How well does wLRCL-D, the neural network of {cite:t}`wu2018`, name a machine's faults? It depends
on the **split**: which data is kept for the test. The paper reports a score ({term}`weighted F1`)
of {{reported:.2f}} out of 1. On {{data_name}}, {{method}} gets
{{paper_weighted:.2f}} with the split in the authors' code, and
{{weeks_weighted:.2f}} on {{held_out}}.

A **plant** is a building's air conditioning, read every 15 minutes. From the last few hours, the
model says whether the plant is normal or has one of six faults. The data is from a 2015 contest
of the Prognostics and Health Management (PHM) Society. The paper uses plant 1.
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
import matplotlib.pyplot as plt
import pandas as pd

from cpslib.study.style import PROTOCOL_COLOURS
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.imbalance import charts, grid, plans, wu
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters

page = ChapterPage("first_run", **read_parameters(globals()))

# %% [markdown]
# ## Two ways to test

# %% jupyter={"source_hidden": true}
show_text("""
The model reads **windows** of consecutive rows, and each window has a **label**: the class of its
last row. A **sample** is 20 consecutive windows. The network is trained on all 20 labels of a
sample, and tested on the last one.

The **authors' split** shuffles the faulty samples, and tests on a fifth of them. But neighbouring
samples share 19 windows, so the label that a test sample asks for is also among the 20 labels of
a training sample. This is a **leak**: the network is trained on the answers to its test. Here it
is trained on {{paper_leak:.0%}} of the test faults' labels. The slip is easy to make,
and we can measure it only because the authors published their code.
""")

# %% tags=["hide-input"]
page.figure(
    "leak",
    charts.plot_sample_overlap(),
    "Each row is a sample, and each square a window's label. When samples are shuffled, training "
    "includes the label that the test asks for. Holding out a whole period prevents that.",
    alt="Two staircases of overlapping rows of squares. In the first, the tested label also lies "
    "in training rows. In the second, a gap separates the training rows from the test rows.",
    data="none, a diagram",
)

# %% [markdown]
# **Held-out weeks** has no leak. It tests on every fourth week, and trains on the others. Four such
# turns, called **folds**, test every week once.
#
# ## One experiment
#
# Every score of the paper's methods in these chapters comes from this function, `FaultRun.compute`.

# %%
page.show_source(FaultRun.compute)

# %% jupyter={"source_hidden": true}
show_text("""
We run it for the network and for two references. The **baseline**, Rolling-XGBoost, gives each
signal's recent mean and spread to {term}`XGBoost`, a standard model made of decision trees. The
**dummy** always answers "normal". In the code, the two splits are named `paper` and `weeks`.
""")

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
runs = config.plan(methods, "paper", "weeks") + config.plan_references("paper", "weeks")
results = grid.run_grid(runs)  # loads the runs that have a record, and trains the rest

macro_table = grid.make_f1_table(results, "method", "split")
weighted_table = grid.make_f1_table(results, "method", "split", weighted=True)

# %% tags=["hide-input"]
method_runs = grid.select_rows(results, method=methods[0])
page.glue(data_name=data.name, held_out=data.held_out, method=methods[0], reported=wu.HEADLINE_F1)
class_scores = {}
colours = {}
for protocol, protocol_runs in method_runs.groupby("protocol"):
    page.glue(
        **{
            f"{protocol}_macro": protocol_runs.macro_f1.mean(),
            f"{protocol}_weighted": protocol_runs.weighted_f1.mean(),
            f"{protocol}_leak": protocol_runs.fault_leak.mean(),
        }
    )
    class_scores[data.split_names[protocol]] = grid.compute_class_scores(protocol_runs)
    colours[data.split_names[protocol]] = PROTOCOL_COLOURS[protocol]
page.table(
    "first-run-scores",
    pd.concat({"Macro-F1": macro_table, "Weighted F1": weighted_table}, names=["Measure"]),
    f"Windows of {window_lengths[0]} rows. {grid.format_footnote(results)}",
    data=grid.get_records(results),
    main=macro_table.columns[-1],
)

figure, axes = plt.subplots()
charts.plot_class_bars(axes, pd.DataFrame(class_scores), colours)
axes.set(xlabel="Class", ylabel="F1")
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    "first-run-classes",
    figure,
    f"F1 of {methods[0]} for each class. {charts.format_class_legend(results.class_names[0])}",
    alt="Pairs of bars, one pair for each class, comparing F1 under the two splits.",
    data=grid.get_records(method_runs),
)

# %% [markdown]
# ## How to read the scores

# %% jupyter={"source_hidden": true}
show_text("""
A class's **F1** is 1 when it is always found and never wrongly predicted. **Weighted F1**, the
paper's measure, averages the classes by their size, so it mostly shows the largest ones.
**Macro-F1**, this book's measure, counts a rare fault as much as a common one. It goes from
{{paper_macro:.2f}} under the authors' split to {{weeks_macro:.2f}} without the
leak.

The **interval** in brackets says how far a score could move by chance. Chance enters twice. Other
weeks could have been tested, so we draw the test weeks again at random, 2,000 times. And training
starts from random weights, which a **seed** sets, so we add to each draw an error as large as the
differences between our seeds or folds. The interval holds the middle 90% of the draws. For a
score from a single training, it covers only the choice of weeks.
""")
