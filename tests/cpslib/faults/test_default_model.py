import numpy as np
import pytest

from cpslib import FaultClassifier
from cpslib.faults import default_model, runs
from cpslib.faults.ensemble import ComponentEnsemble
from cpslib.faults.features import CONTEXT_ROWS

UNITS = [[0, 1], [2, 3], [4, 5]]


def make_plant(row_count, faulty_units, seed=0):
    """Three units with a level and a temperature. Fault 1 raises one unit's temperature."""
    rng = np.random.default_rng(seed)
    X = rng.normal([0, 20] * 3, [1, 2] * 3, (row_count, 6))
    y = np.zeros(row_count, dtype=int)
    unit = np.zeros(row_count, dtype=int)
    for start in range(20, row_count - 10, 40):
        episode = np.s_[start : start + 8]
        y[episode], unit[episode] = 1, rng.choice(faulty_units)
        X[episode, 2 * unit[start] + 1] += 15
    return X, y, unit


@pytest.fixture(scope="module", params=["short", "long"])
def model(request):
    X, y, _ = make_plant(900, [0, 1])
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "long":
            patch.setattr(default_model, "MAX_TRAINING_ROWS", 800)
        model = FaultClassifier().fit(X, y)
    assert isinstance(model.model_.trees.scorers_[0], ComponentEnsemble) == (
        request.param == "long"
    )
    return model


def test_default_transfers_fault_to_another_component(model):
    X, y, _ = make_plant(400, [2], seed=1)
    assert model.model_.trees.components_ == UNITS
    assert (model.predict(X) == y).mean() > 0.98


def test_default_learns_component_specific_classes():
    (X, y, unit), (new_X, new_y, new_unit) = (
        make_plant(1200, [0, 1]),
        make_plant(400, [0, 1], seed=1),
    )
    predicted = FaultClassifier(components=UNITS).fit(X, y + unit).predict(new_X)
    assert (predicted == new_y + new_unit)[new_y > 0].mean() > 0.9


def test_default_is_causal(model):
    X, _, _ = make_plant(300, [0])
    changed = X.copy()
    changed[150:] = np.where(np.arange(6) % 2, np.nan, 1e9)
    np.testing.assert_array_equal(model.predict_proba(changed)[:150], model.predict_proba(X)[:150])


def test_default_reads_only_its_context(model):
    X, _, _ = make_plant(300, [0])
    X[100:, 0], X[150:, 2:4] = 1, np.nan  # constant for longer than the context
    from_context = model.predict_proba(X[-CONTEXT_ROWS:])[-1]
    np.testing.assert_allclose(from_context, model.predict_proba(X)[-1], atol=1e-6)


def test_default_is_independent_of_chunk_size(model, monkeypatch):
    X, _, _ = make_plant(300, [0])
    expected = model.predict_proba(X)
    monkeypatch.setattr(runs, "CHUNK_READINGS", 6 * 70)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_default_ignores_unlabelled_rows():
    X, y, _ = make_plant(400, [0, 1])
    y = np.where(np.arange(400) < 200, y, np.nan)
    changed = X.copy()
    changed[200:] *= 1000
    first, second = (FaultClassifier().fit(rows, y).predict_proba(X) for rows in (X, changed))
    np.testing.assert_array_equal(first, second)


def test_default_keeps_base_rate_despite_subsampling():
    rng = np.random.default_rng(0)
    y = (rng.random(6000) < 0.1).astype(int)
    probabilities = (
        FaultClassifier()
        .fit(rng.normal(size=(6000, 1)), y)
        .predict_proba(rng.normal(size=(500, 1)))
    )
    assert probabilities[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    assert probabilities[:, 1].std() < 0.02  # noise gives no confident prediction


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:X has 1 row")
@pytest.mark.parametrize("y", [[0], [0, 1], [0, 0, None, 0], [0] * 30 + [1] + [2] * 9])
def test_default_handles_degenerate_data(y):
    noise = np.random.default_rng(0).normal(size=len(y))
    X = np.column_stack([noise, 1e35 * noise, np.ones(len(y)), np.full(len(y), np.nan)])
    probabilities = FaultClassifier().fit(X, y).predict_proba(X)
    assert probabilities.shape == (len(y), len(set(y) - {None}))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_default_separates_long_episodes_by_waveform():
    time = np.arange(2400)
    y = time // 200 % 2
    sawtooth = time % 40 / 40
    X = np.where(y, sawtooth, 1 - sawtooth)[:, None] + np.random.default_rng(0).normal(
        0, 0.1, (2400, 1)
    )
    model = FaultClassifier().fit(X[:1600], y[:1600])
    assert (model.predict(X) == y)[(time >= 1600) & (time % 200 > 64)].mean() > 0.95


def make_fleet(machines, seed):
    """Each machine has its own level, and a fault adds a little to it half-way through."""
    rng = np.random.default_rng(seed)
    y = np.tile(np.arange(200) >= 110, machines).astype(int)
    groups = np.repeat(np.arange(machines), 200)
    X = rng.normal(0, 50, machines)[groups] + 4 * y + rng.normal(size=len(y))
    return X[:, None], y, groups


def test_default_handles_offsets_between_machines():
    X, y, groups = make_fleet(9, seed=0)
    new, y_test, test_groups = make_fleet(5, seed=1)
    assert FaultClassifier().fit(X, y, groups=groups).score(new, y_test, groups=test_groups) > 0.97


def test_assign_inner_folds_uses_runs_or_blocks():
    run = np.repeat(np.arange(6), 90)
    assert runs.assign_inner_folds(run, run % 2, 3)[::90].tolist() == [0, 1, 1, 2, 2, 0]
    assert len(set(zip(run, runs.assign_inner_folds(run, run % 2, 3), strict=True))) == 6
    assert runs.assign_inner_folds(run, run, 3)[:90:10].tolist() == [0, 1, 2] * 3


def test_default_finds_outage_filled_with_the_last_reading():
    def make_outages(seed):
        X, y, units = make_plant(1000, [0, 1, 2], seed)
        X = np.random.default_rng(seed).normal([0, 20] * 3, [1, 2] * 3, X.shape)
        for row in np.flatnonzero(y):
            X[row, UNITS[units[row]]] = X[row - 1, UNITS[units[row]]]
        return X, y

    assert FaultClassifier().fit(*make_outages(0)).score(*make_outages(1)) > 0.99
