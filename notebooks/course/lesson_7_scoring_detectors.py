# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 7. Scoring a detector
#
# “It found every drift” is easy to achieve: raise an alarm at every row. A fair score has to count
# the false alarms and the delay as well. It should also show that the detector beats a clock, which
# raises an alarm at regular intervals and never looks at the data.
#
# **You will learn to**
#
# - match alarms to changes, and turn the result into F1 and a delay;
# - find the score that a dummy gets for nothing;
# - compare detectors fairly, and measure false alarms on a stream with no drift;
# - test a model prequentially, and detect drift in its errors with DDM.
#
# **Time:** about 60 minutes. **You need:** F1 from lesson 1, and lesson 5. On the first run, a few
# cells pause while numba compiles them.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.study.course.checks import lesson_7 as check
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, GREY, RED, SKY, WIDTH, colour

page = Page("lesson_7_scoring_detectors")
DATA = "simulated streams"

# %% [markdown]
# ## Alarms and changes
#
# We simulate streams of four columns whose level or spread changes now and then. Their noise is
# *autocorrelated*: each row resembles the last, as in most sensors. Half of the streams are for
# tuning, and we will not touch the others until the end.

# %%
from cpslib.datasets.simulated_stream import random_changes, simulate_stream

background = "autoregressive"  # the kind of noise, in every stream of this lesson


def make_stream(number: int) -> tuple[np.ndarray, list[int]]:
    changes = random_changes(8000, 4, every=900, seed=number)
    stream = simulate_stream(8000, 4, changes, background, seed=number)
    return stream.rows, [change.row for change in changes]


streams = [make_stream(100 * seed + number) for number in range(12)]
tuning_streams = streams[:6]
test_streams = streams[6:]

# %% [markdown]
# Our first detector is from the library river, and we run one on each column. **ADWIN** (adaptive
# windowing) keeps a window of recent values, and raises an alarm when the window's older and newer
# parts have different means. The smaller its setting δ (delta), the more evidence it needs. After
# an alarm we restart it, and ignore it for 100 rows.

# %%
from river.drift import ADWIN

from cpslib.study.drift.peers import per_column


def run_adwin(rows: np.ndarray, delta: float) -> list[int]:
    return per_column(partial(ADWIN, delta), rows.tolist(), quiet=100)


rows, changes = tuning_streams[0]
alarms = run_adwin(rows, delta=1e-14)
print("changes:", changes)
print("alarms: ", alarms)

# %% [markdown]
# An alarm seldom falls exactly on its change, so we need rules.
#
# 1. An alarm counts at the row where it is **raised**, whatever it says about the past.
# 2. It is right if it comes at most a **tolerance** after a change. Choose that from the plant's
#    needs, before you see any result. As real changes are marked only roughly, this book also
#    accepts an alarm up to a quarter of the tolerance early.
# 3. **One alarm for each change.** A second one is false.

# %%
from cpslib.drift.scoring import Score, match, score

tolerance = 250
result = score(alarms, changes, tolerance)
print(f"{result.found} found, {result.missed} missed, {result.false_alarms} false")

# %% tags=["hide-input"]
# Plot the stream, and judge each alarm
figure, (top, bottom) = plt.subplots(2, figsize=(WIDTH, 3.7), sharex=True, height_ratios=[3, 1])
stacked_rows = (rows - rows.mean(axis=0)) / np.ptp(rows, axis=0) + np.arange(4)
top.plot(stacked_rows, color=BLACK, linewidth=0.3)
top.set(ylabel="Column", yticks=range(4))
for change in changes:
    for axes in (top, bottom):
        span = change - tolerance / 4, change + tolerance
        band = axes.axvspan(*span, color=SKY, alpha=0.35, linewidth=0)
band.set_label("in time for a change")
true_alarms = match(alarms, changes, tolerance)
false_alarms = [alarm for alarm in alarms if alarm not in true_alarms]
bottom.plot(list(true_alarms), [0] * len(true_alarms), "o", color=BLUE, label="right alarm")
bottom.plot(
    false_alarms, [1] * len(false_alarms), "x", color=RED, markeredgewidth=1.8, label="false alarm"
)
bottom.set(xlabel="Row", xlim=(0, len(rows)), ylim=(1.7, -0.7), yticks=[], ylabel="Alarms")
figure.legend(loc="outside upper center", ncols=3)
page.figure(
    "matching",
    figure,
    "One stream, and ADWIN's alarms. Each band surrounds a change, and can take one alarm.",
    alt="Four noisy traces with shaded bands. Below, alarms are marked as right or false.",
    data=DATA,
)

# %% [markdown]
# ### Exercise 1: the delays
#
# For each change, find the first alarm that rule 2 accepts, and note its delay in rows. An early
# one has a negative delay. Skip a change that has none. Both lists are sorted, and the changes are
# far apart.
#
# <details><summary>Hint</summary>
#
# For one change, list `alarm - change` for all the alarms, and keep those that are in range.
#
# </details>


# %% tags=["exercise"]
def delays(alarms: list, changes: list, tolerance: int) -> list:
    """A delay for each change that is found, in order."""
    # BEGIN SOLUTION
    found = []
    for change in changes:
        lags = [alarm - change for alarm in alarms]
        in_time = [lag for lag in lags if -tolerance / 4 <= lag <= tolerance]
        found += in_time[:1]  # the first, if there is one
    return found
    # END SOLUTION


# %%
if check.delays(delays):
    print("ADWIN:             ", delays(alarms, changes, tolerance))
    print("alarm on every row:", delays(list(range(8000)), changes, tolerance))

# %% [markdown]
# An alarm on every row finds every change, and even seems to see it coming. In a simulation, a
# negative delay is always luck. F1 counts the false alarms too. Here precision is the fraction of
# the alarms that are right, and recall is the fraction of the changes that are found.
#
# ### Exercise 2: one F1 for many streams
#
# Each argument has a count for each stream. Pool the streams, so that every change counts alike.
#
# <details><summary>Hint</summary>
#
# Add up first. All the alarms are `found + false_alarms`, and all the changes are `found + missed`.
#
# </details>


# %% tags=["exercise"]
def pooled_f1(found: np.ndarray, false_alarms: np.ndarray, missed: np.ndarray) -> float:
    """F1 over all the streams together."""
    # BEGIN SOLUTION
    true_alarms = found.sum()
    errors = false_alarms.sum() + missed.sum()
    return 2 * true_alarms / (2 * true_alarms + errors)
    # END SOLUTION


# %%
if check.pooled_f1(pooled_f1):
    found = np.array([len(changes)])
    print(f"alarm on every row: F1 {pooled_f1(found, len(rows) - found, 0 * found):.3f}")

# %% [markdown]
# ## Beat the clock
#
# An alarm on every row is too easy to beat. A better dummy is the **clock**, which raises an alarm
# at a fixed interval. We give it the best interval. *What F1 do you expect of something that never
# looks at the data?*


# %%
def run_clock(rows: np.ndarray, period: int) -> list[int]:
    return list(range(period, len(rows), period))


def score_detector(detect: Callable, streams: list, tolerance: int = tolerance) -> Score:
    scores = [score(detect(rows), changes, tolerance) for rows, changes in streams]
    return sum(scores, Score())


def find_best_period(tolerance: int) -> int:
    return max(
        range(100, 2000, 50),
        key=lambda period: (
            score_detector(partial(run_clock, period=period), tuning_streams, tolerance).f1
        ),
    )


# %% tags=["hide-input"]
# Plot the best clock's F1 at each tolerance
tolerances = [50, 100, 150, 250, 400, 600, 800]
clock_f1 = [
    score_detector(
        partial(run_clock, period=find_best_period(candidate)), tuning_streams, candidate
    ).f1
    for candidate in tolerances
]
figure, axes = plt.subplots(figsize=(WIDTH, 2.7))
axes.plot(tolerances, clock_f1, "o-", color=GREY)
axes.axvline(tolerance, color=BLACK, linestyle=":", linewidth=1)
axes.text(tolerance + 10, 0.05, "our tolerance")
axes.set(xlabel="Tolerance (rows)", ylabel="F1 of the best clock", ylim=(0, 1), xlim=(0, None))
page.figure(
    "clock",
    figure,
    "A dummy on the tuning streams. As the tolerance nears the time between changes, it earns a "
    "score that would look good in a paper.",
    alt="The clock's F1 rises steadily with the tolerance.",
    data=DATA,
)

# %% [markdown]
# So an F1 means little without its tolerance and the clock's score beside it.
#
# ## Delay against false alarms
#
# Every detector has a setting that makes it more cautious. It then raises fewer false alarms, but
# is later and misses more. The default may be a poor choice for your data.

# %%
deltas = [2e-3, 1e-5, 1e-10, 1e-20, 1e-40, 1e-80]  # river's default first
sweep = {delta: score_detector(partial(run_adwin, delta=delta), tuning_streams) for delta in deltas}
best_delta = max(sweep, key=lambda delta: sweep[delta].f1)

# %% tags=["hide-input"]
# Plot the trade-off
figure, panels = plt.subplots(3, figsize=(WIDTH, 4.2), sharex=True)
names = [f"{delta:g}" for delta in deltas]
fields = {"False alarms": "false_alarms", "Median delay\n(rows)": "median_delay", "F1": "f1"}
for axes, (title, field) in zip(panels, fields.items(), strict=True):
    values = [getattr(result, field) for result in sweep.values()]
    axes.plot(names, values, "o-", color=colour("ADWIN"), clip_on=False)
    axes.set(ylabel=title, ylim=(min(0, *values), 1 if field == "f1" else 1.1 * max(values)))
    axes.grid(axis="y")
axes.set_xlabel("ADWIN's δ, from sensitive to cautious")
figure.align_ylabels()
page.figure(
    "trade",
    figure,
    "ADWIN on the tuning streams. Caution removes false alarms and adds delay, until the alarms "
    "come too late to count.",
    alt="As delta shrinks, false alarms fall, the delay rises, and F1 climbs to a peak.",
    data=DATA,
)

# %% [markdown]
# ## A fair comparison
#
# Now the settings are fixed, and we open the test streams. IKASL and this book's own
# `ConceptTracker` join in, each with a window of a fifth of the tolerance. We also run everything
# on a long stream with **no drift**, where every alarm is false.

# %%
from cpslib import ConceptTracker, IKASLDetector


def run_windowed(detector_class: type, rows: np.ndarray) -> list[int]:
    events = detector_class(window=tolerance // 5).update_many(rows)
    return [event.detected_at for event in events]


detectors = {
    "Clock, tuned": partial(run_clock, period=find_best_period(tolerance)),
    "ADWIN, default": partial(run_adwin, delta=deltas[0]),
    "ADWIN, tuned": partial(run_adwin, delta=best_delta),
    "IKASLDetector": partial(run_windowed, IKASLDetector),
    "ConceptTracker": partial(run_windowed, ConceptTracker),
}
stationary = simulate_stream(50_000, 4, [], background, seed=seed).rows
results = {name: score_detector(detect, test_streams) for name, detect in detectors.items()}
stationary_alarms = {name: len(detect(stationary)) for name, detect in detectors.items()}

# %% tags=["hide-input"]
# Tabulate the results
page.table(
    "detectors",
    pd.DataFrame(
        {"Detector": name, "F1": result.f1, "Found": result.found, "False": result.false_alarms}
        | {"Delay": f"{result.median_delay:.0f}" if result.found else None}
        | {"No drift": stationary_alarms[name]}
        for name, result in results.items()
    ),
    f"The test streams have {sum(len(changes) for _, changes in test_streams)} changes. The delay "
    "is the median in rows, over the changes that were found. “No drift” counts alarms in "
    f"{len(stationary):,} rows without a change.",
    data=DATA,
)

# %% [markdown]
# Compare the two ADWINs. Had we shown only the default, any other detector would have looked good.
# Then read the table as a sceptic. `ConceptTracker` is our own entry, and was developed on streams
# from this very simulator. It also has the longest delay. And IKASL's window was not tuned.
#
# ## Why false alarms pile up
#
# Why not just run a statistical test on each window, at the usual 1% level? Because a detector
# never stops testing.
#
# ### Exercise 3: the chance of a false alarm
#
# Each column is tested once in each window. With no drift, each test raises an alarm with the
# probability `alpha`, independently of the others.
#
# <details><summary>Hint</summary>
#
# What is the chance that one test raises no alarm? That none of them does?
#
# </details>


# %% tags=["exercise"]
def chance_of_alarm(alpha: float, columns: int, windows: int) -> float:
    """The probability of at least one false alarm."""
    # BEGIN SOLUTION
    no_alarm = (1 - alpha) ** (columns * windows)
    return 1 - no_alarm
    # END SOLUTION


# %%
if check.chance_of_alarm(chance_of_alarm):
    print("48 sensors, tested hourly for a week:")
    for alpha in (0.01, 1e-4, 1e-6):
        probability = chance_of_alarm(alpha, columns=48, windows=7 * 24)
        print(f"alpha {alpha:<7g}{probability:7.1%}")

# %% [markdown]
# It gets worse. The usual tests assume independent rows, and ours are not. Here is a t-test between
# two windows of the stream without drift, as it is and with its rows shuffled.

# %%
from scipy.stats import ttest_ind

shuffled = np.random.default_rng(seed).permutation(stationary)
for name, values in {"shuffled": shuffled, "in order": stationary}.items():
    old, new = values.reshape(-1, 2, 50, 4).swapaxes(0, 1)
    rejects = ttest_ind(old, new, axis=1).pvalue < 0.01
    print(f"{name}: a test at the 1% level rejects {rejects.mean():.0%} of the time")

# %% [markdown]
# That is why ADWIN needed so tiny a δ. Measure a false-alarm rate on drift-free data like yours,
# and do not take it from the theory.
#
# ## When labels arrive: DDM
#
# So far no detector has seen a label. If labels arrive soon after their rows, we can watch the
# model's errors, and find the real drift that lesson 5 could not. In **prequential testing** (test,
# then train), the model predicts each row before it learns from it, so every prediction is a fair
# test.
#
# **DDM** (drift detection method) tracks the error rate $p$ over the $n$ rows so far, and its
# standard error $s = \sqrt{p(1 - p) / n}$. It remembers $p_\text{min}$ and $s_\text{min}$ from the
# row where $p + s$ was lowest. DDM raises an alarm when
#
# $$p + s > p_\text{min} + 3\,s_\text{min}.$$

# %%
from river.drift.binary import DDM
from river.naive_bayes import GaussianNB

from cpslib.datasets.sea import INPUTS, generate_sea

sea = generate_sea(concept_rows=3000, thresholds=(8, 12), seed=seed)  # lesson 5's real drift


def run_prequential(use_ddm: bool) -> tuple[list[bool], list[int]]:
    """Whether each prediction was wrong, and the rows at which the model was replaced."""
    model = GaussianNB()
    detector = DDM(warm_start=500)  # no alarm in a model's first 500 rows
    errors = []
    resets = []
    for row, (x, label) in enumerate(zip(sea[INPUTS].to_dict("records"), sea.label, strict=True)):
        errors.append(model.predict_one(x) != label)  # test first
        model.learn_one(x, label)  # then train
        detector.update(errors[-1])
        if use_ddm and detector.drift_detected:
            model = GaussianNB()
            resets.append(row)
    return errors, resets


baseline_errors, _ = run_prequential(use_ddm=False)
ddm_errors, ddm_alarms = run_prequential(use_ddm=True)
print("the rule changes at row 3000, and DDM raises alarms at", ddm_alarms)

# %% tags=["hide-input"]
# Plot the prequential error with and without DDM
figure, axes = plt.subplots(figsize=(WIDTH, 3))
axes.plot(pd.Series(baseline_errors).rolling(300).mean(), color=GREY, label="never replaced")
axes.plot(pd.Series(ddm_errors).rolling(300).mean(), color=BLUE, label="replaced on alarm")
axes.axvline(3000, color=BLACK, linestyle=":", linewidth=1, label="change")
axes.plot(ddm_alarms, [0.03] * len(ddm_alarms), "^", color=RED, label="DDM's alarm")
axes.set(xlabel="Row", ylabel="Error rate, last 300 rows", ylim=(0, None))
figure.legend(loc="outside upper center", ncols=4)
page.figure(
    "ddm",
    figure,
    "Both models learn from every row. After the change, the old rows mislead the model that is "
    "never replaced, and it recovers slowly. A tenth of the labels are wrong, so the error rate "
    "stays above about 0.1.",
    alt="Two error curves jump at the change. One drops soon after an alarm, the other slowly.",
    data="a simulated SEA stream",
)

# %% [markdown]
# DDM ignores a drift that does no harm, and needs a label for every row that it watches. With rare
# faults, the error rate hardly changes even if the model misses all of them, as lesson 1 showed for
# accuracy.
#
# ## Quiz
#
# **1.** At row 5,000 a detector reports a drift “that began at row 1,010”. The true change was at
# row 1,000. What is its delay?
#
# - **a.** 4,000 rows.
# - **b.** 10 rows.
# - **c.** 3,990 rows.

# %% [markdown] tags=["answer"]
# **a.** Nobody could act before row 5,000. A good estimate of the onset helps in choosing rows to
# retrain on, but it is another score.

# %% [markdown]
# **2.** Detector A has a shorter median delay than B. Is it the quicker one?
#
# - **a.** Yes, by definition.
# - **b.** Yes, if both have the same tolerance.
# - **c.** Not necessarily.

# %% [markdown] tags=["answer"]
# **c.** The median covers only the changes that were found. A may find just the large, easy ones,
# or raise so many alarms that one is always near. Read a delay with its recall and false alarms.

# %% [markdown]
# **3.** A benchmark has a change exactly every 1,000 rows. What is wrong with it?
#
# - **a.** Nothing, if the tolerance is short.
# - **b.** A tuned clock gets a perfect score.
# - **c.** F1 cannot be computed.

# %% [markdown] tags=["answer"]
# **b.** And so may a detector whose windows happen to line up with the changes. Our simulator
# spaces them at random for that reason.

# %% [markdown]
# ## Recap
#
# - Fix the tolerance first, match one alarm to one change, and report F1 with the delay.
# - Show a tuned clock, tune every baseline, and score on streams that the tuning has not seen.
# - Count the false alarms on a long stream with no drift.
# - With prompt labels, test each row before training on it, and watch the errors.
#
# **On real data:** the book's chapter {doc}`../drift/comparison` holds this contest on recordings
# of people and plants, and shows where each detector loses.
