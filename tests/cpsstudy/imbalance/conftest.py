import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def make_row():
    """Return a function that makes a grid's row from the F1 of each fold.

    Each fold has three identical weeks, in which two equally large classes are confused alike.
    """

    def make(fold_scores, **columns):
        fold_counts = np.array([[[f1, 1 - f1], [1 - f1, f1]] for f1 in np.atleast_1d(fold_scores)])
        f1 = np.mean(fold_scores)
        defaults = {"method": "wLRCL-D", "seed": 0, "window_length": 24, "protocol": "paper"}
        defaults |= {"data": "Plant 1", "split": "Authors' split", "training_f1": 1, "dummy_f1": -1}
        return pd.Series(
            defaults
            | {"weekly": fold_counts.repeat(3, axis=0), "fold_counts": 3 * fold_counts}
            | {"classes": [0, 1], "macro_f1": f1, "weighted_f1": f1}
            | {"weighted_precision": f1, "weighted_recall": f1}
            | columns
        )

    return make
