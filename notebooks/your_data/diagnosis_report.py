# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% tags=["parameters"]
file = ""  # type: str The labelled table, or a directory of them; by default, the simulated pump
label = "fault"  # type: str|None The column of classes
group = None  # type: str|None The column that names machines or runs
results = None  # type: object `cpslib diagnose --report` passes its results

# %%
from html import escape
from itertools import cycle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, display

from cpscli.diagnosis.command import compute_results
from cpscli.diagnosis.evaluation import MIN_EPISODES, Diagnosis
from cpscli.diagnosis.labelled_data import LabelledData
from cpscli.diagnosis.reliability import (
    VERDICT_RULES,
    describe_fault,
    describe_unknown_fractions,
    format_rate,
)
from cpscli.io.example import provide_file_or_example
from cpscli.io.messages import MessageLog
from cpscli.io.report_page import ReportPage, set_time_axis, truncate_name
from cpslib import FaultClassifier
from cpslib.datasets.table.cells import ReaderOptions, format_count, format_names
from cpslib.faults.blocks import find_episodes
from cpslib.faults.scores import average, per_class
from cpslib.study.charts import shaded_table
from cpslib.study.style import BLACK, GREY, PALETTE, PROTOCOL_COLOURS, WIDTH

if results is None:
    with provide_file_or_example(file) as path, MessageLog() as log:
        data = LabelledData.read(path, ReaderOptions(label=label, group=group))
    diagnosis = Diagnosis.prepare(data, FaultClassifier(progress=False))
    messages = [*log.messages, *diagnosis.describe_folds()]
    results = compute_results(diagnosis, messages, include_random_split=True)
diagnosis = results.diagnosis
faults = results.faults
data = diagnosis.data
folds = diagnosis.folds
table = data.table
classes = data.classes
confusions = {method: diagnosis.get_confusion(method) for method in diagnosis.methods}
class_summary = diagnosis.summarize_classes()
ranked_methods = diagnosis.rank_methods()
best = ranked_methods[0]
scores = diagnosis.compute_scores().set_index("method")
scores["random_split"] = [average(diagnosis.random_split_confusions[name]) for name in scores.index]
units = "blocks of time" if folds.gap else f"{data.group_noun}s"
names = [truncate_name(name, 22) for name in classes]
source = Path(file).name or "a simulated pump"
page = ReportPage()

# %%
page.show_text(f"Fault diagnosis in {source}", "h1")
page.show_text(
    f"What the best method, {best}, made of each fault, on {units} that it had not seen:"
)
for name, fault in faults.iterrows():
    verdict, reasons = map(escape, describe_fault(name, fault))
    css_class = fault.verdict.split()[0]
    display(HTML(f'<p class="verdict {css_class}"><strong>{verdict}</strong> {reasons}</p>'))
if results.leak_check:
    page.show_text(results.leak_check.describe())
leak_messages = [message for message in results.messages if "label away" in message]
page.show_text(" ".join([describe_unknown_fractions(diagnosis), *leak_messages]))

has_times = faults.false_alarms_per_day.notna().any()
page.table(
    "faults",
    pd.DataFrame(
        {
            "Verdict": faults.verdict,
            "Episodes caught": faults.caught.astype(str) + " of " + faults.episodes.astype(str),
            "Median delay": faults.median_delay.map(data.format_delay, na_action="ignore"),
            "False alarms a day" if has_times else "False alarms": (
                faults.false_alarms_per_day.map(format_rate) if has_times else faults.false_alarms
            ),
            "Signals": faults.signals.map(lambda signals: ", ".join(signals) or None),
        }
    ).rename_axis("Fault"),
    "An episode is an unbroken stretch of one fault. It is caught if any of its rows is named "
    "rightly, and the delay runs from its start to that row. A false alarm is a stretch that is "
    f"given the fault's name, though the fault is not there. {VERDICT_RULES}",
    data=source,
)

# %% [markdown]
# ## The methods compared

# %%
page.show_text(
    f"{diagnosis.describe_comparison()} A random split of the rows would have claimed "
    f"{scores.random_split[best]:.2f}."
)
if not class_summary.is_sufficient.all():
    sufficient = np.flatnonzero(class_summary.is_sufficient)
    conclusion = "No class has enough, so these scores say little about any method."
    if len(sufficient):
        conclusion = (
            f"Over the others, {best} scores {average(confusions[best], classes=sufficient):.2f}."
        )
    insufficient_names = format_names(list(class_summary.index[~class_summary.is_sufficient]))
    page.show_text(
        f"Too few separate episodes to be judged: {insufficient_names}. "
        f"A class needs {MIN_EPISODES}, and some to train on while others are tested. With "
        f"fewer, its score is largely luck, and may raise macro-F1 or lower it. {conclusion}"
    )

figure, axes = plt.subplots(figsize=(WIDTH, 1.3 + 0.45 * len(scores)))
positions = np.arange(len(scores))
held_out_colour = PROTOCOL_COLOURS["weeks"]
axes.hlines(positions - 0.1, scores.macro_f1_low, scores.macro_f1_high, color=held_out_colour)
axes.plot(scores.macro_f1, positions - 0.1, "o", color=held_out_colour, label=f"held-out {units}")
axes.plot(
    scores.random_split,
    positions + 0.1,
    "s",
    color=PROTOCOL_COLOURS["random"],
    label="random split",
)
axes.set_yticks(positions, scores.index)
axes.set(xlim=(-0.02, 1.02), ylim=(len(scores) - 0.5, -0.5), xlabel="Macro-F1")
axes.grid(axis="x")
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    "scores",
    figure,
    "Macro-F1 is the mean of the classes' F1, and 1 is perfect. Held-out rows were kept out of "
    f"training. Lines are 90% intervals from resampling whole {units}. The last two methods are "
    "dummies, which read no sensor.",
    alt="For each method, its held-out score with an interval, and its score under a random split.",
    data=source,
)
titles = ["Macro-F1", "Low", "High", "Weighted F1", "Accuracy", "Macro-F1, random split"]
page.table(
    "score-table",
    scores.set_axis(titles, axis=1).rename_axis("Method"),
    "The same in numbers. Low and High are the interval's ends. Weighted F1 counts each class by "
    "its size. Always-normal never names a fault, and shows how little accuracy can mean.",
    data=source,
)

# %% [markdown]
# ## What a random split would have claimed

# %%
page.show_text(
    "A random split trains on the neighbours of each test row, and neighbours share their label "
    "and most of their readings. Nearest-in-time just copies the label of the nearest training "
    f"row. It scores {scores.random_split['Nearest-in-time']:.2f} under a random split, and "
    f"{scores.macro_f1['Nearest-in-time']:.2f} on held-out {units}. Trust the held-out scores."
)

# %% [markdown]
# ## The classes

# %%
page.table(
    "balance",
    class_summary.assign(
        rows=class_summary.rows.map("{:,}".format),
        fraction=class_summary.fraction.map("{:.1%}".format),
        is_sufficient=class_summary.is_sufficient.map({True: "yes", False: "no"}),
    )
    .set_axis(["Rows", "Share", "Episodes", "In folds", "Enough to judge"], axis=1)
    .rename_axis("Class"),
    "The rows of an episode are much alike, so it is the episodes that say how much is known of "
    "a class. A fold is a part of the data that is tested by a model trained on the rest.",
    data=source,
)

episodes = find_episodes(data.y, None if table.groups is None else table.groups.codes)
fault_colours = cycle(PALETTE)
colours = [GREY if name == classes[data.normal] else next(fault_colours) for name in classes]
figure, (top, bottom) = plt.subplots(
    2, figsize=(WIDTH, 2 + 0.25 * len(classes)), sharex=True, height_ratios=[len(classes), 3]
)
for class_index, colour in enumerate(colours):
    bars = [(first, last - first + 1) for first, last, _ in episodes[episodes[:, 2] == class_index]]
    top.broken_barh(bars, (class_index - 0.35, 0.7), color=colour, linewidth=0.4)
for first, last, fold in find_episodes(np.where(data.y < 0, data.y, folds.folds), folds.blocks):
    bottom.broken_barh([(first, last - first + 1)], (fold - 0.35, 0.7), color=BLACK, linewidth=0)
top.set_yticks(range(len(classes)), names)
fold_indices = range(folds.folds.max() + 1)
bottom.set_yticks(fold_indices, [f"fold {fold + 1}" for fold in fold_indices], fontsize=8.5)
top.invert_yaxis()
bottom.invert_yaxis()
if table.groups is None:
    set_time_axis(bottom, table, 0, len(table))
else:
    bottom.set(xlim=(0, len(table)), xlabel=f"Row, one {data.group_noun} after another")
blocks = format_count(folds.blocks.max() + 1, "block")
page.figure(
    "episodes",
    figure,
    f"When each class occurs, and which of the {blocks} each fold "
    "tests. Every labelled row is tested once, by a model that was trained on other folds.",
    alt="A strip for each class with its episodes, above a strip for each fold with its test rows.",
    data=source,
)

# %% [markdown]
# ## Scores by class

# %%
by_class = {
    f"{best} precision": per_class(confusions[best], "precision"),
    f"{best} recall": per_class(confusions[best], "recall"),
} | {f"{method} F1": per_class(confusions[method]) for method in ranked_methods}
class_labels = [
    name if class_summary.is_sufficient[name] else f"{name} (too few episodes)" for name in classes
]
page.table(
    "by-class",
    pd.DataFrame(by_class, pd.Index(class_labels, name="Class")),
    "Precision is the share of the calls of a class that were right. Recall is the share of its "
    "rows that were found. F1 is their harmonic mean. Here and below, each row gets its "
    "likeliest class and none is unknown, so fewer are missed than in the verdicts.",
    data=source,
)

# %% [markdown]
# ## Confusions

# %%
matrix = confusions[best]
fractions = matrix / matrix.sum(axis=1, keepdims=True)
scale = max(1, len(classes) / 12)  # more classes get a larger figure, and so smaller print
figure, axes = plt.subplots(figsize=(WIDTH * scale, 1.8 + 0.35 * len(classes)))
shaded_table(axes, pd.DataFrame(fractions, names, names), fractions, ".0%")
if len(classes) * max(map(len, names)) > 55:
    axes.tick_params("x", labelrotation=90)
axes.set(xlabel="Called", ylabel="True class")
mistakes = matrix - np.diag(matrix.diagonal())
true_class, predicted_class = np.unravel_index(mistakes.argmax(), matrix.shape)
mistake_text = "It makes no mistake."
if mistakes.any():
    mistake_text = (
        f"Its commonest mistake is to take {classes[true_class]!r} for "
        f"{classes[predicted_class]!r}, in {format_count(mistakes.max(), 'row')}."
    )
page.figure(
    "confusions",
    figure,
    f"What {best} calls the rows of each class. {mistake_text}",
    alt="A grid of true classes by called classes. Right calls are on the diagonal.",
    data=source,
)

# %% [markdown]
# ## How the file was read

# %%
page.show_list(results.messages)

# %% [markdown]
# ## What this cannot tell you
#
# The scores are for conditions like those in this data. A new season or a new setting can lower
# them a great deal: `cpslib drift` shows when the signals have moved. The best method was picked
# by these same scores, so its lead is a little flattered.
