"""Charts that the chapters on both papers draw."""

from collections.abc import Iterable, Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cpslib.study.style import BLACK, WIDTH


def shaded_table(axes: Axes, numbers: pd.DataFrame, shades: np.ndarray, form: str) -> None:
    """Draw a heat map with a number in each cell.

    Args:
        axes: The axes to draw on.
        numbers: The numbers, with row and column labels. NaN is shown as a dash.
        shades: Background of each cell from 0 (white) to 1 (dark), with the shape of `numbers`.
        form: Format specification of the numbers, such as ".2f".
    """
    axes.imshow(np.nan_to_num(shades), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), number in np.ndenumerate(numbers):
        text_colour = "white" if shades[row, column] > 0.6 else BLACK
        text = "–" if np.isnan(number) else format(number, form)
        axes.text(column, row, text, ha="center", va="center", color=text_colour, size=9.5)
    axes.set_xticks(range(numbers.shape[1]), numbers.columns)
    axes.set_yticks(range(len(numbers)), numbers.index)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def flow_chart(
    boxes: Mapping[str, tuple[int, int, str, str]], arrows: Iterable[tuple[str, str, str]]
) -> Figure:
    """Draw boxes on a grid, joined by arrows.

    Args:
        boxes: Each box's title, mapped to its (column, row, text, colour).
        arrows: (source title, target title, label) for pairs of neighbouring boxes.

    Returns:
        The new figure.
    """
    column_count, row_count = 1 + np.max([box[:2] for box in boxes.values()], axis=0)
    figure, axes = plt.subplots(figsize=(WIDTH, 1.5 * row_count))
    half_width = 0.37 if column_count < 4 else 0.43
    half_height = 0.3
    for title, (x, y, text, colour) in boxes.items():
        corner = (x - half_width, y - half_height)
        box = plt.Rectangle(corner, 2 * half_width, 2 * half_height, color=colour, alpha=0.2)
        axes.add_patch(box)
        axes.text(x, y - 0.17, title, ha="center", va="center", weight="bold", fontsize=10)
        axes.text(x, y + 0.09, text, ha="center", va="center", fontsize=9.5)
    for source, target, label in arrows:
        start = np.array(boxes[source][:2])
        end = np.array(boxes[target][:2])
        inset = np.sign(end - start) * [half_width, half_height]
        axes.annotate("", end - inset, start + inset, arrowprops={"arrowstyle": "->"})
        x, y = (start + end) / 2
        if start[1] == end[1]:
            axes.text(x, y - 0.04, label, ha="center", va="bottom", fontsize=8.5)
        else:
            axes.text(x + 0.03, y, label, va="center", fontsize=8.5)
    axes.set_xlim(-0.03 - half_width, column_count - 0.97 + half_width)
    axes.set_ylim(row_count - 0.66, -0.34)
    axes.axis("off")
    return figure
