# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% tags=["parameters"]
file = ""  # type: str The file or directory to monitor; by default, the simulated pump
window = None  # type: int|None By default, chosen as `cpslib drift` does
results = None  # type: object `cpslib drift --report` passes its results

# %%
from collections import Counter
from math import ceil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from cpscli.drift.changes import ChangeEvent, count_decimal_places
from cpscli.drift.command import find_changes
from cpscli.drift.counters import compute_increments
from cpscli.drift.profile import CycleRemover
from cpscli.drift.row_buffer import RowBuffer
from cpscli.drift.state import MonitoredRun
from cpscli.drift.summary import find_unmonitored_segments
from cpscli.io.example import provide_file_or_example
from cpscli.io.report_page import ReportPage, format_row_time, set_time_axis, truncate_name
from cpslib.datasets.table.cells import format_count, format_names
from cpslib.datasets.table.timestamps import format_timestamps
from cpslib.study.style import BLACK, BLUE, GREY, PALETTE, RED, WIDTH

MAX_RUNS = 40
MAX_SIGNALS = 8
MAX_PLOTTED_EVENTS = 60
MAX_LISTED_EVENTS = 2000
MAX_POINTS = 500
HATCH_STYLE = {"facecolor": "none", "edgecolor": GREY, "hatch": "////", "linewidth": 0}

if results is None:
    with provide_file_or_example(file) as path:
        results = find_changes(path, {}, window=window)
source = Path(file).name or "a simulated pump"
page = ReportPage()
has_several_runs = len(results.runs) > 1
events = [(run, event) for run in results.runs for event in run.events]

# %%
page.show_text(f"Drift in {source}", "h1")
headline, *caveats = results.summary
if events:
    kind_counts = Counter(event.kind for _, event in events).most_common()
    column_counts = Counter(name for _, event in events for name in event.columns)
    top_columns = [name for name, _ in column_counts.most_common(3)]
    page.show_text(
        f"{headline[:-1]}: {', '.join(f'{count:,} {kind}' for kind, count in kind_counts)}. "
        f"{'The columns that change most often are' if len(column_counts) > 3 else 'They are in'} "
        f"{format_names(top_columns)}."
    )
else:
    page.show_text(f"{headline} One that is faint or brief would not show.")
if caveats:
    page.show_list(caveats)

# %%
if events:
    page.show_text("The changes", "h2")
    listed_rows = []
    for run, event in events[:MAX_LISTED_EVENTS]:
        alarm, onset = format_timestamps(event.timestamps)
        listed_rows.append((run.name, onset, event.description, event.kind, event.concept, alarm))
    listing = pd.DataFrame(
        listed_rows,
        pd.RangeIndex(1, len(listed_rows) + 1, name="No."),
        ["Run", "Onset", "What moved", "Kind", "Concept", "Alarm"],
    )
    caption = (
        "The onset is where a change seems to start, and the alarm is when there were enough rows "
        "to be sure. A concept is one way of behaving, and a reoccurring change goes back to an "
        "earlier one. Level is the mean, spread the standard deviation, and rhythm how quickly a "
        "signal swings."
    )
    if any(change.removed_cycle for _, event in events for change in event.column_changes):
        caption += (
            " A level with its cycle removed is what the signal would average over a whole day or "
            "week, so it can differ from the readings at that hour."
        )
    if len(events) > MAX_LISTED_EVENTS:
        caption += f" These are the first {MAX_LISTED_EVENTS:,}."
    if not has_several_runs:
        listing = listing.drop(columns="Run")
    page.table("changes", listing, caption, data=source)


# %%
def get_signal(run: MonitoredRun, name: str, remove_cycle: bool = True) -> tuple[str, np.ndarray]:
    """Return a title and the values of a column, as the detector received them."""
    table = run.table
    values = table.values[:, table.names.index(name)]
    column = run.monitor.column_names.index(name)
    (group,) = (group for group in run.monitor.groups if column in group.config.columns)
    if column in group.config.counters:
        name = f"increments of {name}"
        values = compute_increments(values)
    if remove_cycle and column in group.cycle_removers:
        times = RowBuffer(table.values, table.times, table.rows).get_calendar_times()
        name = f"{name}, cycle removed"
        values = CycleRemover(group.cycle_removers[column].profile).subtract(values, times)
    return name, values


def get_concept_segments(run: MonitoredRun) -> pd.DataFrame:
    """Return the rows from each onset to the next, with their concept."""
    drifts = [event for event in run.events if event.kind not in ("silent", "stuck")]
    edges = np.maximum.accumulate([0, *(event.onset for event in drifts), len(run.table)])
    concepts = [0, *(event.concept for event in drifts)]
    return pd.DataFrame({"start": edges[:-1], "stop": edges[1:], "concept": concepts})


def plot_signal(axes: Axes, values: np.ndarray, start: int, stop: int) -> None:
    """Plot one signal. Many rows become a line of bin means and a band with 90% of the values."""
    bin_size = ceil((stop - start) / MAX_POINTS)
    bins = pd.Series(values[start:stop]).groupby(np.arange(stop - start) // bin_size)
    means = bins.mean()
    rows = start + bin_size * means.index + (bin_size - 1) / 2
    if bin_size > 1:
        low, high = bins.quantile([0.05, 0.95]).to_numpy().reshape(-1, 2).T
        axes.fill_between(rows, low, high, color=BLACK, alpha=0.16, linewidth=0)
    axes.plot(rows, means, color=BLACK, linewidth=0.7)
    axes.ticklabel_format(axis="y", useOffset=False)


def shade_segments(axes: Axes, segments: pd.DataFrame, **style: object) -> None:
    spans = list(zip(segments.start, segments.stop - segments.start, strict=True))
    axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), zorder=0, **style)


def show_overview(run: MonitoredRun, label: str) -> None:
    """Plot the signals on their concepts' colours, hatched where they were not monitored."""
    row_count = len(run.table)
    segments = get_concept_segments(run)
    unmonitored = pd.DataFrame(find_unmonitored_segments(run))
    concept_sizes = (segments.stop - segments.start).groupby(segments.concept).sum()
    largest_concepts = sorted(concept_sizes.nlargest(len(PALETTE) - 2).index)
    colours = dict(zip(largest_concepts, PALETTE, strict=False))
    event_counts = Counter(name for event in run.events for name in event.columns)
    all_names = run.monitor.column_names
    top_names = sorted(all_names, key=lambda name: -event_counts[name])[:MAX_SIGNALS]
    names = [name for name in all_names if name in top_names]

    figure, panels = plt.subplots(len(names), figsize=(WIDTH, 1.2 + len(names)), sharex=True)
    for axes, name in zip(np.atleast_1d(panels), names, strict=True):
        title, values = get_signal(run, name, remove_cycle=False)
        plot_signal(axes, values, 0, row_count)
        face_colours = [colours.get(concept, GREY) for concept in segments.concept]
        shade_segments(axes, segments, facecolors=face_colours, alpha=0.3)
        is_affected = [name in columns for columns in unmonitored["columns"]]
        shade_segments(axes, unmonitored[is_affected], **HATCH_STYLE)
        axes.set_title(truncate_name(title, 60), fontsize=10, pad=2)
    set_time_axis(axes, run.table, 0, row_count)

    top_axes = figure.axes[0]
    top_axes.set_ylim(top=top_axes.get_ylim()[1] + 0.3 * np.ptp(top_axes.get_ylim()))
    text_style = {"ha": "center", "va": "top", "size": 8.5}
    for start, stop, concept in segments[
        segments.stop - segments.start > row_count / 50
    ].to_numpy():
        centre = (start + stop) / 2
        top_axes.text(centre, 0.97, concept, transform=top_axes.get_xaxis_transform(), **text_style)
    handles = [
        Patch(color=colour, alpha=0.3, label=f"concept {n}") for n, colour in colours.items()
    ]
    if len(concept_sizes) > len(colours):
        handles.append(Patch(color=GREY, alpha=0.3, label="others"))
    handles.append(Patch(label="not judged", **HATCH_STYLE))
    figure.legend(handles=handles, loc="outside upper center", ncols=5)

    subject = f"{len(names)} of the signals" if len(names) < len(all_names) else "The signals"
    caption = (
        f"{subject}, coloured by concept. A change could not show in a hatched stretch: it is too "
        "near the start or the end, or has no readings."
    )
    if row_count > MAX_POINTS:
        caption += " The line is the mean of nearby rows, and the grey band holds 90% of them."
    alt = "Each signal against time, on a background whose colour changes with the concept."
    page.figure(label, figure, caption, alt=alt, data=run.name or source)
    if len(concept_sizes) > 1 and not has_several_runs:
        show_concept_means(run, names, largest_concepts)


def show_concept_means(run: MonitoredRun, names: list[str], concepts: list[int]) -> None:
    segments = get_concept_segments(run)
    row_concepts = pd.Series(np.repeat(segments.concept.to_numpy(), segments.stop - segments.start))
    signals = pd.DataFrame(dict(get_signal(run, name) for name in names)).add_prefix("Mean ")
    means = signals.groupby(row_concepts).mean().reindex(concepts)
    for name, column in means.items():
        template = f"{{:.{count_decimal_places(list(column.dropna()) or [0])}f}}"
        means[name] = column.map(template.format, na_action="ignore")
    fractions = row_concepts.value_counts(normalize=True).reindex(concepts, fill_value=0)
    means.insert(0, "Share of the rows", fractions.map("{:.0%}".format))
    caption = (
        "Each signal's mean in each concept. Where two concepts have the same means, they differ "
        "in spread, rhythm or correlation."
    )
    page.table("concepts", means.T.rename_axis(index="Concept", columns=None), caption, data=source)


page.show_text("The signals", "h2")
for number, run in enumerate(sorted(results.runs, key=lambda run: not run.events)[:MAX_RUNS], 1):
    if has_several_runs:
        page.show_text(f"{run.name}: {format_count(len(run.events), 'change')}", "h3")
    show_overview(run, f"signals-{number}" if has_several_runs else "signals")
if len(results.runs) > MAX_RUNS:
    page.show_text(f"Only {MAX_RUNS} runs are drawn. To see another, give its file alone.")


# %%
def show_event(run: MonitoredRun, event: ChangeEvent, label: str) -> None:
    """Plot the columns that changed most. A changed correlation gets a scatter plot."""
    onsets = np.array([0, *get_concept_segments(run).start, len(run.table)])
    margin = max(8 * run.monitor.base_window, 2 * (event.alarm - event.onset))
    start = max(event.onset - margin, onsets[onsets < max(event.onset, 1)].max())
    stop = max(min(event.onset + margin, onsets[onsets > event.onset].min()), event.alarm + 1)
    distinct = {frozenset([each.column, each.partner]): each for each in event.column_changes}
    changes = list(distinct.values())[:3]
    title_length = 66 // len(changes)
    figure, panels = plt.subplots(1, len(changes), figsize=(WIDTH, 2.3))
    for axes, change in zip(np.atleast_1d(panels), changes, strict=True):
        title, values = get_signal(run, change.column)
        axes.tick_params(labelsize=8.5)
        if change.partner:
            partner_title, partner_values = get_signal(run, change.partner)
            for rows, side, colour in [
                (slice(start, event.onset), "before", BLUE),
                (slice(event.onset, stop), "after", RED),
            ]:
                axes.scatter(partner_values[rows], values[rows], 5, colour, alpha=0.5, label=side)
            axes.set_xlabel(truncate_name(partner_title, title_length))
            axes.set_ylabel(truncate_name(title, 22))
            title = "One point for each row"
            axes.ticklabel_format(useOffset=False)
            axes.legend(markerscale=2, fontsize=8.5, frameon=True)
        else:
            plot_signal(axes, values, start, stop)
            axes.axvline(event.onset, color=RED, linewidth=1)
            axes.axvline(event.alarm, color=RED, linewidth=1, linestyle=":")
            set_time_axis(axes, run.table, start, stop + 2, 2 if len(changes) > 1 else 4)
        lines = title.replace(", cycle removed", "\ncycle removed").split("\n")
        axes.set_title("\n".join(truncate_name(line, title_length) for line in lines), fontsize=10)
    alt = "The signals that moved most, on both sides of the change."
    page.figure(label, figure, f"{event.description}.", alt=alt, data=run.name or source)


order = np.argsort([-event.magnitude for _, event in events], kind="stable")
if events:
    page.show_text("Before and after", "h2")
    legend = "A solid line marks the onset, and a dotted one the alarm."
    if len(events) > MAX_PLOTTED_EVENTS:
        legend = f"The {MAX_PLOTTED_EVENTS} largest changes are shown. {legend}"
    page.show_text(legend)
for index in sorted(order[:MAX_PLOTTED_EVENTS]):
    run, event = events[index]
    location = format_row_time(run.table, event.onset)
    if has_several_runs:
        location += f" in {run.name}"
    page.show_text(f"{index + 1}. {location}: {event.kind}", "h3")
    show_event(run, event, f"change-{index + 1}")

# %% [markdown]
# ## How the file was read

# %%
page.show_list(results.messages)

# %% [markdown]
# ## What this cannot tell you
#
# The detector says that the signals behave differently, and not whether that is a fault, a new
# setting or the weather. Its window is the number of rows that it looks at together. If it reports
# each start and stop of a machine's normal work, try a longer `--window`. If it misses a short
# episode, try a shorter one. Loads that switch at random give both false alarms and misses.
