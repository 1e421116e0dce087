"""Which test labels and readings reach training, under each protocol."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.losses import Unweighted
from cpslib.faults.methods import make_model
from cpslib.faults.samplers import Samples
from cpslib.faults.splits import DAY, WEEK, hold_out_validation, make_split
from cpslib.faults.task import EFFORTS, Settings, Task

PLANT = simulate_plant(5 * WEEK)
X, Y = PLANT.readings.to_numpy()[:, :4], PLANT.labels
TINY_CONFIG = replace(
    EFFORTS["quick"], inner=(4, 4), outer=(4, 4), passes=2, batch_size=64, rounds=2
)


def fit_model(method, protocol, X, y, effort=TINY_CONFIG):
    model = make_model(method, Settings(17, effort=effort))
    split = make_split(protocol, y, context=model.context, fold=1)
    model.fit(Task(*split.mask_held_out(X, y), split.train, split.validation, split.labelled, 7))
    return model, split


def collect_loss_rows(protocol, monkeypatch):
    """Train a network, and return the row of every label that its loss received."""
    rows, batch = set(), []
    take, forward = Samples.take, Unweighted.forward

    def spy_take(self, positions):
        batch[:] = (self.ends[positions, None] + np.arange(-38, 1, 2)).ravel()
        return take(self, positions)

    def spy_forward(self, logits, labels):
        known = labels.cpu().numpy() >= 0
        assert np.array_equal(labels.cpu()[known], Y[batch][known])
        rows.update(np.array(batch)[known])
        return forward(self, logits, labels)

    monkeypatch.setattr(Samples, "take", spy_take)
    monkeypatch.setattr(Unweighted, "forward", spy_forward)
    _, split = fit_model("LRCL", protocol, X, Y, replace(TINY_CONFIG, passes=4))
    return list(rows), split


@pytest.mark.parametrize("protocol", ["paper", "random"])
def test_leaky_splits_put_test_fault_labels_in_loss(protocol, monkeypatch):
    rows, split = collect_loss_rows(protocol, monkeypatch)
    assert np.isin(split.test[Y[split.test] > 0], rows).mean() > 0.9


@pytest.mark.parametrize("protocol", ["weeks", "forward", "last_tenth"])
def test_held_out_splits_keep_test_labels_out_of_loss(protocol, monkeypatch):
    rows, split = collect_loss_rows(protocol, monkeypatch)
    assert np.isin(split.train, rows).mean() > 0.9
    assert not np.isin(split.test, rows).any()
    assert not np.isin(split.validation, rows).any()


@pytest.mark.parametrize("protocol", ["weeks", "forward"])
@pytest.mark.parametrize("method", ["wLRCL-D", "LRCL-O", "XGBoost"])
def test_fit_is_independent_of_test_rows(method, protocol):
    X_with_gap = X.copy()
    X_with_gap[2 * WEEK : 3 * WEEK, 0] = np.nan  # directly after a test week
    model, split = fit_model(method, protocol, X_with_gap, Y)
    tested = np.s_[WEEK : 2 * WEEK] if protocol == "weeks" else np.s_[int(0.6 * len(Y)) :]
    other_X, other_y = X_with_gap.copy(), Y.copy()
    other_X[tested], other_y[tested] = 1e4, 4
    other, _ = fit_model(method, protocol, other_X, other_y)
    assert pickle.dumps(model.scaler) == pickle.dumps(other.scaler)
    probabilities = [m.predict_proba(X, split.test) for m in (model, other)]
    np.testing.assert_allclose(*probabilities, atol=1e-4)  # a GPU does not repeat itself exactly


def test_authors_split_has_released_proportions():
    split = make_split("paper", Y)
    normal = [rows[Y[rows] == 0] for rows in (split.train, split.test)]
    faults = [rows[Y[rows] > 0] for rows in (split.train, split.test)]
    assert normal[0].max() < normal[1].min()
    assert len(normal[0]) / len(normal[1]) == pytest.approx(9, rel=0.02)
    assert len(faults[0]) / len(faults[1]) == pytest.approx(4, rel=0.02)
    assert np.isin(split.test, split.validation).mean() == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("context", [62, 138])
def test_weeks_split_tests_each_even_row_once_with_gap(context):
    splits = [make_split("weeks", Y, context=context, fold=fold) for fold in range(4)]
    assert sorted(np.concatenate([s.test for s in splits])) == list(range(62, len(Y), 2))
    gap = max(DAY, context)
    dropped = np.flatnonzero(~splits[1].readable)
    assert (dropped.min(), dropped.max()) == (WEEK - gap, 2 * WEEK - 1 + gap)


@pytest.mark.parametrize("seed", range(20))
def test_hold_out_validation_keeps_half_of_each_class(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat(rng.choice([-1, 0, 0, 0, 1, 2, 3], 30), rng.integers(1, 40, 30))
    train, validation, labelled = hold_out_validation(y, np.arange(len(y)), rng)
    assert sorted([*train, *validation]) == list(np.flatnonzero(y >= 0))
    assert (2 * np.bincount(y[train]) >= np.bincount(y[y >= 0])).all()
    assert not labelled[validation].any()


@pytest.mark.parametrize("protocol", ["paper", "random", "weeks", "forward"])
def test_make_split_rejects_empty_train_or_test_set(protocol):
    with pytest.raises(ValueError, match="too few for protocol=.* with step=20000"):
        make_split(protocol, Y, step=20_000)


def test_make_split_rejects_context_that_covers_training_weeks():
    with pytest.raises(ValueError, match="context=3000"):
        make_split("weeks", Y, context=3000)
