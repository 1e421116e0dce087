# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Lab 2. Choose a drift detector's window
#
# [Jayaratne et al.](https://doi.org/10.1007/s44163-021-00007-z) use IKASL to find, without labels,
# the moments when a person changes activity. Every windowed detector makes you choose how long a
# window is. In this lab you make that choice on one person, and test it on another.
#
# **You will learn to**
#
# - run IKASL and `ConceptTracker` on a recording, and score their alarms;
# - explain how the window trades false alarms against delay;
# - check whether a tuned setting carries over to new data.
#
# **Time:** about an hour. **You need:** lessons 5 to 7.
#
# The students' notebook downloads two wrist recordings from PAMAP2, the paper's data set, which
# Reiss and Stricker collected and labelled. The book's page uses simulated recordings instead, and
# so does your notebook if the download fails. Every figure and table says which data it shows.

# %% tags=["parameters"]
use_real_data = False  # type: bool Whether to use the paper's data, or else a simulated substitute
seed = 0  # type: int Another seed simulates other recordings

# %% tags=["hide-input"]
# Set-up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cpslib.datasets.pamap2 import ACTIVITIES
from cpslib.drift.scoring import Score, changes_of, match, score
from cpslib.study.course.checks import labs as check
from cpslib.study.course.wrist_lab import Recording, load_recordings
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, GREEN, GREY, RED, SKY, WIDTH

page = Page("lab_2_window")
COLOURS = {"IKASL, paper's rule": SKY, "IKASL, default": BLUE, "ConceptTracker": GREEN}

# %% [markdown]
# ## The data
#
# A sensor on the wrist measures acceleration and rotation about three axes. The person lies down,
# sits, stands, does housework, takes the stairs, walks and runs. We tune on one person, and keep a
# second one for the test.

# %%
tuning, test = load_recordings([101, 102], use_real_data, seed)
changes = changes_of(tuning.labels)
durations = np.diff([0, *changes, len(tuning.labels)]) / tuning.rate
print("Data:", tuning.description)
print(f"{len(tuning.rows):,} rows at {tuning.rate} rows a second")
for start, seconds in zip([0, *changes], durations, strict=True):
    print(f"{ACTIVITIES[tuning.labels[start]]:11}{seconds:4.0f} s")

# %% [markdown]
# ## Three detectors and a dummy
#
# - **IKASL with the paper's rule** raises an alarm when the distance between consecutive layers
#   peaks above a fixed threshold. The paper gives no threshold, so we use 0.14, which the book's
#   chapter {doc}`../drift/activity` found to suit PAMAP2's wrist recordings.
# - **IKASL by default** is lesson 6's version, which learns its threshold from recent distances.
# - **`ConceptTracker`** is this book's own detector, from lesson 7.
#
# As in lesson 7, we fix the **tolerance** before we see any result: an alarm is right if it comes
# within 70 seconds after a change, which is about as long as the shortest activity. It stays the
# same for every window.

# %%
from cpslib import ConceptTracker, IKASLDetector
from cpslib.drift.ikasl import IKASLSettings

TOLERANCE_SECONDS = 70
paper_rule = IKASLSettings(linkage="nearest", peak_threshold=0.14)
detectors = {
    "IKASL, paper's rule": lambda window: IKASLDetector(window, settings=paper_rule),
    "IKASL, default": IKASLDetector,
    "ConceptTracker": ConceptTracker,
}


def find_alarms(name: str, recording: Recording, window_seconds: int) -> list[int]:
    detector = detectors[name](window_seconds * recording.rate)
    return [event.detected_at for event in detector.update_many(recording.rows)]


def score_alarms(alarms: list[int], recording: Recording) -> Score:
    return score(alarms, changes_of(recording.labels), TOLERANCE_SECONDS * recording.rate)


# %% [markdown]
# ## Sweep the window
#
# *Which errors do you expect from a window of 2 seconds, and which from one of 40?*

# %%
windows = np.array([2, 5, 10, 20, 40])  # seconds
alarms = {
    name: {window: find_alarms(name, tuning, window) for window in windows.tolist()}
    for name in detectors
}
sweep = {name: [score_alarms(rows, tuning) for rows in alarms[name].values()] for name in detectors}

# %% [markdown]
# The dummy is lesson 7's clock, with the period that scores best on the tuning recording.


# %%
def score_clock(recording: Recording, period_seconds: int) -> Score:
    period = period_seconds * recording.rate
    return score_alarms(list(range(period, len(recording.rows), period)), recording)


clock_period = max(range(30, 400, 10), key=lambda seconds: score_clock(tuning, seconds).f1)

# %% tags=["hide-input"]
# Plot each detector's scores against the window
figure, panels = plt.subplots(3, figsize=(WIDTH, 5.6), sharex=True)
window_names = [str(window) for window in windows]
for (name, scores), marker in zip(sweep.items(), "os^", strict=True):
    style = {"marker": marker, "color": COLOURS[name], "clip_on": False}
    panels[0].plot(window_names, [result.f1 for result in scores], label=name, **style)
    panels[1].plot(window_names, [result.false_alarms for result in scores], **style)
    panels[2].plot(window_names, [result.median_delay / tuning.rate for result in scores], **style)
panels[0].axhline(score_clock(tuning, clock_period).f1, color=GREY, linestyle="--", label="Clock")
panels[0].set(ylabel="F1", ylim=(0, 1))
panels[1].set(ylabel="False alarms", ylim=(0, None))
panels[2].set(ylabel="Median delay (s)", xlabel="Window (s)")
figure.align_ylabels()
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    "lab-sweep",
    figure,
    "Scores on the tuning recording. The delay covers only the changes that were found, so it "
    "means little where F1 is low: one late alarm may happen to fall near the next change.",
    alt="Three panels of lines: F1, false alarms and delay against the window's length.",
    data=tuning.description,
)

# %% [markdown]
# A count of false alarms does not say why they were false. The next figure shows where the alarms
# of the paper's rule fall.

# %% tags=["hide-input"]
# Plot the alarms of the paper's rule at each window
minute = 60 * tuning.rate
tolerance = TOLERANCE_SECONDS * tuning.rate
figure, (top, bottom) = plt.subplots(2, figsize=(WIDTH, 4), sharex=True, height_ratios=[2, 3])
acceleration = tuning.rows.acc_x[:: tuning.rate // 5]
top.plot(acceleration.index / minute, acceleration, color=BLACK, linewidth=0.3)
top.set_ylabel("Acceleration\n(m/s²)")
for change in changes:
    top.axvline(change / minute, color=SKY, linewidth=1)
    span = (change - tolerance / 4) / minute, (change + tolerance) / minute
    band = bottom.axvspan(*span, color=SKY, alpha=0.3, linewidth=0)
for index, alarm_rows in enumerate(alarms["IKASL, paper's rule"].values()):
    true_rows = list(match(alarm_rows, changes, tolerance))
    false_rows = np.setdiff1d(alarm_rows, true_rows)
    (false_marks,) = bottom.plot(false_rows / minute, [index] * len(false_rows), "x", color=RED)
    true_minutes = np.divide(true_rows, minute)
    (true_marks,) = bottom.plot(true_minutes, [index] * len(true_rows), "o", color=BLUE)
bottom.set_yticks(range(len(windows)), window_names)
bottom.set(xlabel="Time (minutes)", ylabel="Window (s)", ylim=(len(windows) - 0.5, -0.5))
figure.align_ylabels()
labels = ["in time for a change", "right alarm", "false alarm"]
figure.legend([band, true_marks, false_marks], labels, loc="outside upper center", ncols=3)
page.figure(
    "lab-alarms",
    figure,
    "One sensor and the changes of activity, above the alarms of IKASL with the paper's rule.",
    alt="A sensor trace, and five lines of alarms that thin out as the window grows.",
    data=tuning.description,
)

# %% [markdown]
# **Question 1.** The paper's rule has false alarms at both ends of the sweep. How do they differ?

# %% [markdown] tags=["answer"]
# A short window sees each movement within an activity as a change, so its false alarms are
# scattered through the activities. A long window's alarms mostly follow real changes, but too late:
# the rule waits for the distance to fall again, which takes up to three windows. A late alarm
# counts as a false alarm and as a missed change.

# %% [markdown]
# ## Choose a window
#
# The recording has only about ten changes, so one alarm more or less moves F1 by about 0.05.
# Windows whose F1 is that close are tied, and among those we prefer the shortest, which raises its
# alarms soonest.
#
# ### Exercise: the shortest good window
#
# Return the shortest window whose F1 is at most `margin` below the best. The windows may be in any
# order.
#
# <details><summary>Hint</summary>
#
# A comparison of `f1` with a number gives a mask, and a mask can index `windows`.
#
# </details>


# %% tags=["exercise"]
def select_window(windows: np.ndarray, f1: np.ndarray, margin: float) -> int:
    """One of the `windows`. `f1` has a score for each."""
    # BEGIN SOLUTION
    is_tied = f1 >= f1.max() - margin
    return windows[is_tied].min()
    # END SOLUTION


# %% [markdown]
# Once your function passes, the next cell runs each detector with its chosen window on the second
# person. *Will the scores rise or fall?*

# %%
if check.select_window(select_window):
    results = {}  # for each detector: its window, its F1 in tuning, and its score in the test
    for name, scores in sweep.items():
        tuning_f1 = pd.Series([result.f1 for result in scores], windows)
        window = int(select_window(windows, tuning_f1.to_numpy(), margin=0.05))
        test_score = score_alarms(find_alarms(name, test, window), test)
        results[name] = window, tuning_f1[window], test_score
    clock_f1 = score_clock(tuning, clock_period).f1
    results["Clock"] = clock_period, clock_f1, score_clock(test, clock_period)
    table = pd.DataFrame(
        [(name, window, result.f1, f1) for name, (window, f1, result) in results.items()],
        columns=["Detector", "Window (s)", "Test F1", "Tuning F1"],
    )
    caption = "Each detector at its chosen window. For the clock, the window is its period."
    page.table("lab-test", table, caption, data=f"{tuning.description}; {test.description}")

# %% [markdown]
# **Question 2.** Which column would you report, and how sure are you of the ranking?

# %% [markdown] tags=["answer"]
# The test F1, beside the clock's. The tuning F1 is one of the best of several tries on the same
# recording, so on average it is too high. With about ten changes, a difference of 0.1 is two
# alarms, and another person could reverse it. Even the test F1 is optimistic on PAMAP2, where the
# threshold of 0.14 was chosen with both of these people in view.

# %% [markdown]
# **Question 3.** The clock reads no sensor. Why can it score as well as a detector here? Look at
# the activities' durations at the top of the lab.

# %% [markdown] tags=["answer"]
# The subjects followed a protocol, so many activities last nearly the same time, and the tolerance
# is a large part of that time. A tuned clock can then keep in step with the changes, as lesson 7's
# quiz warned. A detector that does not clearly beat the clock has shown little on this recording.

# %% [markdown]
# **Question 4.** A nurse needs to know within 15 seconds that a patient has got up. What changes?

# %% [markdown] tags=["answer"]
# The tolerance, and with it the best window. Set `TOLERANCE_SECONDS` to 15 and run again: alarms
# from long windows are now too late, and the clock's score falls too. A best window holds only for
# the tolerance under which it was chosen.

# %% [markdown]
# ## Go further
#
# - Swap the two subjects, or try others from 101 to 108. Is the same window chosen?
# - Tune `peak_threshold` together with the window. Does the test F1 gain as much as the tuning F1?
#
# The book's chapter {doc}`../drift/drift_window_length` runs this sweep on eight subjects, with
# intervals.
