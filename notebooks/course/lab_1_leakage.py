# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Lab 1. Find the leak in a published score
#
# [Wu et al.](https://doi.org/10.3390/s18041096) report a weighted F1 of 0.98 for diagnosing faults
# in a building's air conditioning. In this lab you train their network and test it as their code
# does. Then you find out why that score is too high, and measure what is left.
#
# **You will learn to**
#
# - rerun a published experiment, with a test set of your own held back;
# - trace test labels into a training loss;
# - compare scores from test sets whose classes have different sizes.
#
# **Time:** about an hour. **You need:** lessons 1, 2 and 4, and PyTorch.
#
# The students' notebook downloads the paper's data, plant 1 of the 2015 challenge of the PHM
# (Prognostics and Health Management) Society, and trains on it for some minutes. The book's page
# uses a small simulated plant instead, and so does your notebook if the download fails. Scores on
# the simulated plant show how the leak works, but say nothing about the paper. Every figure and
# table says which data it shows.

# %% tags=["parameters"]
use_real_data = False  # type: bool Whether to use the paper's data, or else a simulated substitute
seed = 0  # type: int Another seed gives another split and other initial weights

# %% tags=["hide-input"]
# Set-up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.scores import average, confusion, per_class
from cpslib.faults.splits import DAY, WEEK, make_split, near
from cpslib.study.course.checks import labs as check
from cpslib.study.course.plant_lab import CLASS_COUNT, load_lab_plant, train_wlrcl_d
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, ORANGE, RED, SKY, WIDTH

page = Page("lab_1_leakage")
CLASS_NAMES = ["normal", *(f"fault {code}" for code in range(1, CLASS_COUNT))]

# %% [markdown]
# ## The data
#
# The sensors report every 15 minutes. Each row is labelled as normal or with one of six faults.

# %%
plant = load_lab_plant(use_real_data, seed)
X = plant.readings
y = plant.labels
print("Data:", plant.description)
print("rows, sensors:", X.shape)
for name, count in zip(CLASS_NAMES, np.bincount(y, minlength=CLASS_COUNT), strict=True):
    print(f"{name:8}{count:7,} rows {count / len(y):7.2%}")

# %% [markdown]
# ## Get the paper's score
#
# Before anything else, we hold out every fourth week, with a day's gap on each side. Nothing will
# use those weeks until the end of the lab.
#
# We split the other weeks as the authors' code does. As in lesson 4, a **sample** is 20 consecutive
# windows, and it is named by the row at which it ends. The **authors' split** shuffles the faulty
# samples and tests on a fifth of them. Of the normal samples, it tests on the last tenth in time.

# %%
step = 2  # rows from one window to the next
is_held_out = np.arange(len(y)) // WEEK % 4 == 1
visible_labels = np.where(near(is_held_out, gap=DAY), -1, y)  # -1 is "no label"
split = make_split("paper", visible_labels, step=step, seed=seed)
print(f"{len(split.train):,} training samples, {len(split.test):,} test samples")

# %% [markdown]
# The network is wLRCL-D: lesson 4's LRCL, with class weights (“w”) and under-sampling of the normal
# class (“D”). Ours is narrower than the authors', so that a laptop can train it. This cell is the
# slow one.

# %%
network = train_wlrcl_d(plant, split, seed)

# %% [markdown]
# We put three other models beside it: boosted trees that see only the latest row, lesson 1's dummy
# that always says normal, and lesson 2's dummy that copies the label of the training sample nearest
# in time. *Which of the three will find the most faults?*

# %%
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier

trees = HistGradientBoostingClassifier(max_iter=20, l2_regularization=1, early_stopping=False)
trees.fit(X[split.train], y[split.train])
nearest_in_time = KNeighborsClassifier(1).fit(split.train[:, None], y[split.train])


def count_predictions(rows: np.ndarray) -> dict[str, np.ndarray]:
    """Each model's confusion matrix on the samples that end at `rows`."""
    predictions = {
        "wLRCL-D": network.predict(X, rows),
        "Boosted trees": trees.predict(X[rows]),
        "Nearest in time": nearest_in_time.predict(rows[:, None]),
        "Always normal": np.zeros(len(rows), dtype=int),
    }
    return {name: confusion(y[rows], y_pred, CLASS_COUNT) for name, y_pred in predictions.items()}


authors_counts = count_predictions(split.test)


# %% tags=["hide-input"]
# Tabulate the scores
def tabulate_scores(label: str, counts: dict[str, np.ndarray], caption: str) -> None:
    table = pd.DataFrame(
        {
            "Model": name,
            "Weighted F1": float(average(matrix, weighted=True)),
            "Macro-F1": float(average(matrix)),
            "Fault recall": np.trace(matrix[1:, 1:]) / matrix[1:].sum(),
        }
        for name, matrix in counts.items()
    )
    page.table(label, table, caption, data=plant.description)


tabulate_scores(
    "lab-authors-scores",
    authors_counts,
    "Scores under the authors' split. Fault recall is the fraction of the faulty samples that get "
    "the right label. On plant 1, the paper reports a weighted F1 of 0.98.",
)

# %% [markdown]
# **Question 1.** “Nearest in time” reads no sensor. What does its recall on the faults tell you
# about this test?

# %% [markdown] tags=["answer"]
# It labels most faulty test samples correctly from the time alone, because their neighbours are in
# the training set and have the same label. So a model can pass this test by memorising, and a high
# score does not show that it recognises faults. The dummy's F1 is low only because it fails on the
# normal test samples: they are one late block, so their nearest training samples are faulty ones.

# %% [markdown]
# ## Find the leak
#
# The leak here is more direct than lesson 2's. The network predicts a label for each of a sample's
# 20 windows, and its loss covers all 20. Look at what that does to a test sample.

# %% tags=["hide-input"]
# Plot the windows of consecutive samples around a faulty test sample
ends = np.union1d(split.train, split.test)
test_end = next(
    end
    for end in split.test[y[split.test] > 0]
    if np.isin([end - step, end + step, end + 2 * step], split.train).all()
)
plotted_ends = ends[np.abs(ends - test_end) <= 3 * step]
figure, axes = plt.subplots(figsize=(WIDTH, 2.8))
for index, end in enumerate(plotted_ends):
    colour = ORANGE if end in split.test else SKY
    axes.plot(end - test_end - step * np.arange(20), [index] * 20, "s", color=colour, markersize=9)
axes.axvline(0, color=BLACK, linestyle=":", linewidth=1.2)
roles = ["test" if end in split.test else "train" for end in plotted_ends]
axes.set_yticks(range(len(roles)), roles)
axes.set(xlabel="Row at which the window ends, from the dotted line", ylabel="Sample")
axes.set_ylim(len(roles) - 0.3, -0.7)
page.figure(
    "lab-overlap",
    figure,
    "Consecutive samples, with a square for each window. One test sample is scored on the window "
    "at the dotted line. The training samples below it contain that same window, with its label.",
    alt="Staggered lines of 20 squares. A dotted line crosses a test sample and training samples.",
    data=plant.description,
)

# %% [markdown]
# ### Exercise: which test labels were trained on?
#
# A test sample is scored on its last window. It has leaked if that window is also one of the
# `window_count` windows of any training sample. All samples end on a multiple of `step`.
#
# <details><summary>Hint</summary>
#
# List the rows at which a training sample's windows end. `np.isin` can then look up all the test
# samples at once.
#
# </details>


# %% tags=["exercise"]
def find_leaked_samples(
    train_ends: np.ndarray, test_ends: np.ndarray, step: int, window_count: int
) -> np.ndarray:
    """True or false for each test sample."""
    # BEGIN SOLUTION
    trained_window_ends = train_ends[:, None] - step * np.arange(window_count)
    return np.isin(test_ends, trained_window_ends)
    # END SOLUTION


# %%
if check.find_leaked_samples(find_leaked_samples):
    is_leaked = np.asarray(find_leaked_samples(split.train, split.test, step, 20), dtype=bool)
    is_faulty = y[split.test] > 0
    print(f"faulty test samples whose label was trained on: {is_leaked[is_faulty].mean():.1%}")
    print(f"normal test samples whose label was trained on: {is_leaked[~is_faulty].mean():.1%}")

# %% [markdown]
# **Question 2.** Why do the normal test samples leak less often than the faulty ones?

# %% [markdown] tags=["answer"]
# They are one block at the end of the record, so no normal training sample follows them. They leak
# only where a fault begins soon afterwards, because faulty training samples come from the whole
# record.

# %% [markdown]
# ## Measure what is left
#
# Now we open the held-out weeks. The models are the same, and nothing is trained again. *Write down
# the macro-F1 that you expect from the network before you run this.*

# %%
held_out_counts = count_predictions(np.flatnonzero(is_held_out)[::step])

# %% tags=["hide-input"]
# Tabulate the scores, and plot the network's recall on both test sets
tabulate_scores("lab-held-out-scores", held_out_counts, "The same models on the held-out weeks.")

recalls = pd.DataFrame(
    {
        "Authors' split": per_class(authors_counts["wLRCL-D"], "recall"),
        "Held-out weeks": per_class(held_out_counts["wLRCL-D"], "recall"),
    },
    CLASS_NAMES,
).dropna()
figure, axes = plt.subplots(figsize=(WIDTH, 3))
recalls.plot.bar(ax=axes, color=[RED, BLUE], width=0.85, rot=0, legend=False)
for bars in axes.containers:
    axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=9)
axes.set(ylabel="Recall of wLRCL-D", ylim=(0, 1.1))
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    "lab-recalls",
    figure,
    "One trained network on two test sets, for the classes that occur in both.",
    alt="Pairs of bars. Each fault's recall is lower on the held-out weeks.",
    data=plant.description,
)

# %% [markdown]
# **Question 3.** The two test sets have different fractions of normal samples. Which of the scores
# can you compare between them?

# %% [markdown] tags=["answer"]
# Each class's recall, since it is computed within that class. Precision, and so both kinds of F1,
# depend on the classes' sizes: see how the score of “Always normal” differs between the two tables.
# Within one table, you can compare every model with the dummies.

# %% [markdown]
# **Question 4.** Does this lab show that wLRCL-D cannot diagnose faults? Write the two sentences
# that you would send to its authors.

# %% [markdown] tags=["answer"]
# No. It shows that the authors' split overstates how well the network does on new weeks. The second
# table says how the network compares with the dummies and the trees, but for one seed, one set of
# weeks and a narrower network. A fair message gives both scores, names the overlap of the samples,
# and notes that this check was possible only because the authors published their code.

# %% [markdown]
# ## Go further
#
# - Change `seed`, or hold out other weeks by changing `== 1`. Which conclusions stay the same?
# - Give the trees lesson 2's window means as features. Do they beat the network on held-out weeks?
#
# The book's chapter {doc}`../imbalance/split` repeats this comparison with all four folds, and
# tests whether the leaked labels are the cause.
