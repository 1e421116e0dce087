# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. Under-sampling, SMOTE, weights and thresholds
#
# A model that is trained on a rare fault seldom predicts it. We will try the well-known remedies,
# and find that on our pump they do nearly the same thing.
#
# **You will learn to**
#
# - apply under-sampling, SMOTE, ADASYN, class weights and a balanced ensemble;
# - tell a better model from a moved threshold, with ROC and precision–recall curves;
# - repair the probabilities that rebalancing distorts, and set a threshold from costs.
#
# **Time:** about 60 minutes. **You need:** lessons 1 and 2, and `predict_proba`.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    precision_recall_curve,
    precision_score,
    recall_score,
)
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from cpslib.study.course.checks import lesson_3 as check
from cpslib.study.course.pump import simulate_pump
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, WIDTH

page = Page("lesson_3_rebalancing")
DATA = "a simulated pump"
COLOURS = {"Plain": BLACK, "Under-sampling": BLUE, "SMOTE": PINK, "ADASYN": SKY, "Weights": GREEN}

# %% [markdown]
# ## A model that misses the rare fault
#
# We look for blockages alone, by flow and pressure, so that everything can be drawn. The first year
# is for training and the second for testing.

# %%
readings, labels = simulate_pump(weeks=104, seed=seed)
sensors = readings[["flow", "pressure"]].to_numpy()
is_blocked = labels == 2
half = len(labels) // 2

scaler = StandardScaler().fit(sensors[:half])
X = scaler.transform(sensors[:half])
y = is_blocked[:half]
X_test = scaler.transform(sensors[half:])
y_test = is_blocked[half:]

model = LogisticRegression()  # every remedy below trains a copy of this
plain_model = clone(model).fit(X, y)
y_pred = plain_model.predict(X_test)
print(f"blocked rows {y.mean():.1%}")
print(f"precision {precision_score(y_test, y_pred):.2f}")
print(f"recall {recall_score(y_test, y_pred):.2f}")

# %% [markdown]
# It misses much of the fault, and it is not broken. `predict` raises an alarm when a blockage is
# *more likely than not*, and for a rare fault that takes strong evidence.
#
# ## Change the data
#
# **Under-sampling** throws normal rows away. **SMOTE** (synthetic minority over-sampling technique)
# adds synthetic faulty rows, each on the line between a real faulty row and one of its nearest
# faulty neighbours. **ADASYN** (adaptive synthetic sampling) does the same, but adds the most rows
# around faulty rows that have many normal neighbours. Those are the hardest to classify, and may
# also be noise or wrong labels. All three apply to the training set only.

# %%
from imblearn.over_sampling import ADASYN, SMOTE
from imblearn.under_sampling import RandomUnderSampler

training_sets = {
    "Plain": (X, y),
    "Under-sampling": RandomUnderSampler(random_state=seed).fit_resample(X, y),
    "SMOTE": SMOTE(random_state=seed).fit_resample(X, y),
    "ADASYN": ADASYN(random_state=seed).fit_resample(X, y),
}
models = {name: clone(model).fit(*data) for name, data in training_sets.items()}
for name, (_, target) in training_sets.items():
    print(f"{name:15}{np.sum(~target):6} others {np.sum(target):6} blocked")

# %% tags=["hide-input"]
# Plot each training set with its model's boundary
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5), sharex=True, sharey=True)
grid = np.stack(np.meshgrid(*[np.linspace(-5, 5, 50)] * 2), axis=-1).reshape(-1, 2)
coordinates = scaler.inverse_transform(grid).T.reshape(2, 50, 50)
for axes, (name, (rows, target)) in zip(panels.flat, training_sets.items(), strict=True):
    rows = scaler.inverse_transform(rows)[::5]
    target = target[::5]
    axes.scatter(*rows[~target].T, 4, GREY, linewidth=0, label="other rows")
    axes.scatter(*rows[target].T, 4, ORANGE, linewidth=0, label="blockage")
    risk = models[name].predict_proba(grid)[:, 1].reshape(50, 50)
    axes.contour(*coordinates, risk, [0.5], colors=BLACK)
    axes.set(title=name, xlabel="Flow (L/min)", ylabel="Pressure (bar)")
    axes.label_outer()
handles = axes.get_legend_handles_labels()
figure.legend(*handles, loc="outside upper center", ncols=2, markerscale=3)
page.figure(
    "resampled",
    figure,
    "Every fifth row of each training set. The model raises an alarm above the line. Resampling "
    "slides the line toward the normal rows, and hardly turns it. ADASYN adds more rows "
    "among the normal ones than SMOTE does.",
    alt="Four scatter plots, each with a straight boundary. It lies lower after resampling.",
    data=DATA,
)

# %% [markdown]
# ### Exercise 1: one step of SMOTE
#
# Start at `rows[parent]`. Find the other row that is nearest to it, by Euclidean distance, and
# go `fraction` of the way there. (SMOTE itself picks the parent, one of five neighbours and the
# fraction at random.)
#
# <details><summary>Hint</summary>
#
# `np.linalg.norm(..., axis=1)` gives a distance for each row, and `np.argsort` ranks them. Which
# row comes first?
#
# </details>


# %% tags=["exercise"]
def smote_row(rows: np.ndarray, parent: int, fraction: float) -> np.ndarray:
    """A new row between a parent and its nearest neighbour."""
    # BEGIN SOLUTION
    offsets = rows - rows[parent]
    ranked = np.argsort(np.linalg.norm(offsets, axis=1))
    return rows[parent] + fraction * offsets[ranked[1]]  # ranked[0] is the parent
    # END SOLUTION


# %%
if check.smote_row(smote_row):
    real = X[y]
    synthetic = np.array([smote_row(real, parent, 0.5) for parent in range(len(real))])
    for name, rows in {"real": real, "synthetic": synthetic}.items():
        flow = scaler.inverse_transform(rows)[:, 0]
        print(f"{name} rows: flow from {flow.min():.1f} to {flow.max():.1f} L/min")

# %% [markdown]
# Synthetic rows lie among the real ones. SMOTE cannot invent a kind of blockage that nobody has
# seen.
#
# ## Change the loss
#
# **Class weights** leave the data alone, and make an error on a rare class cost more. With $N$ rows
# in all and $N_j$ in class $j$, each row of that class has the weight
#
# $$w_j = N / N_j.$$
#
# So all classes weigh the same in total. This is the “w” of wLRCL, the next lesson's network.

# %%
models["Weights"] = clone(model).fit(X, y, sample_weight=compute_sample_weight("balanced", y))

# %% [markdown]
# ### Exercise 2: weight the rows
#
# Follow the formula, for any number of classes. They are numbered from 0.
#
# <details><summary>Hint</summary>
#
# `np.bincount` counts each class. An array of labels can serve as an index.
#
# </details>


# %% tags=["exercise"]
def row_weights(labels: np.ndarray) -> np.ndarray:
    """A weight for each row."""
    # BEGIN SOLUTION
    class_weights = len(labels) / np.bincount(labels)
    return class_weights[labels]
    # END SOLUTION


# %%
if check.row_weights(row_weights):
    weights = np.asarray(row_weights(y.astype(int)))
    ratio = weights.max() / weights.min()
    print(f"One blocked row weighs as much as {ratio:.0f} others.")

# %% [markdown]
# ## Or change nothing but the threshold
#
# The **threshold** is the predicted probability above which a model raises an alarm. The last
# remedy keeps the plain model and lowers its threshold: here, to the fraction of the training rows
# that are blocked.
#
# A **precision–recall curve** plots a model's precision against its recall at every threshold.
# **Average precision** is the area under that curve, so it measures how well the model ranks the
# rows, whatever the threshold.

# %%
probabilities = {name: fitted.predict_proba(X_test)[:, 1] for name, fitted in models.items()}
alarms = {name: p > 0.5 for name, p in probabilities.items()}

probabilities["Low threshold"] = probabilities["Plain"]
alarms["Low threshold"] = probabilities["Plain"] > y.mean()

# %% tags=["hide-input"]
# Tabulate the remedies, and plot them on the plain model's curve
table = pd.DataFrame(
    {
        "Remedy": name,
        "Precision": precision_score(y_test, y_pred),
        "Recall": recall_score(y_test, y_pred),
        "Average precision": average_precision_score(y_test, probabilities[name]),
    }
    for name, y_pred in alarms.items()
)
page.table("remedies", table, "Blockages in the test year.", data=DATA)

figure, axes = plt.subplots(figsize=(WIDTH, 3.3))
curve = precision_recall_curve(y_test, probabilities["Plain"])
axes.plot(curve[1], curve[0], color=GREY, label="Plain, at every threshold")
markers = zip(
    table.itertuples(), [*COLOURS.values(), RED], "osDv^x", [8, 15, 10, 8, 8, 6], strict=True
)
for row, colour, marker, size in markers:
    style = {"color": colour, "markersize": size, "fillstyle": "none", "markeredgewidth": 1.6}
    axes.plot(row.Recall, row.Precision, marker, label=row.Remedy, **style)
axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
axes.legend(loc="lower left", labelspacing=0.7)
page.figure(
    "one-curve",
    figure,
    "Every remedy lands on the plain model's curve: each only trades precision for recall.",
    alt="A falling precision-recall curve, with five markers bunched at high recall.",
    data=DATA,
)

# %% [markdown]
# Each remedy gains recall and loses precision, and none ranks the rows better. With flexible models
# like networks, rebalancing can also change what is learnt, for better or worse. The test is the
# same: does it beat the plain model *with a well-chosen threshold*?
#
# ## ROC or precision–recall?
#
# Many papers show another curve. The **ROC curve** (receiver operating characteristic) plots recall
# against the false-alarm rate at every threshold. The area under it, **ROC AUC**, is the
# probability that a random faulty row scores higher than a random normal one. Guessing gives 0.5.
#
# Let us score one model in three plants, where blockages differ only in how common they are.
# Weighting the blocked test rows simulates that. *Which of the two curves will change when the
# fault is rarer?*

# %%
from sklearn.metrics import roc_auc_score, roc_curve

risk = probabilities["Plain"]
plant_weights = {
    prevalence: np.where(y_test, prevalence / y_test.mean(), (1 - prevalence) / (~y_test).mean())
    for prevalence in (0.5, 0.02, 0.001)
}
for prevalence, weights in plant_weights.items():
    auc = roc_auc_score(y_test, risk, sample_weight=weights)
    average_precision = average_precision_score(y_test, risk, sample_weight=weights)
    print(f"{prevalence:5.1%} blocked: ROC AUC {auc:.2f}, avg. precision {average_precision:.2f}")

# %% tags=["hide-input"]
# Plot both curves in the three plants
figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.4))
for (prevalence, weights), colour, width in zip(
    plant_weights.items(), [SKY, ORANGE, BLACK], [5, 2.8, 1], strict=True
):
    false_alarm_rates, recalls, _ = roc_curve(y_test, risk, sample_weight=weights)
    label = f"{100 * prevalence:g}% blocked"
    left.plot(false_alarm_rates, recalls, color=colour, linewidth=width, label=label)
    precisions, recalls, _ = precision_recall_curve(y_test, risk, sample_weight=weights)
    right.plot(recalls, precisions, color=colour, linewidth=width)
left.set(title="ROC", xlabel="False-alarm rate", ylabel="Recall")
right.set(title="Precision–recall", xlabel="Recall", ylabel="Precision")
figure.legend(loc="outside upper center", ncols=3)
page.figure(
    "roc-and-precision-recall",
    figure,
    "One model in three plants. The ROC curves coincide. The precision–recall curves show that "
    "the same recall takes far more false alarms for each true one where the fault is rare.",
    alt="Left: three identical curves near the top left corner. Right: three curves far apart.",
    data=DATA,
)

# %% [markdown]
# Recall and the false-alarm rate are each computed within one class, so the ROC curve cannot depend
# on how common the fault is. Use it to compare a model across plants. To learn whether operators
# can trust the alarms in one plant, use the precision–recall curve.
#
# ## Balanced ensembles
#
# Under-sampling discards most normal rows, so the model depends on which few it happened to keep. A
# **balanced ensemble** trains many models, each on its own under-sampled set, and averages their
# probabilities. EasyEnsemble and balanced random forests are two examples. It matters most for a
# flexible model, so we try a decision tree.

# %%
from imblearn.ensemble import BalancedBaggingClassifier
from sklearn.tree import DecisionTreeClassifier

tree = DecisionTreeClassifier(min_samples_leaf=20)
ensemble_scores = {}
for tree_count in (1, 5, 30):
    ensemble = BalancedBaggingClassifier(tree, tree_count, random_state=seed).fit(X, y)
    score = average_precision_score(y_test, ensemble.predict_proba(X_test)[:, 1])
    ensemble_scores[tree_count] = score
    print(f"ensemble of {tree_count:2}: average precision {score:.2f}")

# %% [markdown]
# Here average precision does rise, so the ensemble is a better model than one tree, and not just a
# moved threshold. The gain comes from averaging: every tree in this comparison saw balanced data.
# On this simple pump, it still does not beat the logistic regression in the table above.
#
# ## The side effect
#
# A model is **calibrated** if, of the rows to which it gives 30%, about 30% are faulty. A
# rebalanced model has learnt about a world where half of all rows are blocked.

# %% tags=["hide-input"]
# Plot what each model says against what happens
figure, axes = plt.subplots(figsize=(WIDTH, 3.3))
axes.plot([0, 1], [0, 1], ":", color=GREY, label="calibrated")
for (name, colour), marker in zip(COLOURS.items(), "osDv^", strict=True):
    observed, predicted = calibration_curve(y_test, probabilities[name], n_bins=7)
    axes.plot(predicted, observed, marker=marker, color=colour, label=name, fillstyle="none")
axes.set(xlabel="Predicted probability of a blockage", ylabel="Fraction that were blocked")
axes.legend()
page.figure(
    "calibration",
    figure,
    "Test rows, in bins by predicted probability. The plain model stays near the diagonal. The "
    "rebalanced ones greatly overstate the risk.",
    alt="The plain model's line follows the diagonal, and four other lines sag far below it.",
    data=DATA,
)

# %% [markdown]
# ### Exercise 3: repair the probabilities
#
# The *odds* of a fault are $p / (1 - p)$: the faulty rows for each normal one, among rows that look
# alike. Under-sampling kept all the faulty rows, but only the fraction `kept_fraction` of the
# others. Work out what that did to the odds, and undo it.
#
# <details><summary>Hint</summary>
#
# Say that 10 faulty and 100 normal rows look alike, and `kept_fraction` is 0.1. What are the odds
# before and after sampling? Odds of $o$ are a probability of $o / (1 + o)$.
#
# </details>


# %% tags=["exercise"]
def undo_under_sampling(p: np.ndarray, kept_fraction: float) -> np.ndarray:
    """True probabilities, from those of an under-sampled model."""
    # BEGIN SOLUTION
    # Sampling had divided the odds by `kept_fraction`, so the true odds are faulty / normal.
    faulty = kept_fraction * p
    normal = 1 - p
    return faulty / (faulty + normal)
    # END SOLUTION


# %%
if check.undo_under_sampling(undo_under_sampling):
    predicted = probabilities["Under-sampling"]
    corrected = undo_under_sampling(predicted, kept_fraction=y.sum() / (~y).sum())
    print(f"mean risk as predicted {predicted.mean():.1%}")
    print(f"mean risk, repaired    {np.mean(corrected):.1%}")
    print(f"rows really blocked    {y_test.mean():.1%}")

# %% [markdown]
# ## Let the costs choose
#
# Say that a false alarm has a cost $C$ of 1, and a missed row one of 10. At a probability $p$, an
# alarm risks $(1 - p) \times 1$ and no alarm risks $p \times 10$. An alarm has the lower **expected
# cost** when
#
# $$p > \frac{C_\text{false alarm}}{C_\text{false alarm} + C_\text{miss}}.$$
#
# With a calibrated model, that gives the threshold with no search at all.

# %%
false_alarm_cost = 1
miss_cost = 10
threshold = false_alarm_cost / (false_alarm_cost + miss_cost)


def compute_cost(y_pred: np.ndarray) -> float:
    """The cost per 1,000 rows of the test year."""
    row_costs = false_alarm_cost * (y_pred & ~y_test) + miss_cost * (~y_pred & y_test)
    return 1000 * row_costs.mean()


# %% tags=["hide-input"]
# Plot the cost at each threshold
figure, axes = plt.subplots(figsize=(WIDTH, 3))
thresholds = np.geomspace(0.008, 0.9, 60)
axes.semilogx(
    thresholds, [compute_cost(probabilities["Plain"] > cutoff) for cutoff in thresholds], color=GREY
)
for name, cutoff in {"like rebalancing": y.mean(), "from costs": threshold, "default": 0.5}.items():
    point = cutoff, compute_cost(probabilities["Plain"] > cutoff)
    axes.plot(*point, "o", color=BLUE)
    text_style = {"xytext": (0, -50), "textcoords": "offset points", "ha": "center"}
    arrow_style = {"arrowstyle": "-", "color": BLUE, "linewidth": 0.6}
    axes.annotate(f"{name}\n{point[1]:.0f}", point, arrowprops=arrow_style, **text_style)
axes.set_xticks([0.01, 0.03, 0.1, 0.3, 0.9], ["0.01", "0.03", "0.1", "0.3", "0.9"])
axes.set(xlabel="Threshold on the plain model", ylabel="Cost per 1,000 rows", ylim=(0, None))
page.figure(
    "costs",
    figure,
    "The threshold from costs lies near the bottom of the curve, without a look at the test year.",
    alt="A U-shaped cost curve. The default and the rebalancing threshold lie up either side.",
    data=DATA,
)

# %% [markdown]
# Balancing the classes also assumes some costs. If one row in 50 is faulty, it treats a miss as
# about 50 times worse than a false alarm. *Set `miss_cost` to 3, then to 50. When is balancing
# about right?*
#
# ## Quiz
#
# **1.** A colleague applies SMOTE to the whole record, and splits it afterwards. What goes wrong?
#
# - **a.** Test rows are blends of training rows, and the test set is no longer imbalanced.
# - **b.** Nothing, if the split is random.
# - **c.** The model trains on too few faults.

# %% [markdown] tags=["answer"]
# **a.** That is the leakage of lesson 2 and the inflated precision of lesson 1 at once. Split
# first, and resample only the training part.

# %% [markdown]
# **2.** Class weights raise recall and lower precision. Average precision stays the same. What has
# changed?
#
# - **a.** The model has learnt new signs of the fault.
# - **b.** The model has overfitted.
# - **c.** In effect, only the threshold.

# %% [markdown] tags=["answer"]
# **c.** The rows are ranked as well as before, and only the threshold has moved. A lower threshold
# on the plain model would do the same, and keep its probabilities true.

# %% [markdown]
# **3.** A miss costs 4 times as much as a false alarm. Where should a calibrated model's threshold
# be?
#
# - **a.** 0.25
# - **b.** 0.2
# - **c.** It depends on how rare the fault is.

# %% [markdown] tags=["answer"]
# **b.** It is 1 / (1 + 4). A calibrated probability already allows for how rare the fault is.

# %% [markdown]
# ## Recap
#
# - Resampling and weights mostly move the threshold. Compare them with a moved one.
# - They distort probabilities, and you can undo that on the odds.
# - ROC AUC ignores how rare the fault is. The precision–recall curve shows it.
# - Choose the threshold from costs or on validation data, never on the test set.
#
# **On real data:** the book's chapter {doc}`../imbalance/rare_faults` tries these remedies on
# networks, and {doc}`../imbalance/alarms` looks at calibration and costs.
