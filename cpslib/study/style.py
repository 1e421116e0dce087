"""The style of every figure. Each class and each method keeps its colour through the book."""

from itertools import cycle

import matplotlib as mpl
from cycler import cycler

WIDTH = 7.0  # inches; with at most two or three panels across, text stays legible on a phone

# Okabe and Ito's palette for colour-blind readers, then five of Paul Tol's.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, YELLOW, GREY, BLACK = "#CC79A7", "#56B4E9", "#F0E442", "#999999", "#222222"
INDIGO, WINE, OLIVE, TEAL, PURPLE = "#332288", "#882255", "#999933", "#44AA99", "#AA4499"
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INDIGO, OLIVE, WINE, TEAL, PURPLE, YELLOW]

CLASS_COLOURS = dict(enumerate([GREY, BLUE, ORANGE, GREEN, RED, PINK, SKY]))
PROTOCOL_COLOURS = {"paper": RED, "random": ORANGE, "weeks": BLUE, "forward": GREEN}
_METHOD_COLOURS = {
    "wLRCL-D": BLUE,
    "LRCL-D": SKY,
    "wLRCL": RED,
    "LRCL": WINE,
    "LRCL-O": PINK,
    "CNN-D": TEAL,
    "DeepConvLSTM-D": INDIGO,
    "XGBoost": ORANGE,
    "Easy-SMT": OLIVE,
    "Pooled-trees": GREEN,
    "Always-normal": GREY,
    "Nearest-in-time": BLACK,
    "ConceptTracker": GREEN,
    "IKASLDetector": BLUE,
    "ADWIN": ORANGE,
    "Page-Hinkley": PINK,
    "KSWIN": SKY,
    "D3": RED,
    "Periodic": GREY,
}
_spare_colours = cycle([PURPLE, YELLOW])


def colour(method: str) -> str:
    """Return the colour of a classifier or detector, as a hex string.

    Args:
        method: Its name. An unknown name is assigned a spare colour, which it then keeps.
    """
    if method not in _METHOD_COLOURS:
        _METHOD_COLOURS[method] = next(_spare_colours)
    return _METHOD_COLOURS[method]


def apply_style() -> None:
    """Set Matplotlib's rcParams to the book's style."""
    mpl.rcParams.update(
        {
            "figure.figsize": (WIDTH, 3.4),
            "figure.constrained_layout.use": True,
            "savefig.dpi": 150,
            "savefig.facecolor": "white",  # the same in the dark theme
            "font.size": 10.5,
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=PALETTE),
            "grid.color": "#e6e6e6",
            "legend.frameon": False,
        }
    )
