# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Window length

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Does the length of the window matter? We tried {{lengths}} rows on
{{data_name}}. Under the authors' split, no method's weighted F1 moves by more than
{{our_range:.1f}} {term}`points <point>`. To choose a length, we compare macro-F1 on
{{held_out}}. {{answer}}

These commands try other lengths in a few minutes. The first works offline, on a simulated plant
with a fault whose only sign comes 64 rows before it, so the longer window should win. The second
downloads the paper's plant.

```sh
cpslib build --only window_length -p "window_lengths=[24,96]" -p plant=simulated -p effort=quick
cpslib build --only window_length -p "window_lengths=[20,32]" -p effort=quick
```
""")

# %% tags=["parameters"]
plant = 1  # type: int|str PHM 2015 plant number, or "simulated"
dataset = None  # type: str|None skab, hydraulic, tep or the path of your own data; replaces plant
label = None  # type: str|None Column of classes in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
methods = ["wLRCL", "wLRCL-D"]  # type: list[str] Methods to compare
window_lengths = [24, 48, 100]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.windows import compute_sample_span
from cpslib.formatting import join_words
from cpslib.study.style import WIDTH, colour
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.imbalance import grid, paper_tables, plans, wu
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters

page = ChapterPage("window_length", **read_parameters(globals()))

# %% [markdown]
# ## Which length wins

# %% jupyter={"source_hidden": true}
show_text("""
We run [`FaultRun.compute`](first_run.ipynb#one-experiment) for each method and length. A length
wins only if the [90% interval](first_run.ipynb#how-to-read-the-scores) of its lead over every
other length lies above zero. So two equally good lengths tie about nine times in ten. A model
that is no better than the dummy has not learned, and gives no answer.
{{comparison_note}}
""")

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
if plant == "simulated" and not dataset:  # trees on one window can also find the delayed fault
    compared = list(dict.fromkeys([*methods, "XGBoost"]))
    runs = config.with_one_seed().plan(["Always-normal"], "paper", "weeks")
else:
    compared = methods
    runs = config.plan_references("paper", "weeks")
runs += config.plan(compared, "paper", "weeks", every_length=True)
results = grid.run_grid(runs)
if config.is_first_fold_only:
    reference = grid.run_grid(config.plan([plans.REFERENCE_METHOD], "weeks"))
    aligned = grid.align_trainings(grid.select_rows(results, protocol="weeks"), reference)
    results = pd.concat([grid.select_rows(results, protocol="paper"), aligned])
trained = grid.select_rows(results, method=compared)
references = results.drop(trained.index)
held_out = grid.select_rows(trained, protocol="weeks")


def describe_outcome(runs: pd.DataFrame) -> str:
    """Say which length is best for one method."""
    if len(unlearned := grid.select_unlearned_runs(runs)):
        return f"no answer, as it did not learn at length {join_words(unlearned.window_length)}"
    if len(runs) == 1 or data.folds == 1:
        return "no answer, as a comparison needs several lengths and several folds"
    best_lengths = grid.find_best_lengths(runs)
    if len(best_lengths) == 1:
        return f"length {best_lengths[0]} wins"
    suffix = " for first" if len(best_lengths) < len(runs) else ""
    return f"lengths {join_words(best_lengths)} tie{suffix}"


outcomes = {name: describe_outcome(grid.select_rows(held_out, method=name)) for name in compared}
table = grid.make_f1_table(held_out, "method", "window_length")

# %% tags=["hide-input"]
lengths = sorted(window_lengths)
held_out_name = f"{data.held_out} of {data.name}"
page.glue(
    lengths=f"windows of {join_words(lengths)}",
    spans=join_words(compute_sample_span(length, step) for length in lengths),
    data_name=data.name,
    held_out=held_out_name,
    comparison_note=plans.describe_compared_folds(config),
    answer=" ".join(f"For {name}, {outcome}." for name, outcome in outcomes.items()),
)
for name, runs in grid.select_rows(references, protocol="weeks").groupby("method", sort=False):
    table.loc[name] = grid.format_f1(runs)
page.table(
    "window-length-winner",
    table[lengths].add_prefix("Length "),
    f"Macro-F1 on {held_out_name}. The length has no effect on "
    f"{join_words(references.method.unique(), 'or')}. {grid.format_footnote(held_out)}",
    data=grid.get_records(grid.select_rows(results, protocol="weeks")),
)
if data == plans.BOOK_CONFIG.data and not config.is_first_fold_only:
    book_runs = plans.BOOK_CONFIG.plan(
        plans.LENGTH_COMPARISON_METHODS, "paper", "weeks", every_length=True
    )
    book_results = grid.run_grid([run for run in book_runs if run.fold == 0])
    book_table = grid.make_f1_table(book_results, ["split", "method"], "window_length")
    page.table(
        "window-length-book",
        book_table.add_prefix("Length "),
        "For comparison, the macro-F1 that the book has recorded on this plant, with effort=full. "
        "Its held-out scores are for the first fold.",
        data=grid.get_records(book_results),
    )

figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 4), sharey=True)
for axes, protocol, weighted in zip(panels, ("paper", "weeks"), (True, False), strict=True):
    for index, name in enumerate(compared):
        runs = grid.select_rows(trained, protocol=protocol, method=name)
        estimates = [grid.estimate_f1(rows, weighted) for _, rows in runs.groupby("window_length")]
        score, low, high = np.transpose(estimates)
        positions = np.arange(len(lengths)) + 0.06 * (index - (len(compared) - 1) / 2)
        axes.vlines(positions, low, high, color=colour(name), linewidth=1)
        axes.plot(positions, score, "o-", color=colour(name), label=name)
        reported = wu.SCORES_BY_LENGTH.f1.reindex([(name, length) for length in lengths])
        if weighted and data == plans.BOOK_CONFIG.data and reported.notna().any():
            axes.plot(positions, reported, "x:", color=colour(name), label=f"{name} in the paper")
    for run in grid.select_rows(references, protocol=protocol).itertuples():
        score = run.weighted_f1 if weighted else run.macro_f1
        axes.axhline(score, color=colour(run.method), linestyle="--", label=run.method)
    axes.set_xticks(range(len(lengths)), lengths)
    axes.set(xlabel="Window length, rows", ylabel="Weighted F1" if weighted else "Macro-F1")
    axes.set(
        title=data.split_names[protocol],
        xlim=(-0.4, len(lengths) - 0.6),
        ylim=(0, 1.03),
    )
    axes.grid(axis="y")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
page.figure(
    "wu-fig-7",
    figure,
    "F1 by window length, with 90% intervals. The left panel has the paper's measure, and the "
    "right one this book's.",
    alt="Two panels of lines: F1 against window length, one line for each method.",
    data=grid.get_records(results),
)

# %% jupyter={"source_hidden": true}
show_text("""
The networks read 20 windows, and so look back {{spans}} rows. A longer window helps if a
fault shows only over a longer time, but it also gives the model more to memorise.
""")

# %% [markdown]
# ## Beside the paper's figures

# %% jupyter={"source_hidden": true}
show_text("""
In the paper, the length moves wLRCL's weighted F1 by {{reported_unsampled:.1f}}
points, and wLRCL-D's by only {{reported_sampled:.1f}}. It credits
under-sampling. But it reports one training for each length, which cannot tell a bad length from a
failed training.
""")

# %%
authors_split = grid.select_rows(trained, protocol="paper", method=methods)
table_4 = paper_tables.make_table_4(authors_split)

# %% tags=["hide-input"]
reported_ranges = 100 * wu.SCORES_BY_LENGTH.f1.groupby("method").agg(np.ptp)
mean_scores = authors_split.groupby(["method", "window_length"]).weighted_f1.mean()
page.glue(
    reported_unsampled=reported_ranges["wLRCL"],
    reported_sampled=reported_ranges["wLRCL-D"],
    our_range=100 * mean_scores.groupby("method").agg(np.ptp).max(),
)
page.table(
    "wu-table-4",
    table_4,
    "Weighted scores in percent under the authors' split, by window length. The paper's are for "
    f"plant 1. {grid.format_footnote(authors_split)}",
    data=grid.get_records(authors_split),
)
