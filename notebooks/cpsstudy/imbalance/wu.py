"""The numbers that Wu et al. 2018 report. Percentages are converted to fractions."""

import pandas as pd

# Table 1: the fraction of plant 1's rows in each class. Class 0 is normal.
CLASS_FRACTIONS = pd.Series([68.06, 4.83, 3.75, 3.39, 0.06, 0.65, 19.26]) / 100

# Table 2.
UNDER_SAMPLED_COUNT = 10_000
OVER_SAMPLED_COUNT = 5_000

# Table 3: means over the window lengths 24, 48 and 100.
SCORES = (
    pd.DataFrame.from_dict(
        {
            "XGBoost": (53.57, 59.81, 56.02),
            "LRCL": (51.92, 64.31, 55.36),
            "wLRCL": (66.80, 75.04, 69.87),
            "CNN-D": (80.86, 80.88, 80.81),
            "Easy-SMT": (84.19, 84.38, 84.0),
            "LRCL-O": (84.94, 89.23, 86.95),
            "DeepConvLSTM-D": (88.48, 88.37, 88.40),
            "LRCL-D": (95.51, 97.30, 97.29),
            "wLRCL-D": (98.42, 98.46, 98.46),
        },
        orient="index",
        columns=["precision", "recall", "f1"],
    )
    / 100
)

# Table 4.
SCORES_BY_LENGTH = (
    pd.DataFrame.from_dict(
        {
            ("wLRCL", 24): (56.66, 64.23),
            ("wLRCL", 48): (99.51, 99.51),
            ("wLRCL", 100): (54.42, 61.38),
            ("wLRCL-D", 24): (98.24, 98.24),
            ("wLRCL-D", 48): (98.40, 98.40),
            ("wLRCL-D", 100): (98.75, 98.75),
        },
        orient="index",
        columns=["f1", "recall"],
    ).pipe(lambda table: table.set_axis(pd.MultiIndex.from_tuples(table.index)))
    / 100
).rename_axis(["method", "window_length"])
HEADLINE_F1 = SCORES_BY_LENGTH.f1["wLRCL-D", 24]
