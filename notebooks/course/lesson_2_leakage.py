# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2. Windows, overlap and leakage
#
# Shuffle the data, hold out a quarter, and score: that habit is sound for independent rows. On a
# sensor record it can give a near-perfect score to a model that has learnt nothing. We will do it
# wrong, catch the mistake, and do it right.
#
# **You will learn to**
#
# - cut a record into labelled windows;
# - expose a leaking split with two cheap tests;
# - split by blocks of time, with a gap.
#
# **Time:** about 45 minutes. **You need:** macro-F1 from lesson 1, and cross-validation.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import DAY, WEEK
from cpslib.study.course.checks import lesson_2 as check
from cpslib.study.course.pump import simulate_pump
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, GREEN, ORANGE, SKY, WIDTH

page = Page("lesson_2_leakage")
DATA = "a simulated pump"

# %% [markdown]
# ## From rows to windows
#
# One row is noisy, so a model usually sees several. A **window** is the latest few rows. The
# **step** is the number of rows from one window to the next. We label a window by its last row,
# since the question is “what is wrong *now*?”

# %%
from cpslib.faults.windows import sliding_windows

readings, labels = simulate_pump(weeks=24, seed=seed)
length = 16  # four hours
step = 1  # the rest of the lesson uses this length and step
windows = sliding_windows(readings.to_numpy(), length, step)
print("windows, rows in each, sensors:", windows.shape)

# %% tags=["hide-input"]
# Plot three windows in a row
start = int(np.argmax(labels[DAY:] == 1)) + DAY - 12
rows = np.arange(start - 4, start + 26)
figure, (top, bottom) = plt.subplots(2, figsize=(WIDTH, 3.4), sharex=True, height_ratios=[2, 1])
top.plot(rows, readings.vibration[rows], ".-", color=BLACK, linewidth=0.8)
top.axvspan(start + 11.5, rows[labels[rows] == 1][-1] + 0.5, color=BLUE, alpha=0.15, linewidth=0)
top.set(ylabel="Vibration (mm/s)", title="A bearing fault begins (shaded)")
for index, colour in enumerate([SKY, ORANGE, SKY]):
    bottom.plot(
        start + index + np.arange(length), [index] * length, "s", color=colour, markersize=9
    )
bottom.set_yticks(range(3), ["train", "test", "train"])
bottom.set(xlabel="Row (one every 15 minutes)", ylim=(2.7, -0.7))
page.figure(
    "overlap",
    figure,
    "Three windows, a step of one row apart. A shuffle may put the middle one in the test set, "
    "while every one of its rows is in a training window.",
    alt="A vibration trace, and under it three long windows that cover almost the same rows.",
    data=DATA,
)

# %% [markdown]
# ### Exercise 1: label the windows
#
# The first window starts at row 0, and each next one `step` rows later. Only full windows count.
#
# <details><summary>Hint</summary>
#
# Write down the last row of each window for a length of 3 and a step of 2. One slice picks them.
#
# </details>


# %% tags=["exercise"]
def window_labels(labels: np.ndarray, length: int, step: int) -> np.ndarray:
    """The label of each window's last row."""
    # BEGIN SOLUTION
    # The first window holds rows 0 to length - 1.
    return labels[length - 1 :: step]
    # END SOLUTION


# %%
if check.window_labels(window_labels):
    for new_step in (1, 4, 16):
        count = np.sum(np.equal(window_labels(labels, length, new_step), 2))
        print(f"step {new_step:2}: {count:3} windows of the same blockages")

# %% [markdown]
# A small step gives more windows, but no more episodes to learn from.
#
# ## Do it wrong
#
# We describe each window by its sensors' means and standard deviations. Two models compete. One is
# a logistic regression. The other is a *nearest neighbour*, which copies the label of the most
# similar training window.

# %%
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def extract_features(readings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each window's features, and the index of its last row."""
    rows = sliding_windows(np.arange(len(readings)), length, step)
    windows = readings.to_numpy()[rows]
    return np.hstack([windows.mean(axis=1), windows.std(axis=1)]), rows[:, -1]


X, ends = extract_features(readings)
y = labels[ends]
models = {
    "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "Nearest neighbour": make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
}

# %% [markdown]
# The usual cross-validation shuffles the windows into parts, called **folds**, and predicts each
# fold from the others. We use four. The scaler is inside the pipeline, so it too is fitted on
# training windows alone.

# %%
from sklearn.model_selection import KFold, cross_val_predict


def cross_validate(y: np.ndarray, folds: list) -> pd.Series:
    """Each model's macro-F1, over all the folds together."""
    scores = {}
    for name, model in models.items():
        y_pred = cross_val_predict(model, X, y, cv=folds)
        scores[name] = float(average(confusion(y, y_pred, 4)))
    return pd.Series(scores)


shuffled_folds = list(KFold(4, shuffle=True, random_state=seed).split(X))
shuffled_scores = cross_validate(y, shuffled_folds)
print(shuffled_scores.round(2).to_string())

# %% [markdown]
# The nearest neighbour scores far higher. Would you install it?
#
# ## Catch it
#
# **First test:** shift the labels five weeks along the record, so that they are meaningless. They
# still form episodes, but have nothing to do with the sensors. An honest score must fall to a
# dummy's, which is about 0.25 with four classes. *What score do you expect on the shifted labels?*

# %%
shifted_labels = np.roll(labels, 5 * WEEK + 37)[ends]
print(cross_validate(shifted_labels, shuffled_folds).round(2).to_string())

# %% [markdown]
# The nearest neighbour “diagnoses” faults that are not there. The window most like a test window
# is the one a step before or after it, which is nearly always in the training set and nearly always
# has the same label. A test has **leakage** if it rewards knowledge that will not be there in use.
#
# **Second test:** score a dummy that knows only the time of each window. If it scores well, so can
# any model that memorises.
#
# ### Exercise 2: diagnose without sensors
#
# For each test row, copy the label of the training row that is nearest in time. Break ties as you
# like.
#
# <details><summary>Hint</summary>
#
# For one test row, `train_rows - row` says how far away each training row is, with a sign.
# `np.argmin` gives a position.
#
# </details>


# %% tags=["exercise"]
def nearest_in_time(
    train_rows: np.ndarray, train_labels: np.ndarray, test_rows: np.ndarray
) -> np.ndarray:
    """A label for each test row."""
    # BEGIN SOLUTION
    nearest = [np.abs(train_rows - row).argmin() for row in test_rows]
    return train_labels[nearest]
    # END SOLUTION


# %%
if check.nearest_in_time(nearest_in_time):
    train, test = shuffled_folds[0]
    y_pred = nearest_in_time(ends[train], y[train], ends[test])
    print(f"Macro-F1 with no sensor: {average(confusion(y[test], y_pred, 4)):.2f}")

# %% [markdown]
# ## Do it right
#
# In use, the model will meet episodes that it has never seen. The test must be like that. Hold out
# **whole blocks of time**, much longer than an episode. We take every fourth week.
#
# Windows at a block's edge still share rows and episodes with the other side. Leave a **gap**
# around each test block, in which nothing is trained on. Ours is a day.

# %%
from cpslib.faults.splits import near

weekly_folds = []
for fold in range(4):
    is_test = np.arange(len(labels)) // WEEK % 4 == fold  # true or false for each row
    is_usable = ~near(is_test, gap=DAY)  # more than a day from every tested row
    weekly_folds.append((np.flatnonzero(is_usable[ends]), np.flatnonzero(is_test[ends])))

weekly_scores = cross_validate(y, weekly_folds)
shifted_scores = cross_validate(shifted_labels, weekly_folds)
print(pd.DataFrame({"true labels": weekly_scores, "shifted": shifted_scores}).round(2))

# %% tags=["hide-input"]
# Plot one fold of each split
figure, panels = plt.subplots(2, figsize=(WIDTH, 2.4), sharex=True)
colours = {"gap": "white", "train": SKY, "test": ORANGE}
for axes, name, folds in zip(
    panels, ["Shuffled", "Weeks"], [shuffled_folds, weekly_folds], strict=True
):
    roles = np.zeros(len(y))
    roles[folds[1][0]] = 1
    roles[folds[1][1]] = 2
    style = {"cmap": ListedColormap([*colours.values()]), "interpolation": "nearest", "vmin": 0}
    axes.imshow(roles[None, ends < 7 * WEEK], aspect="auto", extent=(0, 7, 0, 1), **style)
    axes.set_yticks([0.5], [name])
panels[1].set_xlabel("Week")
handles = [Patch(facecolor=colour, edgecolor=BLACK, label=name) for name, colour in colours.items()]
figure.legend(handles=handles, loc="outside upper center", ncols=3)
page.figure(
    "two-splits",
    figure,
    "The first seven weeks of one fold. Both splits test a quarter of the windows.",
    alt="One strip is finely striped with train and test. The other has solid weeks and gaps.",
    data=DATA,
)

# %% [markdown]
# Shifted labels now score like a dummy, as they should. But which estimate is nearer the truth?
# A simulator lets us find out. We train on the whole record, and run both models for a year on
# a second pump of the same make.

# %%
new_readings, new_labels = simulate_pump(weeks=52, seed=seed + 1000)
new_X, new_ends = extract_features(new_readings)
deployed_scores = {}
for name, model in models.items():
    y_pred = model.fit(X, y).predict(new_X)
    deployed_scores[name] = float(average(confusion(new_labels[new_ends], y_pred, 4)))

# %% tags=["hide-input"]
# Plot both estimates beside the truth
table = pd.DataFrame(
    {"Shuffled": shuffled_scores, "Held-out weeks": weekly_scores, "A year in use": deployed_scores}
)
figure, axes = plt.subplots(figsize=(WIDTH, 3))
table.plot.bar(ax=axes, color=[ORANGE, BLUE, GREEN], width=0.8, rot=0, legend=False)
for bars in axes.containers:
    axes.bar_label(bars, fmt="%.2f", padding=2)
axes.set(ylabel="Macro-F1", ylim=(0, 1.05))
figure.legend(loc="outside upper center", ncols=3)
page.figure(
    "estimates",
    figure,
    "Held-out weeks come near the score in use. The shuffle gives the model that memorises a huge "
    "lead, which is gone in use.",
    alt="Three bars for each model. Only the nearest neighbour's shuffled bar stands far higher.",
    data="two simulated pumps",
)

# %% [markdown]
# Leakage does not add the same amount to every score. It favours models that can memorise, such as
# neighbours, deep trees and large networks, so it spoils comparisons too.
#
# ### Exercise 3: leave a gap
#
# Drop every training row that is `gap` rows or fewer from any test row. Keep the others in order.
#
# <details><summary>Hint</summary>
#
# For each training row, find the distance to its nearest test row, much as in exercise 2.
#
# </details>


# %% tags=["exercise"]
def purge(train_rows: np.ndarray, test_rows: np.ndarray, gap: int) -> np.ndarray:
    """The training rows that are more than `gap` from every test row."""
    # BEGIN SOLUTION
    distances = np.array([np.abs(test_rows - row).min() for row in train_rows])
    return train_rows[distances > gap]
    # END SOLUTION


# %%
if check.purge(purge):
    month = ends[ends < 4 * WEEK]
    for name, folds in {"shuffled": shuffled_folds, "weeks": weekly_folds}.items():
        is_test = np.isin(month, ends[folds[1][1]])
        train = month[~is_test]
        kept = purge(train, month[is_test], gap=length - 1)  # no row shared
        print(f"{name:9} {len(kept):4} of {len(train)} training windows are left")

# %% [markdown]
# A gap cannot rescue a shuffle, because next to nothing is left to train on. Between whole weeks it
# costs very little.
#
# *Set `step` to 4, then to 16, and run the lesson again. Does the leakage go away?*
#
# ## Quiz
#
# **1.** You make the step as long as the window, so that no two windows share a row. Is a shuffle
# now safe?
#
# - **a.** Yes: there is no overlap.
# - **b.** Yes, if the folds are stratified.
# - **c.** Not if an episode lasts longer than a window.

# %% [markdown] tags=["answer"]
# **c.** Two windows of one episode have the same label and similar readings. Overlap makes leakage
# much worse, but the cause is that neighbours in time are alike.

# %% [markdown]
# **2.** Which of these leaks, even with held-out weeks?
#
# - **a.** Stopping training when the score on the test weeks is best.
# - **b.** Standardising the test weeks with the training weeks' mean.
# - **c.** Letting a test window hold readings from just before the test week.

# %% [markdown] tags=["answer"]
# **a.** Any choice that looks at test labels is training on them. The other two are just what would
# happen in use: the past is known.

# %% [markdown]
# **3.** The model will be sold for pumps that it was not trained on. What should you hold out?
#
# - **a.** Weeks.
# - **b.** Whole pumps.
# - **c.** The rarest fault.

# %% [markdown] tags=["answer"]
# **b.** Hold out whatever will be new in use. Real pumps differ, unlike our two, and held-out weeks
# would let the model rely on one pump's quirks. To ask about next season, hold out the last months.

# %% [markdown]
# ## Recap
#
# - Neighbours in time are near copies, so a shuffle tests memory.
# - Try shifted labels and a dummy that knows only the time. Both should score badly.
# - Hold out blocks that are longer than an episode, leave a gap, and fit everything inside the
#   training part.
#
# **On real data:** the book's chapter {doc}`../imbalance/split` measures how much of a published
# method's score comes from its split.
