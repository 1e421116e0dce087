"""Your own methods. Whatever you name here appears in the book's comparisons.

The manual's page "Adding your own method" has an example of each kind.
"""

from collections.abc import Callable
from typing import Any

# Maps a name to a scikit-learn classifier, to a function that builds a torch network, or to a
# `cpslib.faults.methods.Method`, which combines a model with a sampler and a loss.
CLASSIFIERS: dict[str, Any] = {}

# Maps a name to a function that takes the window in rows and returns a detector with river's
# interface, or to a dict of such functions by setting name. Like its rivals, a detector with
# several settings is reported at its best setting on each suite.
DETECTORS: dict[str, Callable[[int], Any] | dict[str, Callable[[int], Any]]] = {}
