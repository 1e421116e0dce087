"""`FaultClassifier` with runs, weights, streams, unfamiliar rows and scikit-learn's tools."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from cpslib import FaultClassifier
from cpslib.datasets.simulated_pump import SIGNALS, simulate_pump
from cpslib.faults.blocks import BlockedFolds
from cpslib.faults.methods import METHODS, Method, uses_window
from cpslib.faults.samplers import as_strategy, under_sample
from cpslib.serialization.archive import load_archive, serialize_archive

TRAIN = simulate_pump(2400)
TEST = simulate_pump(900, seed=1)
X = TRAIN[list(SIGNALS)]
Y = TRAIN.fault
X_TEST = TEST[list(SIGNALS)]
GROUPS = np.arange(len(X)) // 400
TREE_METHODS = ["Pooled-trees", "Rolling-XGBoost", "XGBoost"]


def make_classifier(method):
    window_length = 9 if uses_window(method) else 24
    return FaultClassifier(method, window_length=window_length, effort="quick", progress=False)


@pytest.fixture(scope="module", params=[*TREE_METHODS, "wLRCL-D"])
def any_model(request):
    return make_classifier(request.param).fit(X, Y, groups=GROUPS)


@pytest.fixture(scope="module")
def model():
    return FaultClassifier().fit(X, Y)


def test_interleaved_runs_are_predicted_separately(any_model):
    probabilities = any_model.predict_proba(X_TEST, groups=np.tile(["a", "b", "c"], 300))
    expected = any_model.predict_proba(X_TEST[1::3])
    np.testing.assert_allclose(probabilities[1::3], expected, atol=1e-5)


@pytest.mark.parametrize("method", TREE_METHODS)
def test_fit_reads_nothing_across_runs(method):
    labels = Y.where(GROUPS != 2)
    corrupted = X.copy()
    corrupted[GROUPS == 2] *= 1000
    expected, actual = (
        make_classifier(method).fit(x, labels, groups=GROUPS).predict_proba(X_TEST)
        for x in (X, corrupted)
    )
    np.testing.assert_array_equal(actual, expected)


def test_stream_matches_batch_with_bounded_buffer(any_model):
    rows = X_TEST[:520].copy()
    rows.iloc[150:420, 1] = np.nan  # a gap that is longer than the buffer
    stream = any_model.stream()
    expected = any_model.assess(rows)
    outputs = [stream.update(rows[:130]), *map(stream.update, rows[130:].to_dict("records"))]
    labels, probabilities, unfamiliarity, _ = map(np.concatenate, zip(*outputs, strict=True))
    np.testing.assert_array_equal(labels, expected.labels)
    np.testing.assert_allclose(probabilities, expected.probabilities, atol=1e-5)
    np.testing.assert_allclose(unfamiliarity, expected.unfamiliarity)
    assert len(stream.buffers[None]) < 200


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [
        ([1.0, 2.0], "5 readings"),
        ({"flow": 1.0}, "no column 'pressure'"),
        ([np.inf] * 5, "infinite"),
        (["off"] * 5, "not a number"),
        (TRAIN.time[:5].to_numpy(), "not a number"),
    ],
)
def test_stream_separates_groups_and_survives_invalid_row(model, invalid_row, message):
    stream = model.stream()
    groups = np.arange(600) % 2
    before = stream.update(X_TEST[:401], groups[:401])
    with pytest.raises(ValueError, match=message):
        stream.update(invalid_row, 1)
    after = stream.update(X_TEST[401:600], groups[401:])
    probabilities = np.vstack([before.probabilities, after.probabilities])
    np.testing.assert_allclose(probabilities, model.predict_proba(X_TEST[:600], groups), atol=1e-6)


def test_stream_accepts_records_with_any_missing_marker(model):
    rows = X_TEST[:3].assign(flow=np.nan)
    pairs = zip(rows.to_dict("records"), [None, pd.NA, np.nan], strict=True)
    output = model.stream().update([row | {"flow": marker} for row, marker in pairs])
    np.testing.assert_allclose(output.probabilities, model.predict_proba(rows), atol=1e-6)


def test_label_named_normal_need_not_be_the_most_frequent():
    labels = Y.where((Y != "normal") | (X.index % 20 == 0)).str.title()
    assert labels.mode()[0] != "Normal"
    assert set(FaultClassifier().fit(X, labels).predict(X_TEST * np.nan)) == {"Normal"}


@pytest.mark.parametrize(
    ("gap", "y", "message"),
    [
        (96, Y[:100], "inconsistent numbers"),
        (96, [None] * len(X), "y has no labelled rows"),
        (-5, Y, ">= 0; got -5"),
    ],
)
def test_blocked_folds_reject_invalid_arguments(gap, y, message):
    with pytest.raises(ValueError, match=message):
        next(BlockedFolds(gap).split(X, y))


def test_predict_warns_about_single_row(model):
    with pytest.warns(UserWarning, match="Use stream"):
        model.predict(X_TEST[:1])


@pytest.mark.parametrize("method", TREE_METHODS)
def test_sample_weight_sets_the_odds(method):
    noise = np.random.default_rng(0).normal(size=(1200, 1))
    y = np.arange(1200) % 2
    model = make_classifier(method).fit(noise, y, sample_weight=1 + 3 * y)
    assert model.predict_proba(-noise)[:, 1].mean() == pytest.approx(0.8, abs=0.1)


def test_zero_weight_equals_missing_label():
    weighted = FaultClassifier().fit(X, Y.where(GROUPS < 4, "leak"), sample_weight=GROUPS < 4)
    unlabelled = FaultClassifier().fit(X, Y.where(GROUPS < 4))
    np.testing.assert_array_equal(weighted.predict_proba(X_TEST), unlabelled.predict_proba(X_TEST))


def test_outage_unseen_in_training_is_normal_and_unfamiliar(any_model):
    rows = X_TEST.copy()
    start = np.flatnonzero(TEST.fault != "normal")[5]
    rows[start : start + 200] = np.nan
    assessment = any_model.assess(rows).take(np.arange(start, start + 200))
    assert set(assessment.labels) == {"normal"}
    assert assessment.blank.all()
    assert not assessment.familiar.any()


def test_outage_seen_in_training_is_predicted():
    is_outage = pd.Series(np.arange(len(X)) % 300 > 270)
    model = FaultClassifier().fit(X.mask(is_outage, axis=0), Y.mask(is_outage, "outage"))
    assert set(model.predict(X_TEST.mask(is_outage[:900], axis=0))[280:300]) == {"outage"}


@pytest.mark.parametrize("column", list(SIGNALS))
def test_failed_sensor_adds_few_false_alarms(model, column):
    rows = X_TEST.copy()
    rows.loc[100:, column] = np.nan
    failed, intact = (model.predict(x)[TEST.fault == "normal"] != "normal" for x in (rows, X_TEST))
    assert failed.mean() < intact.mean() + 0.02


@pytest.mark.parametrize("normal_only", [False, True])
def test_familiar_rejects_new_fault_and_accepts_normal_rows(model, normal_only):
    if normal_only:
        model = FaultClassifier().fit(X, Y.where(Y == "normal"))
    rows = X_TEST.copy()
    rows.loc[400:499, "current"] += 10 * X.current.std()
    assert not model.familiar(rows)[400:500].any()
    assert model.familiar(X_TEST)[TEST.fault == "normal"].mean() > 0.98


@pytest.mark.parametrize(
    "call",
    [
        lambda model, x: model.predict(x),
        lambda model, x: model.predict(x, groups=np.arange(900) // 10),
        lambda model, x: model.predict_proba(pd.concat([X_TEST, x]), groups=np.arange(1800) // 900),
        lambda model, x: model.check_ranges(x),
        lambda model, x: model.check_ranges(x, x.columns),
    ],
)
def test_column_in_other_units_is_rejected_by_name(model, call):
    fahrenheit = X_TEST.assign(temperature=X_TEST.temperature * 1.8 + 32)
    with pytest.raises(ValueError, match=r"'temperature' runs from 1\d\d.* training from 5\d"):
        call(model, fahrenheit)


def test_shift_in_all_columns_is_unfamiliar_but_not_rejected(model):
    model.check_ranges(X_TEST * 3)
    assert not model.familiar(X_TEST * 3).any()


def test_archive_round_trip_keeps_predictions(any_model, tmp_path):
    (tmp_path / "model").write_bytes(serialize_archive(any_model))
    restored = load_archive(FaultClassifier, tmp_path / "model")
    for actual, expected in zip(restored.assess(X_TEST), any_model.assess(X_TEST), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_group_column_keeps_runs_apart_under_a_named_scorer():
    # The six runs are interleaved, so a window that ignored them would mix all six.
    table = TRAIN.assign(unit=GROUPS).iloc[np.argsort(np.arange(len(X)) % 400, kind="stable")]
    table = table.reset_index(drop=True)
    readings, y, units = table[list(SIGNALS)], table.fault, table.unit
    expected = []
    for train, test in BlockedFolds().split(readings, y, units):
        model = FaultClassifier(RidgeClassifier())
        model.fit(readings.iloc[train], y[train], groups=units[train])
        y_pred = model.predict(readings.iloc[test], groups=units[test])
        expected.append(f1_score(y[test], y_pred, average="macro"))
    model = FaultClassifier(RidgeClassifier(), group_column="unit")
    scores = cross_val_score(
        model, readings.assign(unit=units), y, groups=units, cv=BlockedFolds(), scoring="f1_macro"
    )
    assert scores.tolist() == expected


def test_stream_reads_the_group_column():
    rows = X_TEST[:40].assign(unit=["a", "b"] * 20)
    model = FaultClassifier(LogisticRegression(), group_column="unit").fit(X.assign(unit="a"), Y)
    stream = model.stream()
    outputs = [stream.update(rows[:30]), *map(stream.update, rows[30:].to_dict("records"))]
    probabilities = np.vstack([output.probabilities for output in outputs])
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), atol=1e-5)
    assert set(stream.buffers) == {"a", "b"}


def test_metadata_routing_passes_groups_to_score(monkeypatch):
    received_groups = []
    score = FaultClassifier.score

    def record_groups(self, X, y, sample_weight=None, groups=None):
        received_groups.append(groups)
        return score(self, X, y, sample_weight, groups)

    monkeypatch.setattr(FaultClassifier, "score", record_groups)
    model = FaultClassifier(RidgeClassifier())
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(model, X, Y, cv=BlockedFolds(), params={"groups": GROUPS})
    assert len(scores) == 4
    assert sorted(run for groups in received_groups for run in set(groups)) == list(range(6))


def test_grid_search_tunes_the_wrapped_estimator():
    model = FaultClassifier(RidgeClassifier())
    search = GridSearchCV(model, {"method__alpha": [1, 1e9]}, cv=BlockedFolds()).fit(X, Y)
    assert search.best_params_ == {"method__alpha": 1}


def test_blocked_folds_leave_a_gap():
    for train, test in BlockedFolds(gap=30).split(X, Y):
        assert np.abs(train[:, None] - test).min() == 31


def test_pipeline_with_the_papers_sampler_is_a_seeded_method(monkeypatch):
    sampler = RandomUnderSampler(sampling_strategy=as_strategy(under_sample))
    monkeypatch.setitem(METHODS, "mine", Method(make_pipeline(sampler, LogisticRegression())))
    first, second = (FaultClassifier("mine").fit(X, Y) for _ in range(2))
    assert f1_score(TEST.fault, first.predict(X_TEST), average="macro") > 0.65  # a dummy gets 0.31
    np.testing.assert_array_equal(first.predict_proba(X_TEST), second.predict_proba(X_TEST))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks_pass_except_those_that_shuffle_or_drop_rows():
    results = check_estimator(FaultClassifier(), on_fail=None)
    assert {result["check_name"] for result in results if result["status"] == "failed"} <= {
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_sample_weight_equivalence_on_dense_data",
    }


def test_fit_rejects_polars_datetime_column():
    frame = pytest.importorskip("polars").from_pandas(TRAIN[["time", "flow"]])
    with pytest.raises(ValueError, match=r"column 'time'.*not a number"):
        FaultClassifier().fit(frame, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": [1, 2]}, "one run for each of the 2400 rows"),
        ({"groups": np.where(GROUPS == 1, np.nan, GROUPS)}, "missing at row 400"),
        ({"groups": ["a"] * 2399 + [np.nan]}, "missing at row 2399"),
        ({"sample_weight": GROUPS - 1}, "a finite number >= 0"),
    ],
)
def test_fit_rejects_invalid_groups_and_weights(arguments, message):
    with pytest.raises(ValueError, match=message):
        FaultClassifier().fit(X, Y, **arguments)


@pytest.mark.slow
def test_tree_methods_do_not_import_torch():
    code = f"""
import sys, cpslib
for method in {[*TREE_METHODS, "Easy-SMT"]}:
    cpslib.FaultClassifier(method).fit([[0], [1]] * 20, [0, 1] * 20).predict([[0], [1]])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
