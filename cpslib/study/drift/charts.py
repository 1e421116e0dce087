"""Charts that several chapters on Jayaratne et al. draw."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cpslib.study.experiments.ikasl_run import unpack_events
from cpslib.study.style import BLACK, BLUE, GREEN, GREY, RED

KIND_MARKERS = {"abrupt": ("v", RED), "reoccurring": ("o", GREEN)}


def distance_chart(
    axes: Axes, trace: Mapping[str, Any], changes: Iterable[int] = (), rows_per_unit: float = 1
) -> None:
    """Plot the layer distances, their threshold, the alarms and the true changes.

    Args:
        axes: The axes to draw on.
        trace: The result of `ikasl_run.trace`.
        changes: The row indices of the true changes.
        rows_per_unit: The number of rows in one unit of the x axis.
    """
    positions = np.array(trace["stop"]) / rows_per_unit
    axes.plot(positions, trace["distance"], color=BLUE, linewidth=1.1, label="distance")
    axes.plot(positions, trace["threshold"], color=GREY, linewidth=1, label="threshold")
    transform = axes.get_xaxis_transform()  # x in data units, y as a fraction of the height
    if change_positions := [row / rows_per_unit for row in changes]:
        style: dict[str, Any] = {"label": "true change", "transform": transform, "linewidth": 0.8}
        axes.vlines(change_positions, 0, 1, BLACK, ":", **style)
    events = unpack_events(trace["events"])
    for kind, (marker, colour) in KIND_MARKERS.items():
        x = [event.detected_at / rows_per_unit for event in events if event.kind == kind]
        axes.plot(x, [0.96] * len(x), marker, color=colour, ms=5, transform=transform, label=kind)
    y_max = np.nanmax([1e-9, *trace["distance"], 1.2 * pd.Series(trace["threshold"]).median()])
    axes.set(xlim=(0, positions[-1]), ylim=(0, 1.12 * y_max), ylabel="Distance")


def legend_above(figure: Figure, axes: Axes, columns: int = 5) -> None:
    """Draw the legend of `axes` above `figure`, with at most `columns` entries in a row."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, columnspacing=1.2)
