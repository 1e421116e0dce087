"""The table of every constant and threshold in `IKASLDetector`, with values read from the code."""

import pandas as pd

from cpslib.drift import adaptive_rule, distances, gsom, ikasl, layers, scaling

_PUBLIC = "public IKASL"
_OURS = "ours"


def tabulate_constants() -> pd.DataFrame:
    """Return the step, the meaning, the value and the source of each constant."""
    settings = ikasl.IKASLSettings()
    rule = adaptive_rule
    rows: dict[str, list[tuple[str, object, str]]] = {
        "Scaling": [
            ("Values clipped at each end of a window", f"1 in {scaling.VALUES_PER_OUTLIER}", _OURS),
            ("Values that a column needs in a window", scaling.MIN_VALUE_COUNT, _OURS),
            ("Factor by which an automatic window varies", ikasl.MAX_AUTO_WINDOW_RATIO, _OURS),
        ],
        "1": [("Centres, made up by adding rows", settings.k, _OURS)],
        "2": [
            ("Spread factor", settings.spread_factor, _PUBLIC),
            ("Initial learning rate", gsom.INITIAL_LEARNING_RATE, _PUBLIC),
            ("Decay and damping of that rate", f"{gsom.RATE_DECAY}, {gsom.DAMPING}", _PUBLIC),
            ("Initial radius, in lattice steps", gsom.INITIAL_RADIUS, _PUBLIC),
            ("Factor on rate and radius in smoothing", gsom.SMOOTHING_FACTOR, _PUBLIC),
            ("Factor on neighbours' errors", gsom.ERROR_SPREAD_FACTOR, _PUBLIC),
            ("Epochs in each phase", settings.epochs, _OURS),
            ("Relative distance that starts a new map", layers.NEW_MAP_DISTANCE, _OURS),
        ],
        "3": [
            ("Fraction of the rows that a node needs", layers.MIN_HIT_FRACTION, _PUBLIC),
            ("Weight of a node's neighbours", layers.NEIGHBOUR_WEIGHT, _PUBLIC),
            ("Lattice steps to those neighbours", layers.NEIGHBOUR_STEPS, _PUBLIC),
        ],
        "5": [("Variance added (Mahalanobis, Hellinger)", distances.MIN_VARIANCE, _OURS)],
        "6, paper's rule": [("Peak threshold", "chosen on other subjects", _OURS)],
        "6, our rule": [
            ("Recent distances used", f"{rule.MIN_HISTORY} to {rule.MAX_HISTORY}", _OURS),
            ("Threshold: deviations above their median", rule.THRESHOLD_DEVIATIONS, _OURS),
            ("Threshold: least multiple of their median", rule.THRESHOLD_MEDIANS, _OURS),
            ("Threshold: least value", rule.MIN_THRESHOLD, _OURS),
            ("Growth in a range that recomputes them", rule.RESCALE_FACTOR, _OURS),
            ("Fraction of the peak that is a fall", rule.FALL_FRACTION, _OURS),
            (
                "Persistence after n distances, in thresholds",
                f"{rule.MARGIN} + {rule.EARLY_MARGIN}/n",
                _OURS,
            ),
            ("Noise floor, in null distances", rule.NULL_MULTIPLE, _OURS),
            ("The same, for one column", rule.NULL_MULTIPLE_ONE_COLUMN, _OURS),
            ("The same, for a mostly constant stream", rule.NULL_MULTIPLE_CONSTANT, _OURS),
            ("No floor below this many null distances", rule.CYCLE_NULL_FRACTION, _OURS),
        ],
        "7": [
            ("Concepts stored", settings.max_concepts, _OURS),
            ("Layers stored for each", layers.REFERENCE_LAYER_COUNT, _OURS),
        ],
        "7, our rule": [
            ("Match: multiple of a concept's scatter", rule.MATCH_SCATTER, _OURS),
            ("Match: or fraction of the drift's size", rule.MATCH_JUMP, _OURS),
            ("No match from this fraction of that size", rule.MAX_MATCH_JUMP, _OURS),
        ],
    }
    return pd.DataFrame(
        {"Constant": meaning, "Value": str(value), "Step": step, "Source": source}
        for step, constants in rows.items()
        for meaning, value, source in constants
    )
