import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.ikasl import IKASLSettings
from cpslib.study.experiments.ikasl_run import all_layers
from cpsstudy.drift.ikasl_variants import COMPLETE, VARIANTS
from cpsstudy.experiments.ikasl_ablation import shuffle_segments

LABELS = np.repeat([0, 1], 500)
ROWS = np.random.default_rng(0).normal(30 * LABELS[:, None], size=(1000, 3))
SETTINGS = IKASLSettings(linkage="nearest")


def run_variant(name, rows=ROWS):
    detector = VARIANTS[name].make_detector(50, SETTINGS)
    events = detector.update_many(rows)
    return [layer.distance for layer in detector.layers][1:], events


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, variant in VARIANTS.items()
        if name not in (COMPLETE, "Nearest linkage")
        and not (variant.shuffled or variant.rule_class)
    ],
)
def test_variant_changes_layer_distances(name):
    distances, _ = run_variant(name)
    assert np.isfinite(distances).all()
    assert distances != pytest.approx(run_variant(COMPLETE)[0])


def test_variant_without_persistence_reports_spike():
    rows = ROWS[:500].copy()
    rows[300:350] += 30
    assert len(run_variant("No test of persistence", rows)[1]) > 0
    assert run_variant(COMPLETE, rows)[1] == []


def test_variant_without_forgetting_keeps_nodes_of_ended_concept():
    layers = all_layers(VARIANTS["No forgetting"].make_detector(50, SETTINGS), ROWS)
    assert layers[-1].nodes.min() < 5 < 25 < layers[-1].nodes.max()


def test_shuffle_segments_keeps_rows_in_their_segment():
    shuffled = shuffle_segments(LabelledStream("", 0, pd.DataFrame(ROWS), LABELS))
    assert not np.array_equal(shuffled, ROWS)
    np.testing.assert_array_equal(np.sort(shuffled[:500], axis=0), np.sort(ROWS[:500], axis=0))
