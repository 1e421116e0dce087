# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. Kinds of drift
#
# A model assumes that tomorrow will be like its training data. Plants wear, seasons turn and
# operators change settings: the stream **drifts**. Labels would show the damage, but they come late
# or never. How much can we see without them?
#
# **You will learn to**
#
# - name a drift by how it comes, and by what it changes;
# - measure the distance between two windows, and know what each measure is blind to;
# - say which drifts no detector can find without labels.
#
# **Time:** about 45 minutes. **You need:** mean, standard deviation and correlation. Lessons 1 to 4
# are not needed.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.study.course.checks import lesson_5 as check
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, GREEN, GREY, ORANGE, WIDTH

page = Page("lesson_5_kinds_of_drift")
DATA = "simulated streams"

# %% [markdown]
# ## How it comes
#
# A **concept** is a state of the stream in which its statistics do not change. A **drift** leads
# from one concept to another. Our simulator lays changes over noise with a standard deviation, σ,
# of 1.

# %%
from cpslib.datasets.simulated_stream import Change, simulate_stream

step_up = Change(1000, "shift", size=3)
scenarios = {
    "Abrupt: a part is replaced": [step_up],
    "Gradual: a part wears": [Change(500, "ramp", size=3, duration=2000)],
    "Reoccurring: a setting returns": [step_up, Change(2000, "return")],
    "No drift: a brief spike": [step_up, Change(1020, "return")],
}
streams = {
    name: simulate_stream(3000, 1, changes, seed=seed).rows[:, 0]
    for name, changes in scenarios.items()
}

# %% tags=["hide-input"]
# Plot the four streams
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 4), sharex=True, sharey=True)
for axes, (name, values) in zip(panels.flat, streams.items(), strict=True):
    axes.plot(values, ".", color=GREY, markersize=1.5, label="rows")
    axes.plot(pd.Series(values).rolling(25).mean(), color=BLUE, lw=1.2, label="mean of 25 rows")
    axes.set(title=name, xlabel="Row", ylabel="Reading (σ)")
    axes.label_outer()
handles = axes.get_legend_handles_labels()
figure.legend(*handles, loc="outside upper center", ncols=2, markerscale=5)
page.figure(
    "drift-in-time",
    figure,
    "Three drifts and a spike. For its first rows, the spike is exactly the abrupt drift.",
    alt="Four noisy streams: a step, a slope, a step that later returns, and a brief spike.",
    data=DATA,
)

# %% [markdown]
# Each calls for its own response: retrain now, retrain from time to time, fetch the old model, or
# do nothing. And only waiting tells a spike from a drift, so every detector has a delay.
#
# ## What it changes
#
# A drift need not move the mean. Here are three changes to a stream with two columns, and a control
# with none. We keep a window from before each change, and one from after it.

# %%
kinds = {
    "Nothing": Change(1000, "shift", size=0),
    "Level": Change(1000, "shift", size=1.5),
    "Spread": Change(1000, "scale", size=2.5),
    "Correlation": Change(1000, "correlation", (0, 1), size=0.9),
}
pairs = {}
for name, change in kinds.items():
    rows = simulate_stream(2000, 2, [change], seed=seed).rows
    pairs[name] = rows[:1000], rows[1000:]

# %% tags=["hide-input"]
# Plot the windows before and after
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.9), sharex=True, sharey=True)
for axes, name in zip(panels, ["Level", "Spread", "Correlation"], strict=True):
    for rows, colour, when in zip(pairs[name], [GREY, BLUE], ["before", "after"], strict=True):
        axes.scatter(*rows.T, 3, colour, linewidth=0, label=when)
    axes.set(title=name, xlabel="Column 0 (σ)", xlim=(-6, 6), ylim=(-4.5, 4.5))
panels[0].set_ylabel("Column 1 (σ)")
handles = axes.get_legend_handles_labels()
figure.legend(*handles, loc="outside upper center", ncols=2, markerscale=3)
page.figure(
    "what-changes",
    figure,
    "All three are plain to the eye. In the last, each column on its own is just as it was.",
    alt="A round cloud of points moves right, grows wide, or collapses onto a diagonal.",
    data=DATA,
)

# %% [markdown]
# A **drift detector** is a program that raises an alarm when the stream changes. It needs a number
# for “these windows differ”. Start with the simplest.
#
# ### Exercise 1: how far has the mean moved?
#
# For each column, give the size of the move in units of the *old* window's standard deviation.
# *Which of the four pairs will it notice?*
#
# <details><summary>Hint</summary>
#
# `mean(axis=0)` and `std(axis=0)` give one number for each column.
#
# </details>


# %% tags=["exercise"]
def shift(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """A distance for each column. Both windows are rows by columns."""
    # BEGIN SOLUTION
    mean_change = new.mean(axis=0) - old.mean(axis=0)
    return np.abs(mean_change) / old.std(axis=0)
    # END SOLUTION


# %%
if check.shift(shift):
    for name, (old, new) in pairs.items():
        print(f"{name:12} largest shift {max(shift(old, new)):.2f}")

# %% [markdown]
# ### Beyond the mean
#
# To see more than the mean, compare whole distributions. A window's **cumulative curve** (empirical
# distribution function) gives, for each value, the fraction of its rows that are at or below it.
# The **Kolmogorov–Smirnov (KS) distance** is the widest vertical gap between the cumulative curves
# of two windows.

# %% tags=["hide-input"]
# Plot the cumulative curves
from scipy.stats import ks_2samp

figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.7), sharex=True, sharey=True)
for axes, name in zip(panels, ["Level", "Spread", "Correlation"], strict=True):
    old, new = (rows[:, int(name == "Correlation")] for rows in pairs[name])
    axes.ecdf(old, color=GREY, label="before")
    axes.ecdf(new, color=BLUE, label="after")
    location = ks_2samp(old, new).statistic_location
    axes.vlines(
        location,
        np.mean(old <= location),
        np.mean(new <= location),
        ORANGE,
        lw=3,
        label="widest gap",
    )
    axes.set(title=name, xlabel="Changed column (σ)", xlim=(-5, 5))
panels[0].set_ylabel("Fraction at or below")
figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    "ks",
    figure,
    "The KS distance sees a change of level or of spread. It takes one column at a time, so it "
    "misses the correlation.",
    alt="Pairs of S-shaped curves: one shifted, one flatter, and one lying on top of its partner.",
    data=DATA,
)

# %% [markdown]
# ### Exercise 2: the KS distance
#
# The two samples may differ in length, and may hold the same value more than once.
#
# <details><summary>Hint</summary>
#
# `np.mean(old <= point)` is the old curve's height at `point`. The curves only step at the samples'
# values, so those are the only points to try.
#
# </details>


# %% tags=["exercise"]
def ks_distance(old: np.ndarray, new: np.ndarray) -> float:
    """The widest gap between the cumulative curves of two 1-D samples."""
    # BEGIN SOLUTION
    points = np.concatenate([old, new])
    gaps = [np.mean(old <= point) - np.mean(new <= point) for point in points]
    return np.abs(gaps).max()
    # END SOLUTION


# %%
if check.ks_distance(ks_distance):
    for name, (old, new) in pairs.items():
        column_distance = max(map(ks_distance, old.T, new.T))
        product = ks_distance(old.prod(axis=1), new.prod(axis=1))
        print(f"{name:12} columns {column_distance:.2f}, product {product:.2f}")

# %% [markdown]
# The product of the two columns reveals the correlation. A detector sees only what its
# summary of a window keeps. Note too that “nothing” does not score 0: a threshold has to clear that
# noise.
#
# ## Against what?
#
# We must also choose which window is the old one. The obvious choice is the one just before.


# %%
def from_previous(values: np.ndarray, window: int) -> np.ndarray:
    means = values.reshape(-1, window).mean(axis=1)
    return np.abs(np.diff(means))


# %% tags=["hide-input"]
# Plot a distance along the abrupt stream and the gradual one
def plot_distances(distance_function: Callable, caption: str) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 2.4), sharey=True)
    for axes, (name, values) in zip(panels, streams.items(), strict=False):
        axes.plot(np.arange(200, 3001, 100), distance_function(values, 100), ".-", color=BLUE)
        axes.set(title=name, xlabel="Row", ylim=(0, 3.6))
    panels[0].set_ylabel("Distance (σ)")
    alt = "The distance through time, for an abrupt drift and for a gradual one."
    page.figure(distance_function.__name__.replace("_", "-"), figure, caption, alt=alt, data=DATA)


plot_distances(from_previous, "Each window of 100 rows against the one before.")

# %% [markdown]
# The gradual drift goes just as far as the abrupt one, and never shows.
#
# ### Exercise 3: catch the slow drift
#
# Keep the first window as a fixed **reference**, and measure each later window's mean against it.
# The stream's length is a multiple of `window`.
#
# <details><summary>Hint</summary>
#
# Start from `from_previous`. Only its last line has to change.
#
# </details>


# %% tags=["exercise"]
def from_reference(values: np.ndarray, window: int) -> np.ndarray:
    """A distance for each window but the first."""
    # BEGIN SOLUTION
    first, *later = values.reshape(-1, window).mean(axis=1)
    return np.abs(np.array(later) - first)
    # END SOLUTION


# %%
if check.from_reference(from_reference):
    plot_distances(from_reference, "Each window against the first.")

# %% [markdown]
# Against a fixed reference both drifts show. The distance then stays high for good, so after an
# alarm the detector needs a new reference.

# %% [markdown]
# ## What cannot be seen
#
# So far we have watched how the inputs are distributed. A model depends on something else: the rule
# that leads from inputs to labels. A change in the inputs alone is called **virtual drift**, and a
# change in the rule is **real drift**.
#
# SEA is a simulated stream by [Street and Kim](https://doi.org/10.1145/502512.502568). It has three
# random inputs, and a label that says whether `x1 + x2` is under a threshold. We make two such
# streams. In one, the unused input `x3` jumps halfway. In the other, the threshold does.

# %%
from cpslib.datasets.sea import INPUTS, generate_sea

virtual = generate_sea(concept_rows=3000, thresholds=(8, 8), seed=seed)
virtual.loc[3000:, "x3"] += 4
real = generate_sea(concept_rows=3000, thresholds=(8, 12), seed=seed)

# %% [markdown]
# A model learns from each stream's first 1,000 rows. For each later window we note its accuracy,
# which needs labels, and the inputs' largest KS distance from the training rows, which does not.

# %%
from sklearn.linear_model import LogisticRegression


def monitor_stream(stream: pd.DataFrame) -> pd.DataFrame:
    training_rows = stream[:1000]
    measurements = {}
    model = LogisticRegression().fit(training_rows[INPUTS], training_rows.label)
    for stop in range(1250, len(stream) + 1, 250):
        window = stream[stop - 250 : stop]
        distance = ks_2samp(training_rows[INPUTS], window[INPUTS]).statistic.max()
        measurements[stop] = distance, model.score(window[INPUTS], window.label)
    return pd.DataFrame(measurements, ["distance", "accuracy"]).T


monitored = {"Virtual drift": monitor_stream(virtual), "Real drift": monitor_stream(real)}

# %% tags=["hide-input"]
# Plot what the detector sees, above what matters
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 3.9), sharex=True, sharey="row")
for (top, bottom), (name, measurements) in zip(panels.T, monitored.items(), strict=True):
    top.plot(measurements.distance, ".-", color=BLUE)
    bottom.plot(measurements.accuracy, ".-", color=GREEN)
    top.set(title=name, ylim=(0, 0.55))
    bottom.set(xlabel="Row", ylim=(0.45, 1))
    for axes in (top, bottom):
        axes.axvline(3000, color=BLACK, linestyle=":", linewidth=1)
panels[0, 0].set_ylabel("KS distance\n(needs no labels)")
panels[1, 0].set_ylabel("Accuracy\n(needs labels)")
page.figure(
    "virtual-and-real",
    figure,
    "The change is at the dotted line. On the left, an alarm and no harm. On the right, harm and "
    "no alarm. A tenth of SEA's labels are wrong, which caps the accuracy.",
    alt="Left: the distance jumps and accuracy holds. Right: the distance holds, accuracy drops.",
    data="simulated SEA streams",
)

# %% [markdown]
# No better detector would help on the right. The inputs of that stream are, row for row, those of a
# stream with no drift at all:

# %%
stationary = generate_sea(concept_rows=3000, thresholds=(8, 8), seed=seed)
print("same inputs:", real[INPUTS].equals(stationary[INPUTS]))
print("same labels:", real.label.equals(stationary.label))

# %% [markdown]
# Detectors without labels are useful because, in a plant, one cause often changes both: a new
# setting moves the readings *and* what counts as normal. Lesson 8 has such a case. To see the
# other changes, keep labelling a few rows.
#
# ## Quiz
#
# **1.** Management lowers the threshold for “too hot”, and the labels follow it. Nothing changes in
# the plant. What is that?
#
# - **a.** Virtual drift, which the sensors will show.
# - **b.** Real drift, which the sensors will not show.
# - **c.** No drift.

# %% [markdown] tags=["answer"]
# **b.** The same readings now have another label. Only labels, or a note from management, can tell
# you.

# %% [markdown]
# **2.** You have no labels, so you watch the fraction of rows that the model predicts as faulty.
# Can that find the real drift above?
#
# - **a.** Yes, since the model makes more errors.
# - **b.** Yes, with a long enough window.
# - **c.** No.

# %% [markdown] tags=["answer"]
# **c.** The predictions, and the model's confidence too, are computed from the inputs. If those are
# distributed as before, so is everything made from them.

# %% [markdown]
# **3.** A detector with a window of one hour raises an alarm every morning and every evening. What
# is the best remedy?
#
# - **a.** A window of a day, so that the cycle is part of the concept.
# - **b.** Retraining twice a day.
# - **c.** A shorter window.

# %% [markdown] tags=["answer"]
# **a.** What counts as drift depends on the time scale, and the window sets it. The price is a
# later alarm when something does change.

# %% [markdown]
# ## Recap
#
# - Drift can be abrupt, gradual or reoccurring, and can change level, spread or correlation.
# - A detector is a summary of a window, a reference and a threshold. Each has its blind spot.
# - Without labels you see changes in the inputs, harmful or not, and never a change in the rule
#   alone.
#
# **On real data:** the book's chapter {doc}`../drift/energy` follows a household's electricity use,
# and {doc}`../drift/sea` tests a published claim to find SEA's drifts without labels.
