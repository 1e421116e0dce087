"""Charts that several of the fault chapters draw."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cpslib.faults.scores import Classes
from cpslib.formatting import join_words
from cpslib.study.charts import shaded_table
from cpslib.study.style import BLUE, CLASS_COLOURS, GREY, PALETTE, RED, WIDTH
from cpsstudy.imbalance.grid import estimate_f1

MAX_ANNOTATED_CLASSES = 9  # classes whose numbers still fit in a panel at the usual size


def get_class_colour(code: int) -> str:
    """Return a class's colour. Data with more classes than a plant cycles through the palette."""
    return CLASS_COLOURS.get(code, PALETTE[(code - 1) % len(PALETTE)])


def format_class_legend(names: Sequence[str]) -> str:
    """Return a caption sentence that explains the class numbers on an axis."""
    entries = [
        f"{code or 'N'} is {name}" for code, name in enumerate(names) if name != f"fault {code}"
    ]
    return join_words(entries) + "."


def create_panels(
    count: int, height: float, across: int = 2, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """Create a figure with `count` panels, each row of them `height` inches high."""
    across = min(across, count)
    row_count = -(-count // across)
    figure, axes = plt.subplots(
        row_count, across, figsize=(WIDTH, row_count * height), sharey=sharey, squeeze=False
    )
    for unused_axes in axes.flat[count:]:
        unused_axes.remove()
    return figure, list(axes.flat[:count])


def plot_f1_intervals(
    axes: Axes,
    grid: pd.DataFrame,
    by: str,
    colours: Mapping[Any, str],
    rows: str = "method",
    classes: Classes = None,
) -> None:
    """Plot the macro-F1 over `classes`: a line for each value of `rows`, a dot for each of `by`."""
    row_names = list(grid[rows].unique())
    offsets = np.linspace(-0.3, 0.3, len(colours) + 2)[1:-1] * (1 + len(colours) / 4)
    for (name, colour), offset, marker in zip(colours.items(), offsets, cycle("osD^v")):
        for row_name, runs in grid[grid[by] == name].groupby(rows):
            y = row_names.index(row_name) + offset
            mean, low, high = estimate_f1(runs, classes=classes)
            axes.hlines(y, low, high, color=colour, linewidth=1.2)
            axes.plot(mean, y, marker, color=colour, markersize=5, clip_on=False)
        axes.plot([], [], marker, color=colour, label=name)
    for index in range(0, len(row_names), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="#f3f3f3", zorder=0)
    axes.set_yticks(range(len(row_names)), row_names)
    axes.set(ylim=(len(row_names) - 0.5, -0.5), xlim=(0, 1.02), xlabel="Macro-F1")
    axes.grid(axis="x")


def plot_class_bars(axes: Axes, scores: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """Plot a group of bars for each class (a row of `scores`). Absent classes are marked."""
    width = 0.8 / scores.shape[1]
    for index, name in enumerate(scores):
        positions = np.arange(len(scores)) - 0.4 + (index + 0.5) * width
        axes.bar(positions, scores[name], width, color=colours[name], label=name)
        for position, score in zip(positions, scores[name], strict=True):
            if np.isnan(score) or score < 0.005:
                text = "absent" if np.isnan(score) else "0"
                rotation = 90 if np.isnan(score) else 0
                axes.text(
                    position, 0.02, text, ha="center", rotation=rotation, fontsize=8, color="#555"
                )
    axes.set_xticks(range(len(scores)), [str(code or "N") for code in scores.index])
    if len(scores) > MAX_ANNOTATED_CLASSES:
        axes.tick_params(axis="x", labelsize=6)
    axes.set(xlim=(-0.5, len(scores) - 0.5), ylim=(0, 1.02))
    axes.grid(axis="y")


def plot_confusion_matrix(axes: Axes, counts: np.ndarray, title: str) -> None:
    """Plot the counts of the classes that occur or are predicted, shaded by row fraction."""
    present = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts[np.ix_(present, present)]
    ticks = [str(code or "N") for code in present]
    recall = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shaded_table(axes, pd.DataFrame(counts, ticks, ticks), recall, "d")
    if len(present) > MAX_ANNOTATED_CLASSES:
        plt.setp(axes.texts, visible=False)
        axes.tick_params(labelsize=6)
    axes.set(title=title, xlabel="Predicted class", ylabel="True class")


def plot_sample_overlap() -> Figure:
    """Draw overlapping samples under a shuffled split, and under a split with a gap."""
    windows_per_sample = 4  # 20 in the real model
    panel_roles = {
        "Shuffled: training includes the test label": ["train"] * 3 + ["test"] + ["train"] * 5,
        "Held out: the test labels are new": ["train"] * 4 + ["dropped"] * 3 + ["test"] * 2,
    }
    styles: dict[str, dict[str, Any]] = {
        "train": {"color": BLUE},
        "test": {"color": RED},
        "dropped": {"facecolor": "white", "edgecolor": GREY, "linestyle": ":"},
    }
    figure, panels = plt.subplots(2, figsize=(4.4, 4.1), sharex=True)  # narrow, to suit a phone
    for axes, (title, roles) in zip(panels, panel_roles.items(), strict=True):
        for sample, role in enumerate(roles):
            windows = sample + np.arange(windows_per_sample)
            axes.barh(sample, 0.85, 0.75, windows, **styles[role])
            if role == "test":
                axes.axvspan(windows[-1] - 0.07, windows[-1] + 0.92, color=RED, alpha=0.15, lw=0)
        axes.set(title=title, xticks=[], yticks=[], ylim=(len(roles) - 0.3, -0.7), ylabel="Samples")
    panels[0].text(7.3, 1, "the tested label is\nalso in three\ntraining samples", va="center")
    panels[1].text(9.8, 1, "no training\nsample has\nthese labels", ha="right", va="center")
    panels[1].set_xlabel("Windows, in time order →")
    handles = [Patch(label=role, **style) for role, style in styles.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def plot_splits(layout: Mapping[str, Any], split_names: Mapping[str, str]) -> Figure:
    """Draw the result of a `SplitMap`: each split over the whole record, and in a close-up."""
    role_colours = {"train": BLUE, "validation": GREY, "test": RED}
    protocols = [name for name in split_names if name in layout["protocols"]]
    figure, (overview, close_up) = plt.subplots(2, figsize=(WIDTH, 5.6))
    for y, protocol in enumerate(protocols):
        parts = layout["protocols"][protocol]
        counts = np.array([parts[role]["along"] for role in role_colours])
        cumulative = np.vstack([np.zeros_like(counts[0]), counts.cumsum(axis=0)])
        bounds = y + 0.4 - 0.8 * cumulative / cumulative.max()
        edges = np.linspace(0, layout["rows"], counts.shape[1] + 1)
        for index, (role, colour) in enumerate(role_colours.items()):
            baseline = bounds[index]
            overview.stairs(bounds[index + 1], edges, baseline=baseline, fill=True, color=colour)
            rows = parts[role]["near"]
            style = {"color": colour, "markersize": 14, "mew": 3.5 if role == "test" else 2}
            close_up.plot(rows, [y] * len(rows), "|", label=None if y else role, **style)
    colours = [get_class_colour(code) if code >= 0 else "white" for code in layout["labels"]]
    names = [split_names[protocol] for protocol in protocols]
    close_up.bar(layout["near"], 0.5, 1, len(names) - 0.2, color=colours)
    overview.set(title="The whole record", xlabel="Row", xlim=(0, layout["rows"]))
    overview.set_ylim(len(names) - 0.4, -0.6)
    overview.set_yticks(range(len(names)), names)
    close_up.set(title="A close-up: one mark for each sample", xlabel="Row")
    close_up.set_ylim(len(names) + 0.5, -0.6)
    close_up.set_yticks(range(len(names) + 1), [*names, "Class"])
    figure.legend(loc="outside upper center", ncols=3)
    return figure
