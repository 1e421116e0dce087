# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 1. Why accuracy misleads
#
# A pump is healthy nearly all the time, so a model that never raises an alarm is nearly always
# right. This lesson finds scores on which such a model does badly.
#
# **You will learn to**
#
# - read a confusion matrix, and work out precision, recall and F1 from it;
# - say what a macro average shows and a weighted one hides;
# - predict how many alarms will be false when a fault is rare.
#
# **Time:** about 45 minutes. **You need:** NumPy indexing, and scikit-learn's `fit` and `predict`.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.faults.splits import DAY, WEEK
from cpslib.study.charts import shaded_table
from cpslib.study.course.checks import lesson_1 as check
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, CLASS_COLOURS, GREY, WIDTH

page = Page("lesson_1_accuracy")
DATA = "a simulated pump"

# %% [markdown]
# ## A year in the life of a pump
#
# Four sensors report every 15 minutes. Each row has a label from the maintenance log: normal, a
# worn bearing, a blockage or a leak. A fault lasts some hours. An **episode** is one unbroken
# run of rows with the same fault. The pump is simulated, and will serve for most of the course.

# %%
from cpslib.study.course.pump import FAULTS, UNITS, simulate_pump

readings, labels = simulate_pump(weeks=52, seed=seed)
for name, count in zip(FAULTS, np.bincount(labels), strict=True):
    print(f"{name:9}{count:6} rows {count / len(labels):6.1%}")

# %% tags=["hide-input"]
# Plot a week in which every fault occurs
week = int(
    np.argmax(
        [np.bincount(week_labels, minlength=4).min() for week_labels in labels.reshape(-1, WEEK)]
    )
)
week_rows = slice(week * WEEK, (week + 1) * WEEK)
days = np.arange(WEEK) / DAY
figure, panels = plt.subplots(4, figsize=(WIDTH, 5), sharex=True)
for axes, (sensor, unit) in zip(panels, UNITS.items(), strict=True):
    axes.plot(days, readings[sensor][week_rows], color=GREY, linewidth=0.4)
    axes.plot(days, readings[sensor].rolling(8, center=True).mean()[week_rows], color=BLACK, lw=1)
    axes.set(ylabel=f"{sensor.capitalize()}\n({unit})", xlim=(0, 7))
    for fault in (1, 2, 3):
        style = {"color": CLASS_COLOURS[fault], "alpha": 0.45, "linewidth": 0}
        transform = axes.get_xaxis_transform()
        axes.fill_between(days, 0, 1, labels[week_rows] == fault, transform=transform, **style)
panels[-1].set_xlabel("Day")
figure.align_ylabels()
figure.legend(panels[0].collections, FAULTS[1:], loc="outside upper center", ncols=3)
page.figure(
    "pump-week",
    figure,
    "One busy week, with two-hour means in black. A worn bearing shakes and runs hot, a blockage "
    "lowers the flow and raises the pressure, and a leak lowers the pressure. None stands far out "
    "of the noise.",
    alt="Four noisy sensor traces over seven days, with a few short shaded episodes of faults.",
    data=DATA,
)

# %% [markdown]
# ## Two models, nearly the same accuracy
#
# We train on the first half of the year and test on the second. One model is a logistic regression.
# The other always says “normal”. A **dummy** is a model like this one, which reads no sensor.
#
# *Before you run this, guess the dummy's accuracy from the counts above.*

# %%
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

half = len(labels) // 2
model = make_pipeline(StandardScaler(), LogisticRegression())
model.fit(readings[:half], labels[:half])

y_true = labels[half:]
predictions = {
    "Always normal": np.zeros_like(y_true),
    "Logistic regression": model.predict(readings[half:]),
}
for name, y_pred in predictions.items():
    print(f"{name:20} accuracy {np.mean(y_pred == y_true):.1%}")

# %% [markdown]
# **Accuracy** is the fraction of the rows that get the right label. Almost all rows are normal, so
# a working model is only a few percent more accurate than one that does nothing.
#
# ## Count the errors by kind
#
# A **confusion matrix** has a row for each true class and a column for each predicted one. Right
# answers lie on its diagonal. Every score in this lesson comes from it.

# %%
from cpslib.faults.scores import confusion

counts = confusion(y_true, predictions["Logistic regression"], n_classes=4)

# %% tags=["hide-input"]
# Plot the confusion matrix
row_fractions = counts / counts.sum(axis=1, keepdims=True)
figure, axes = plt.subplots(figsize=(WIDTH, 3.2))
shaded_table(axes, pd.DataFrame(counts, FAULTS, FAULTS), row_fractions, ",")
axes.set(xlabel="Predicted class", ylabel="True class")
figure.colorbar(axes.images[0], label="Fraction of the true class")
page.figure(
    "pump-confusion",
    figure,
    "The logistic regression on the test half, in rows. Its errors gather in the first column: "
    "faults that it predicts as normal.",
    alt="A four by four matrix. Most leaks fall in the column for normal.",
    data=DATA,
)

# %% [markdown]
# For each fault, two people ask two questions.
#
# - The operator: *when it says “leak”, is there one?* **Precision** is the fraction of the alarms
#   that are right.
# - The owner: *when there is a leak, does it say so?* **Recall** is the fraction of the
#   faulty rows that are found.
#
# ### Exercise 1: precision and recall
#
# Work both out for one class, from a confusion matrix of any size.
#
# <details><summary>Hint</summary>
#
# Both are fractions with the same cell of the matrix as numerator. One divides it by the sum of its
# row, and the other by the sum of its column.
#
# </details>


# %% tags=["exercise"]
def precision_and_recall(counts: np.ndarray, fault: int) -> tuple:
    """Both scores of class `fault`. With no alarms, precision is 0."""
    # BEGIN SOLUTION
    true_positives = counts[fault, fault]
    alarms = counts[:, fault].sum()  # a column: all rows predicted as this class
    faulty = counts[fault].sum()  # a row: all rows that belong to it
    return true_positives / max(alarms, 1), true_positives / faulty
    # END SOLUTION


# %%
if check.precision_and_recall(precision_and_recall):
    for fault, name in enumerate(FAULTS):
        precision, recall = precision_and_recall(counts, fault)
        print(f"{name:9} precision {precision:.2f}   recall {recall:.2f}")

# %% [markdown]
# ## One number, if you must
#
# Either score alone is easy to cheat: predict a leak for every row, and the leak's recall is
# perfect. **F1** is the harmonic mean of the precision $P$ and the recall $R$, so it is high only
# if both are:
#
# $$F_1 = \frac{2PR}{P + R}$$
#
# That gives one F1 for each class, and there are two common ways to average them. **Weighted F1**
# weights each class by its number of rows. **Macro-F1** weights all classes equally.

# %%
from cpslib.faults.scores import average

scores = {}
for name, y_pred in predictions.items():
    matrix = confusion(y_true, y_pred, n_classes=4)
    scores[name] = {
        "Accuracy": np.mean(y_pred == y_true),
        "Weighted F1": average(matrix, weighted=True),
        "Macro-F1": average(matrix),
    }

# %% tags=["hide-input"]
# Plot the three scores of both models
figure, axes = plt.subplots(figsize=(WIDTH, 2.8))
pd.DataFrame(scores).astype(float).plot.barh(ax=axes, color=[GREY, BLUE], width=0.8, legend=False)
for bars in axes.containers:
    axes.bar_label(bars, fmt="%.2f", padding=3)
axes.set(xlabel="Score on the test half", xlim=(0, 1.05))
axes.invert_yaxis()
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    "three-scores",
    figure,
    "Only macro-F1 sets the model well apart from the dummy, and shows how far it has to go.",
    alt="Paired bars. The two models are close in accuracy and weighted F1, far apart in macro-F1.",
    data=DATA,
)

# %% [markdown]
# ### Exercise 2: macro-F1
#
# Write it yourself, without `average`. You may call your function from exercise 1.
#
# <details><summary>Hint</summary>
#
# Loop over the classes. What should happen when precision and recall are both 0?
#
# </details>


# %% tags=["exercise"]
def macro_f1(counts: np.ndarray) -> float:
    """The mean of the classes' F1. A class that is never found has 0."""
    # BEGIN SOLUTION
    # Put the counts into 2PR / (P + R), and it simplifies to this,
    # which needs no special case for a class without alarms.
    predicted_counts = counts.sum(axis=0)
    true_counts = counts.sum(axis=1)
    return np.mean(2 * np.diag(counts) / (predicted_counts + true_counts))
    # END SOLUTION


# %%
if check.macro_f1(macro_f1):
    leaks_missed = np.diag(np.bincount(y_true))
    leaks_missed[3] = leaks_missed[3, 3], 0, 0, 0  # perfect, but every leak is missed
    print(f"Blind to leaks: accuracy {np.trace(leaks_missed) / leaks_missed.sum():.2f}")
    print(f"Blind to leaks: macro-F1 {macro_f1(leaks_missed):.2f}")

# %% [markdown]
# ## The rarer the fault, the more of the alarms are false
#
# A vendor tests a leak alarm on a bench, with as many leaking rows as normal ones. Its recall is
# 0.9, and its false-alarm rate is 0.05. The **false-alarm rate** is the fraction of the normal rows
# that raise an alarm. Those two rates are the same in any plant, but precision depends on
# **prevalence**, the fraction of the rows that are faulty. Let us try the alarm where leaks are
# rarer.

# %%
rng = np.random.default_rng(seed)
precisions = {}
for prevalence in (0.5, 0.2, 0.05, 0.01, 0.002):
    is_leaking = rng.random(200_000) < prevalence
    has_alarm = rng.random(200_000) < np.where(is_leaking, 0.9, 0.05)
    precisions[prevalence] = is_leaking[has_alarm].mean()

# %% tags=["hide-input"]
# Plot precision against the fault's prevalence
figure, axes = plt.subplots(figsize=(WIDTH, 2.8))
names = [f"{100 * prevalence:g}%" for prevalence in precisions]
true_alarms = np.array([*precisions.values()])
axes.bar_label(
    axes.bar(names, true_alarms, color=BLUE, label="right alarms"), fmt="%.2f", padding=2
)
axes.bar(names, 1 - true_alarms, bottom=true_alarms, color="#dddddd", label="false alarms")
axes.set(xlabel="Fraction of the rows with a leak", ylabel="Fraction of the alarms", ylim=(0, 1.06))
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    "base-rate",
    figure,
    "The same alarm in five plants. The number on each bar is its precision there.",
    alt="Five bars. As leaks grow rarer, false alarms go from a sliver to nearly the whole bar.",
    data="simulated alarms",
)

# %% [markdown]
# A small fraction of very many normal rows outnumbers a large fraction of very few faulty ones. So
# a precision that was measured on a balanced test set says little about a plant.
#
# ### Exercise 3: predict the precision
#
# Replace that simulation with a formula.
#
# <details><summary>Hint</summary>
#
# Imagine 1,000 rows. How many are faulty and raise an alarm? How many are normal and raise one?
#
# </details>


# %% tags=["exercise"]
def precision_at(prevalence: float, recall: float, false_rate: float) -> float:
    """Precision where the fraction `prevalence` of the rows is faulty."""
    # BEGIN SOLUTION
    true_alarms = prevalence * recall
    false_alarms = (1 - prevalence) * false_rate
    return true_alarms / (true_alarms + false_alarms)  # this is Bayes' rule
    # END SOLUTION


# %%
if check.precision_at(precision_at):
    for rate in (0.05, 0.01, 0.001):
        precision = precision_at(0.01, 0.9, rate)
        print(f"1% leaks, false-alarm rate {rate}: precision {precision:.2f}")

# %% [markdown]
# ## How sure is the score?
#
# The test half has thousands of rows, but only a handful of leak episodes. A model tends to find
# most of an episode or none of it, so a score owes much to luck. A **block bootstrap** shows how
# much: it draws whole weeks at random, with replacement, and scores each draw.

# %%
from cpslib.faults.scores import interval, per_class, resample

weeks = np.arange(len(y_true)) // WEEK
weekly_counts = confusion(y_true, predictions["Logistic regression"], 4, weeks)
draws = per_class(resample(weekly_counts), "recall")
for fault in (1, 2, 3):
    episodes = np.sum(np.diff(y_true == fault, prepend=False) & (y_true == fault))
    low, high = interval(draws[:, fault])
    print(f"{FAULTS[fault]:9}{episodes:3} episodes, recall {low:.2f} to {high:.2f}")

# %% [markdown]
# Those are 90% intervals: nine draws in ten fall inside them. With so few episodes, two models
# whose recall differs by 0.02 cannot be ranked. *Change `seed` at the top and run again, to see how
# much the scores move.*
#
# ## Quiz
#
# **1.** A fault takes up 2% of the rows. A model has an accuracy of 97%. What do you know?
#
# - **a.** It finds about 97% of the faults.
# - **b.** It is less accurate than always saying “normal”, and may still be useful.
# - **c.** It is useless.

# %% [markdown] tags=["answer"]
# **b.** The dummy has 98%. But a model that finds every fault, and wrongly flags 3% of the rows,
# has 97% too. Accuracy cannot tell it from a bad one: ask for the confusion matrix.

# %% [markdown]
# **2.** You drop most normal rows from the *test* set, at random. Which of a fault's scores rises?
#
# - **a.** Precision.
# - **b.** Recall.
# - **c.** Neither.

# %% [markdown] tags=["answer"]
# **a.** Recall looks only at faulty rows, which are all still there. The false alarms leave with
# the normal rows, so precision rises though the model is the same. Never rebalance a test set.

# %% [markdown]
# **3.** With five classes, what is about the best macro-F1 that “always normal” can have?
#
# - **a.** 0
# - **b.** 0.5
# - **c.** 0.2

# %% [markdown] tags=["answer"]
# **c.** One class has an F1 near 1, and four have 0. So the dummy's score depends on the number of
# classes, and you can compare macro-F1 only over the same classes.

# %% [markdown]
# ## Recap
#
# - Put a dummy's score beside every score.
# - Report precision and recall for each fault, and macro-F1 if one number is needed.
# - Test at the plant's own fault rate, and count episodes before you trust a difference.
#
# **On real data:** the book's chapter {doc}`../imbalance/nine_methods` scores nine models of a
# building's air conditioners, and {doc}`../imbalance/alarms` counts false alarms and delays.
