"""Encode a Matplotlib figure for a page (PNG) and for a paper (PDF and SVG)."""

import base64
import io
from collections.abc import Sequence

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import Collection
from matplotlib.figure import Figure

MAX_VECTOR_SHAPES = 2000  # a larger collection is embedded as an image, so that the file opens fast
_RASTER_DPI = 300
_RC_PARAMS: dict = {
    "figure.constrained_layout.use": False,  # the default for set_layout_engine(None)
    "pdf.fonttype": 42,  # TrueType: many publishers refuse the default Type 3 fonts
    "svg.hashsalt": "cpslib",  # reproducible element ids
}
_SAVE_OPTIONS: dict[str, dict] = {
    "png": {},
    "pdf": {"dpi": _RASTER_DPI, "metadata": {"CreationDate": None}},
    "svg": {"dpi": _RASTER_DPI, "metadata": {"Date": None}},
}


def encode_figure(figure: Figure, formats: Sequence[str]) -> dict[str, str]:
    """Save `figure` in each format, and close it.

    Args:
        figure: The figure to save.
        formats: Any of "png", "pdf" and "svg". The first one determines the layout.

    Returns:
        The base64-encoded file for each format. Equal figures give equal bytes.
    """
    for collection in figure.findobj(Collection):
        point_count = np.shape(collection.get_offsets())[0]
        if max(point_count, len(collection.get_paths())) > MAX_VECTOR_SHAPES:
            collection.set_rasterized(True)
    encoded = {}
    for file_format in formats:
        buffer = io.BytesIO()
        with mpl.rc_context(_RC_PARAMS):
            figure.savefig(buffer, format=file_format, **_SAVE_OPTIONS[file_format])
            # Keep the solved layout. With any engine, even "none", a figure is drawn twice.
            figure.set_layout_engine(None)
        encoded[file_format] = base64.b64encode(buffer.getvalue()).decode()
    plt.close(figure)
    return encoded
