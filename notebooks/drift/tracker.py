# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Our detector: ConceptTracker

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Can one detector, with one parameter, find sudden and slow changes, say what moved, and recognise
a return? On simulated streams, `ConceptTracker` can. Of {{tracker_kinds}} kinds of
change that detectors often miss, it finds even the hardest in
{{tracker_least_found:.0%}} of trials. On stationary noise it raises at most
{{tracker_false:.1f}} false alarms in 100,000 rows of ten columns, and
{{tracker_false_single:.1f}} on one column, but [more on other streams](#false-alarms).
This chapter shows how it works. [The next](comparison) takes it to real
data.
""")

# %% tags=["parameters"]
window = 50  # type: int|str|None The simulated streams stretch with it

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from cpslib.study.charts import shaded_table
from cpslib.study.style import BLUE, GREY, ORANGE, PALETTE, WIDTH, colour
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.parameters import read_parameters

page = ChapterPage("tracker", **read_parameters(globals()))
if window == "auto":
    raise ValueError("window must be an integer on this page; got 'auto', which only IKASL has.")
window = window or 50

# %% [markdown]
# ## One stream, five changes
#
# A *concept* is the way that a stream behaves for a while. Here four noisy columns shift, return to
# the first concept, spread out, become correlated, and creep upward.

# %%
import numpy as np
import pandas as pd

from cpslib import ConceptTracker
from cpslib.datasets.simulated_stream import Change, simulate_stream

changes = [
    Change(30 * window, "shift", columns=(0,), size=2),
    Change(60 * window, "return", concept=0),
    Change(90 * window, "scale", columns=(1,), size=2.5),
    Change(120 * window, "correlation", columns=(2, 3), size=0.9),
    Change(160 * window, "ramp", (3,), size=3, duration=50 * window),
]
stream = simulate_stream(240 * window, 4, changes)
rows = pd.DataFrame(stream.rows, columns=["flow", "heat", "load", "speed"])

events = ConceptTracker(window).update_many(rows)

# %% tags=["hide-input"]
figure, panels = plt.subplots(4, figsize=(WIDTH, 4.6), sharex=True)
for axes, name in zip(panels, rows, strict=True):
    axes.plot(rows[name], color=GREY, linewidth=0.25)
    axes.set(ylabel=name, xlim=(0, len(rows)))
    for event in events:
        has_moved = name in event.moved
        concept_colour = PALETTE[event.concept % len(PALETTE)]
        axes.axvline(event.detected_at, color=concept_colour, linewidth=2.5 if has_moved else 0.6)
        if has_moved:
            axes.axvspan(
                event.onset, event.detected_at, color=concept_colour, alpha=0.3, linewidth=0
            )
top_axis = panels[0].secondary_xaxis("top")
top_axis.set_xticks(
    [e.detected_at for e in events], [f"{e.kind}\n{e.concept}" for e in events], size=9
)
panels[-1].set_xlabel("Row")
page.figure(
    "tracker-stream",
    figure,
    "Each alarm with its kind and its concept's number. It is drawn thick, and shaded back to its "
    "estimated onset, in the columns that moved.",
    alt="Four noisy signals, with a coloured vertical line at each alarm.",
    data="a simulated Gaussian stream",
)
page.table(
    "tracker-events",
    pd.DataFrame(
        {
            "Alarm": event.detected_at,
            "Onset": event.onset,
            "True onset": max((c.row for c in changes if c.row <= event.detected_at), default="–"),
            "Kind": event.kind,
            "What moved": "; ".join(f"{k}: {', '.join(v)}" for k, v in event.moved.items()),
        }
        for event in events
    ),
    "The same events as the detector returns them, in rows from the start. A change of correlation "
    "shows in no single column, so a detector that watches them one by one cannot find it.",
    data="a simulated Gaussian stream",
)

# %% [markdown]
# ## How it works
#
# Take a noisy wave that suddenly repeats twice as fast. Its mean and its spread stay the same.
# Every half window, which we call a *step*, the tracker summarises the latest rows in a few
# numbers, the *features*. One feature measures how much the signal changes over three rows. That
# feature shows the change clearly.

# %%
from cpslib.drift.tracker import extract_window_features

time = np.arange(1500)
noise = np.random.default_rng(0).normal(0, 0.3, len(time))
wave = np.sin(2 * np.pi * time / np.where(time < 1000, 20, 10)) + noise

features, step = extract_window_features(wave, window=50)
(alarm,) = ConceptTracker(window=50).update_many(wave)

# %% tags=["hide-input"]
ends = (np.arange(len(features)) + 1) * step - 1
latest = (ends > alarm.onset + step) & (ends <= alarm.detected_at)
earlier = (ends > 2 * step) & (ends < alarm.onset)
figure, (top, *panels) = plt.subplots(3, figsize=(WIDTH, 4.4), sharex=True)
top.plot(wave, color=GREY, linewidth=0.6)
top.set(ylabel="The rows", xlim=(500, 1250))
for axes, (name, index) in zip(panels, {"Level": 0, "Change in 3 rows": 8}.items(), strict=True):
    feature = features[:, index]
    mean = feature[earlier].mean()
    std = feature[earlier].std()
    axes.axhspan(mean - 2 * std, mean + 2 * std, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(ends[earlier], feature[earlier], "o", color=BLUE, markersize=4, label="the concept")
    axes.plot(ends[latest], feature[latest], "o", color=ORANGE, markersize=4, label="the latest")
    axes.plot(ends[2:], feature[2:], color=GREY, linewidth=0.6, zorder=0)
    axes.set_ylabel(name)
for axes in (top, *panels):
    axes.axvline(alarm.detected_at, color=ORANGE)
panels[-1].set_xlabel("Row")
panels[-1].legend(loc="upper left", ncols=2)
page.figure(
    "tracker-worked",
    figure,
    "A wave, and two of its features. The band shows how much each feature varies within the "
    "concept. The latest levels lie inside it, and the latest changes outside. The vertical "
    "line is the alarm.",
    alt="A wave that speeds up, a level that stays flat, and a feature that jumps out of its band.",
    data="a simulated noisy sine",
)

# %% [markdown]
# 1. **Compute features.** They cover the last three steps. For each column they are the level
#    (mean), the spread (standard deviation), the second lowest and second highest value, and the
#    *rhythm*: the skew, and for lags of 1, 3, 9, … rows, how much the signal changes, how often it
#    rises, and how often it keeps its direction. Each pair of columns also has a correlation. The
#    most extreme values are clipped first, so that a few random spikes do not count.
# 2. **Score.** For each feature, take the mean $r$ over the latest 4 or 8 steps and the mean $c$
#    over the concept. The feature's score is $(r - c)^2 / v$, where $v$ is how much the feature
#    varies without a change: within the concept, and among those latest steps. A cycle or a short
#    burst makes $v$ larger, and so scores low. The score is reduced if the concept is young, if
#    only 4 steps support it, or if the feature reached its new value slowly.
# 3. **Decide.** The *evidence* is a weighted sum of the scores. An alarm needs a fixed amount for
#    each column, plus a multiple of the *baseline evidence*, which is the stream's mean evidence
#    between changes.
# 4. **Test other time scales.** A *jump*, where half a window's rows lie many standard deviations
#    from a column's level, raises an alarm at once. A *trend* is a step or a ramp that is too small
#    for rule 3, and is found by fitting both shapes to the last 24 to 64 windows. A ramp is
#    reported once, as gradual. A *reversal*, where a steep rise turns into a fall or the other way
#    round, is reported again.
# 5. **Recognise.** The new features are scored against each earlier concept, as in rule 2. If one
#    is close enough, it has returned.
# 6. **Start the new concept.** The columns that changed start without statistics. A column that
#    clearly had no part in a large change keeps its statistics, so a second change in it can be
#    detected straight away. After a jump, the new level is noted at once, so that the end of a
#    short stop is reported too.
#
# The constants are in `cpslib/drift/tracking/config.py`. [The next chapter](comparison) shows how
# they were chosen, and how much each rule contributes. The trials below use seeds that played no
# part in that choice.
#
# ## Changes that detectors often miss
#
# Each change must be found within a set number of windows. IKASL waits for a rise and then a fall,
# so it is always late where only one window is allowed.

# %%
from cpsstudy.experiments import simulated_drift as trials
from cpsstudy.runner import obtain

page.show_source(trials.HardKinds.run_scenario)

# %%
DETECTORS = ["ConceptTracker", "IKASLDetector"]
scenario_records = obtain([trials.HardKinds(name, window) for name in DETECTORS])
tracker_table, ikasl_table = (
    pd.DataFrame(record.result["kinds"]).set_index("kind") for record in scenario_records
)

# %% tags=["hide-input"]
page.glue(tracker_kinds=len(tracker_table), tracker_least_found=tracker_table.found.min())
table = {
    "Found": tracker_table.found.map("{:.0%}".format),
    "By IKASL": ikasl_table.found.map("{:.0%}".format),
    "Windows allowed": tracker_table.windows,
    "Delay (rows)": tracker_table.delay,
    "Said to move": tracker_table.moved,
}
page.table(
    "tracker-kinds",
    pd.DataFrame(table).rename_axis("Change"),
    f"The fraction of {scenario_records[0].experiment.trials} trials with an alarm in time, the "
    "tracker's median "
    "delay, and what it most often names first. σ is the standard deviation of the noise.",
    data=scenario_records,
    digits=0,
    main="Found",
)

# %% [markdown]
# ## False alarms
#
# A sensitive detector is of no use if it also raises alarms when nothing changes. These streams
# never change.

# %%
page.show_source(trials.measure_false_alarm_rate)

# %%
false_alarm_records = obtain(
    [trials.FalseAlarms("ConceptTracker", window, columns=n) for n in (10, 3, 1)]
)
false_alarm_rates = pd.DataFrame(
    {record.experiment.columns: record.result for record in false_alarm_records}
)

# %% tags=["hide-input"]
stationary = false_alarm_rates.loc[list(trials.STATIONARY_BACKGROUNDS)]
page.glue(tracker_false=stationary[10].max(), tracker_false_single=stationary[1].max())
backgrounds = {
    "gaussian": "Gaussian noise",
    "student": "Heavy-tailed noise (Student's t, 3 degrees of freedom)",
    "autoregressive": "Autocorrelated noise (each row keeps 0.9 of the last)",
    "fast cycles": "Cycles of up to 3 windows",
    "spikes": "Noise with 30σ spikes in 1 to 2% of the rows",
    "slow cycles": "Cycles of 10 to 40 windows",
    "switching loads": "Loads that switch every few windows",
    "appliances": "Appliances that run at random times",
}
page.table(
    "tracker-false",
    false_alarm_rates.rename(
        index=backgrounds, columns=lambda n: f"{n} column{'s' * (n > 1)}"
    ).rename_axis("Stream"),
    "False alarms in 100,000 rows. The first five rows are the stationary streams.",
    data=false_alarm_records,
    digits=1,
)

# %% [markdown]
# With few columns, a random fluctuation in one feature weighs more, so false alarms are more
# common, above all in a stream's first 50 windows, while its baseline is not yet known. Until
# a slow cycle has turned, nothing can tell it from a ramp. If your data has a daily cycle, a window
# of at least a third of a day hides it.
#
# ## How small a change does it find?

# %%
page.show_source(trials.measure_detection_rate)

# %%
sensitivity_records = obtain([trials.Sensitivity(name, window) for name in DETECTORS])
detection_rates = {
    r.experiment.detector: pd.DataFrame(r.result["changes"]) for r in sensitivity_records
}

# %% tags=["hide-input"]
units = {"shift": "Shift (σ)", "scale": "Spread (times)", "correlation": "Correlation, from 0"}
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.9), sharey=True)
for axes, (kind, unit) in zip(panels, units.items(), strict=True):
    for name, table in detection_rates.items():
        subset = table[table.kind == kind]
        axes.plot(
            subset["size"], 100 * subset.found, "o-", color=colour(name), markersize=4, label=name
        )
    axes.set(xlabel=unit, ylim=(-4, 104))
    axes.grid(axis="y")
panels[0].set_ylabel("Found in five windows (%)")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "tracker-sensitivity",
    figure,
    "The fraction of changes found in time, by their size. Two of ten Gaussian columns change, in "
    f"{sensitivity_records[0].experiment.trials} trials for each point.",
    alt="Three rising curves for each detector: shifts, changes of spread, and correlations.",
    data=sensitivity_records,
)

# %% [markdown]
# A longer window averages more rows into each feature, and so finds smaller changes. The price
# is a later alarm.
#
# ## Gradual drift
#
# A ramp should be found before it ends, be called gradual, and be reported only once. One that
# takes just a few windows is over before the alarm comes.

# %%
(ramp_record,) = obtain([trials.SlowRamps("ConceptTracker", window)])
ramp_table = pd.DataFrame(ramp_record.result["ramps"]).set_index("windows")

# %% tags=["hide-input"]
headings = {"early": "Found before its end", "gradual": "Called gradual", "once": "Reported once"}
page.table(
    "tracker-ramps",
    ramp_table[list(headings)].rename(columns=headings).map("{:.0%}".format).rename_axis("Windows"),
    "A rise of 3σ in two Gaussian columns of ten, by how long it takes.",
    data=ramp_record,
)

# %% [markdown]
# ## Other backgrounds, and 1 to 200 columns

# %% jupyter={"source_hidden": true}
show_text("""
These streams mix shifts of 1.5σ to 4σ, spreads that change two- to fourfold, and returns. The
tracker discounts whatever a column does by itself, so the more it fluctuates, the larger a change
must be. {term}`F1` is 1 when every change gets one alarm in time, and no alarm is
false.
{term}`Balanced accuracy <balanced accuracy>` is 1 when every return is told from a new concept,
and 0.5 by chance.
""")

# %%
(mixed_record,) = obtain([trials.MixedChanges("ConceptTracker", window)])
cases = pd.DataFrame(mixed_record.result["cases"])

# %% tags=["hide-input"]
titles = {"f1": "F1", "recurrence": "Return or new: balanced accuracy"}
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.1), sharey=True)
for axes, (measure, title) in zip(panels, titles.items(), strict=True):
    grid = cases.pivot_table(measure, "background", "columns", sort=False, dropna=False)
    grid = grid.rename(index={"student": "heavy-tailed", "autoregressive": "autocorrelated"})
    shaded_table(axes, grid, (grid.to_numpy() - 0.3) / 0.85, ".2f")
    axes.set(title=title, xlabel="Columns")
page.figure(
    "tracker-widths",
    figure,
    "ConceptTracker on about 40 changes for each cell. Darker is better.",
    alt="Two grids of scores, with a row for each background and a column for each width.",
    data=mixed_record,
)
