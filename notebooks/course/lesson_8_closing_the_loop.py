# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 8. Closing the loop
#
# Now both problems come at once. The pump's faults are rare, its duty changes, and its labels come
# late. After a drift, old rows mislead the model, so we would like to drop them. But they hold the
# few examples of the rare faults. We will build a **closed loop**, a model that is retrained as the
# stream goes on, and look for a way to keep those examples.
#
# **You will learn to**
#
# - replay a stream with late labels, without peeking;
# - compare retraining on a timer with retraining on a detector's alarm;
# - explain why a short memory loses rare faults, and what to do about it.
#
# **Time:** about 45 minutes. **You need:** lessons 1, 2, 5 and 7. On the first run, a cell pauses
# while numba compiles it.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cpslib.drift.scoring import changes_of
from cpslib.faults.scores import average, confusion, interval, per_class, resample
from cpslib.faults.splits import DAY, WEEK
from cpslib.study.course.checks import lesson_8 as check
from cpslib.study.course.pump import FAULTS, UNITS, simulate_pump
from cpslib.study.page import Page
from cpslib.study.style import BLACK, GREEN, PINK, RED, WIDTH, YELLOW

page = Page("lesson_8_closing_the_loop")
DATA = "a simulated pump"


def mark_duties(axes: plt.Axes) -> None:
    """Shade the weeks of heavy and of throttled duty."""
    edges = np.linspace(0, weeks, len(duties) + 1)
    for duty, name, colour in [(1, "heavy duty", YELLOW), (2, "throttled", PINK)]:
        is_active = np.repeat(np.equal(duties, duty), 2)
        style = {"color": colour, "alpha": 0.3, "linewidth": 0, "label": name}
        transform = axes.get_xaxis_transform()
        axes.fill_between(np.repeat(edges, 2)[1:-1], 0, 1, is_active, transform=transform, **style)
    axes.set_xlim(0, weeks)


# %% [markdown]
# ## A pump with three duties
#
# A **duty** is the way in which the pump is being run.
# Under *heavy* duty (1) a healthy pump shakes and runs hot, much like a worn bearing under the
# usual duty (0). When it is *throttled* (2), it looks blocked. Nobody tells the model which duty
# is on. Its features are each sensor's mean over the last hour.

# %%
duties = [0, 0, 0, 0, 1, 1, 1, 0, 0, 2, 2, 2, 2, 1, 1, 0, 0, 0, 2, 2, 1, 1, 1, 1]
weeks = 4 * len(duties)
readings, labels = simulate_pump(weeks, seed, duties)
features = readings.rolling(4, min_periods=1).mean()

# %% [markdown]
# A drift detector watches the readings, with no labels. Its window is a day, so that the daily
# cycle and a fault of a few hours are both part of a concept.

# %%
from cpslib import ConceptTracker

events = ConceptTracker(window=DAY).update_many(readings)
for event in events:
    week = event.detected_at / WEEK
    print(f"week {week:4.1f}: concept {event.concept}, {event.kind}")

# %% tags=["hide-input"]
# Plot the daily means, the duties and the alarms
daily = readings.groupby(np.arange(len(readings)) // DAY).mean()
figure, panels = plt.subplots(2, figsize=(WIDTH, 3.4), sharex=True)
for axes, sensor in zip(panels, ["vibration", "flow"], strict=True):
    mark_duties(axes)
    axes.plot(daily.index / 7, daily[sensor], color=BLACK, linewidth=0.7)
    axes.set_ylabel(f"{sensor.capitalize()}\n({UNITS[sensor]})")
alarm_weeks = [event.detected_at / WEEK for event in events]
marker_style = {"transform": panels[0].get_xaxis_transform(), "clip_on": False}
panels[0].plot(
    alarm_weeks, [1.04] * len(alarm_weeks), "v", color=GREEN, label="alarm", **marker_style
)
panels[1].set_xlabel("Week")
figure.align_ylabels()
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    "duties",
    figure,
    f"Daily means of two sensors. The duty changes {len(changes_of(duties))} times, and the "
    f"detector raises {len(events)} alarms. An alarm that follows no change of duty is false, "
    "and costs a needless retraining.",
    alt="Two traces that step between three levels, with an alarm just after each step.",
    data=DATA,
)

# %% [markdown]
# ## Labels come late
#
# An alarm does not repair a model. That takes labels, and ours arrive a day after their rows, when
# a technician has looked. To score a loop honestly we **replay** the stream: predict each row as it
# comes, and train only on what was known by then.
#
# ### Exercise 1: what may we train on?
#
# The label of row `r` arrives at time `r + delay`. It is now time `now`, and we keep the latest
# `memory` labelled rows. Which rows are they?
#
# <details><summary>Hint</summary>
#
# Find the newest labelled row first. Remember that `np.arange` leaves out its end.
#
# </details>


# %% tags=["exercise"]
def training_rows(now: int, delay: int, memory: int) -> np.ndarray:
    """Their indices, in order."""
    # BEGIN SOLUTION
    stop = now - delay + 1  # one past the newest labelled row
    return np.arange(max(stop - memory, 0), stop)
    # END SOLUTION


# %%
if check.training_rows(training_rows):
    change = 4 * WEEK * changes_of(duties)[0]
    for days in (3, 7, 14, 29):
        rows = np.array(training_rows(change + days * DAY, DAY, 4 * WEEK))
        new_fraction = np.mean(rows >= change)
        print(f"{days:2} days after a change, {new_fraction:4.0%} of the memory is new")

# %% [markdown]
# ## When to retrain
#
# `ClosedLoop` does that bookkeeping for any scikit-learn model. A **policy** is a rule for when to
# retrain, and we try four. The loop's **memory** is the labelled rows that it trains on: here, the
# latest four weeks. After an alarm, the loop waits for a week of new rows before it trains. As in
# lesson 7, the detector has to beat a timer that acts about as often.

# %%
from cpslib import ClosedLoop

model = make_pipeline(StandardScaler(), LogisticRegression())


def replay_stream(X: pd.DataFrame, known: np.ndarray | None = None, **policy: object) -> tuple:
    """Each week's confusion matrix, and the number of retrainings.

    `known` is true for the rows whose labels ever arrive. By default they all do.
    """
    given_labels = labels if known is None else np.where(known, labels, np.nan)
    settings = {"memory": 4 * WEEK, "warm_up": 4 * WEEK} | policy
    loop = ClosedLoop(model, **settings)
    y_pred = loop.run(X, given_labels, label_delay=DAY, watch=readings)
    rows = y_pred.index.to_numpy()
    weekly_counts = confusion(labels[rows], y_pred.to_numpy(int), 4, rows // WEEK)
    return weekly_counts, len(loop.actions) - 1


runs = {
    "Never": replay_stream(features),
    "Every 13 weeks": replay_stream(features, every=13 * WEEK),
    "Every 2 weeks": replay_stream(features, every=2 * WEEK),
    "On alarm": replay_stream(features, detector=ConceptTracker(DAY), wait=WEEK),
}

# %% tags=["hide-input"]
# Plot each policy's false alarms through time
figure, panels = plt.subplots(4, figsize=(WIDTH, 4.8), sharex=True, sharey=True)
for axes, (name, (weekly_counts, _)) in zip(panels, runs.items(), strict=True):
    normal = weekly_counts[4:, 0]
    mark_duties(axes)
    false_alarm_percent = 100 * normal[:, 1:].sum(axis=1) / normal.sum(axis=1).clip(1)
    axes.stairs(false_alarm_percent, np.arange(4, weeks + 1), fill=True, color=RED)
    axes.set(title=name, ylim=(0, 100))
axes.set_xlabel("Week")
figure.supylabel("Normal rows predicted faulty (%)", fontsize=10.5)
figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "floods",
    figure,
    "A change of duty sets off a flood of false fault alarms, until the model is retrained. The "
    "detector ends each flood early, with few retrainings.",
    alt="Four timelines of false alarms: long blocks without retraining, short spikes with it.",
    data=DATA,
)


# %% tags=["hide-input"]
# Tabulate the scores
def tabulate_scores(label: str, runs: dict, caption: str) -> None:
    table_rows = []
    for name, (weekly_counts, retrainings) in runs.items():
        total = weekly_counts.sum(axis=0)
        low, high = interval(average(resample(weekly_counts)))
        table_rows.append(
            {"Policy": name, "Retrained": retrainings}
            | {"Macro-F1": f"{average(total):.2f} ({low:.2f}–{high:.2f})"}
            | {"Leak F1": per_class(total)[3]}
        )
    caption += " In brackets are 90% intervals from whole weeks."
    page.table(label, pd.DataFrame(table_rows), caption, data=DATA)


tabulate_scores("policies", runs, "All the weeks after the first four.")

# %% [markdown]
# Retraining on an alarm scores about as well as retraining every 2 weeks, with a small fraction of
# the retrainings. But look at the leaks: even fresh models do badly on them.
#
# ## A short memory forgets rare faults
#
# A model cannot predict a class that it has never seen. Leaks fill one row in a hundred, so four
# weeks hold dozens of them *on average*. But they come in episodes.
#
# ### Exercise 2: how often does the memory lack a fault?
#
# Look at every window of `memory` consecutive rows. What fraction of them hold no row of `fault`?
#
# <details><summary>Hint</summary>
#
# A record of 10 rows has 8 windows of 3. A loop is fine. `np.convolve` or `np.cumsum` is faster.
#
# </details>


# %% tags=["exercise"]
def blind_share(labels: np.ndarray, fault: int, memory: int) -> float:
    """The fraction of the windows without this fault."""
    # BEGIN SOLUTION
    cumulative = np.cumsum(np.append(0, labels == fault))
    window_counts = cumulative[memory:] - cumulative[:-memory]
    return np.mean(window_counts == 0)
    # END SOLUTION


# %%
if check.blind_share(blind_share):
    thinned_labels = labels[::8]  # quicker, and no episode is shorter than this
    print("weeks", *(f"{name:>9}" for name in FAULTS[1:]))
    for span in (1, 4, 12):
        fractions = [blind_share(thinned_labels, fault, span * WEEK // 8) for fault in (1, 2, 3)]
        print(f"{span:5}", *(f"{fraction:9.0%}" for fraction in fractions))

# %% [markdown]
# No class weight can help a model that has no example to weigh. We could remember everything,
# but old rows come from other duties, where the same reading meant something else.
#
# ## Make old examples count again
#
# A fault pushes the readings away from *whatever is normal at the time*. If the model gets the
# **deviation** from normal instead of the reading, a leak from last year looks like a leak today.
# For “normal” we take the median of the last three days, which needs no labels.
#
# ### Exercise 3: deviation from the recent past
#
# From each value, subtract the median of the last `span` values, itself included. At the start, use
# as many as there are.
#
# <details><summary>Hint</summary>
#
# Look at how `features` was made, at the top of this lesson. `pd.Series(values)` has `rolling` too.
#
# </details>


# %% tags=["exercise"]
def deviation(values: np.ndarray, span: int) -> np.ndarray:
    """Each value, less the median of the recent past."""
    # BEGIN SOLUTION
    baseline = pd.Series(values).rolling(span, min_periods=1).median()
    return values - baseline.to_numpy()
    # END SOLUTION


# %% [markdown]
# Once your function passes, the next cell replays the stream with your features. *Which will
# matter more, the features or the memory?*

# %%
if check.deviation(deviation):
    deviations = features.copy()
    for sensor in features:
        deviations[sensor] = deviation(np.array(features[sensor]), 3 * DAY)
    timer_policy = {"every": 13 * WEEK}
    feature_runs = {
        "Readings, 4 weeks": runs["Every 13 weeks"],
        "Readings, all": replay_stream(features, memory=None, **timer_policy),
        "Deviations, 4 weeks": replay_stream(deviations, **timer_policy),
        "Deviations, all": replay_stream(deviations, memory=None, **timer_policy),
    }
    tabulate_scores("memory", feature_runs, "Features and memory, retrained every 13 weeks.")

# %% [markdown]
# With deviations and a long memory, retraining every 13 weeks beats every policy of the first
# table. The best answer to this drift was a feature that does not drift.
#
# It worked because our duties only shift the readings, and our faults are short. A fault that grows
# over weeks would be absorbed into the baseline, and vanish. So keep the detector: its alarms tell
# a person that the plant has changed.
#
# ## Quiz
#
# **1.** A loop retrains at the very row of each alarm, on the labels that it has. Labels take a
# week, and the alarm comes after two days. What does the new model learn?
#
# - **a.** The new concept.
# - **b.** The old concept again.
# - **c.** An even mix of both.

# %% [markdown] tags=["answer"]
# **b.** The newest label is from five days before the change. The labels' delay limits a loop as
# much as the detector's does.

# %% [markdown]
# **2.** Labels never come, so someone proposes to retrain on the model's own predictions. What
# happens when heavy duty begins?
#
# - **a.** It learns that heavy duty is a bearing fault, and grows surer of it.
# - **b.** It slowly corrects itself.
# - **c.** Nothing changes.

# %% [markdown] tags=["answer"]
# **a.** Its mistakes become its labels. A loop needs some truth from outside.

# %% [markdown]
# **3.** A bearing wears out over two months, and the detector reports a drift. What should happen?
#
# - **a.** Retrain at once, with the new state as normal.
# - **b.** Lengthen the window until the alarm goes away.
# - **c.** Someone should look at the pump.

# %% [markdown] tags=["answer"]
# **c.** A detector says that the readings have changed, and cannot say whether that is healthy. A
# loop that adapts to everything will adapt to a fault too.

# %% [markdown]
# ## Recap
#
# - Replay with the labels' true delay, and compare a detector with a timer that acts as often.
# - Size the memory by the rarest fault's episodes, and watch each class's score.
# - Before you retrain more often, look for features that the drift leaves alone.
#
# **On real data:** the book's chapter {doc}`../imbalance/closed_loop` runs these policies on a
# building's air conditioners, where the changes are far less tidy.
