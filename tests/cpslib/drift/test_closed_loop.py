import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from river.drift import ADWIN
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from cpslib.drift.closed_loop import Action, ClosedLoop
from cpslib.drift.ikasl import IKASLDetector
from cpslib.faults.classifier import FaultClassifier

TREE = DecisionTreeClassifier(max_depth=2, random_state=0)


def make_returning_stream(length=600):
    """The inputs move and return, and the label's border moves with them."""
    X = np.random.default_rng(0).normal(size=(3 * length, 2))
    y = (X[:, 0] > 0).astype(int)
    X[length : 2 * length] += 6
    return X, y


class RecordingModel(ClassifierMixin, BaseEstimator):
    """Takes rows that hold their own number, and predicts the last one that it was trained on."""

    def fit(self, X, y):
        self.rows_, self.labels_ = np.asarray(X)[:, 0], y
        return self

    def predict(self, X):
        return np.full(len(X), self.rows_[-1])


class LaggedModel(RecordingModel):
    def predict(self, X):
        return X["row"].shift(3).to_numpy()


def make_numbered_rows(count):
    return np.arange(count)[:, None], np.arange(count) % 2


def test_run_uses_no_label_before_its_arrival():
    loop = ClosedLoop(RecordingModel(), every=30, memory=20)
    latest_label = loop.run(*make_numbered_rows(100), label_delay=7)
    assert [action.row for action in loop.actions] == [27, 57, 87]
    assert latest_label.to_dict() == {row: 19 + (row - 27) // 30 * 30 for row in range(27, 100)}
    assert loop.fitted.rows_.tolist() == list(range(60, 80))


def test_run_trains_once_without_detector_or_timer():
    loop = ClosedLoop(RecordingModel(), memory=20)
    loop.run(*make_numbered_rows(100))
    assert loop.actions == [Action(20, "trained", None)]


def test_unlimited_memory_trains_on_all_rows():
    loop = ClosedLoop(RecordingModel(), every=40, memory=None, warm_up=10)
    loop.run(*make_numbered_rows(100))
    assert loop.fitted.rows_.tolist() == list(range(90))


def test_context_spans_batches_and_keeps_unlabelled_rows():
    y = np.where(np.arange(100) % 5 == 0, np.nan, np.arange(100) % 2)
    loop = ClosedLoop(LaggedModel(), every=25, memory=10, context=3)
    predictions = loop.run(pd.DataFrame({"row": range(100)}), y)
    assert predictions.tolist() == list(range(7, 97))
    assert loop.fitted.rows_.tolist() == list(range(75, 85))
    assert np.isnan(loop.fitted.labels_).sum() == 2


def test_training_drops_lost_labels_and_waits_for_known_ones():
    X, y = make_numbered_rows(60)
    loop = ClosedLoop(RecordingModel(), memory=10)
    loop.run(X, [None] * 15 + ["ab"[label] for label in y[15:]])
    assert loop.fitted.rows_.tolist() == list(range(15, 20))


def test_timer_fires_while_training_is_postponed():
    X, y = make_numbered_rows(100)
    y = np.where(X[:, 0] < 25, np.nan, y)
    live, replay = (ClosedLoop(RecordingModel(), every=10, memory=20) for _ in range(2))
    for row in range(100):
        live.predict(X[row : row + 1])
        live.learn(y[row : row + 1])
    assert [action.row for action in live.actions] == list(range(30, 101, 10))
    replay.run(X, y)
    assert replay.actions == live.actions


def test_fault_classifier_gets_unlabelled_rows_in_first_training():
    X, y = make_returning_stream(100)
    y = np.where(np.arange(300) % 4, np.nan, y)
    loop = ClosedLoop(FaultClassifier(), memory=300)
    loop.run(X, y)
    alone = FaultClassifier().fit(X, y)
    np.testing.assert_allclose(loop.fitted.predict_proba(X), alone.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("form", [dict, pd.Series, lambda row: np.array([*row.values()])])
def test_predict_rejects_bare_row(form):
    loop, row = ClosedLoop(TREE), form({"a": 1.0, "b": 2.0})
    with pytest.raises(ValueError, match=r"single row as \[row\]"):
        loop.predict(row)
    loop.predict([row])
    assert loop.memory.get_rows(0, 1).shape == (1, 2)


def test_retraining_on_drift_beats_no_retraining():
    X, y = make_returning_stream()
    accuracy = {}
    for name, detector in {"never": None, "drift": IKASLDetector(20)}.items():
        predictions = ClosedLoop(TREE, detector, memory=30).run(X, y)
        accuracy[name] = np.mean(predictions == y[predictions.index])
    assert accuracy["never"] < 0.85 < 0.9 < accuracy["drift"]


def test_recall_restores_model_before_labels_arrive():
    X, y = make_returning_stream()
    loop = ClosedLoop(TREE, IKASLDetector(20), memory=30, recall=True)
    loop.run(X, y, label_delay=200)
    first, second = (event.detected_at + 1 for event in loop.detector.events)
    assert loop.actions == [
        Action(230, "trained", 0),
        Action(first + 200, "trained", 1),
        Action(second, "recalled", 0),
    ]


def test_recall_retrains_if_recalled_model_is_worse():
    X, y = make_returning_stream()
    y[1200:] = 1 - y[1200:]
    loop = ClosedLoop(TREE, IKASLDetector(20), memory=30, recall=True)
    predictions = loop.run(X, y, label_delay=50)
    assert [action.kind for action in loop.actions[-2:]] == ["recalled", "trained"]
    assert np.mean(predictions.loc[1400:] == y[1400:]) > 0.9


def test_live_use_with_pickling_equals_run():
    X, y = make_returning_stream(300)
    replay = ClosedLoop(TREE, IKASLDetector(20), memory=30, wait=10, recall=True)
    live = pickle.loads(pickle.dumps(replay))
    expected, served = replay.run(X, y, label_delay=20), {}
    for start in range(0, len(X), 10):
        served |= live.predict(X[start : start + 10]).to_dict()
        live.learn(y[live.memory.label_count : max(start - 10, 0)])
        live = pickle.loads(pickle.dumps(live))
    assert served == expected.to_dict()
    assert live.actions == replay.actions
    assert len(live.memory.get_rows(0, len(X))) == 30 + 20


def test_river_detector_skips_missing_value():
    X, y = make_returning_stream()
    watch = np.repeat([0.0, 1.0], len(X) // 2)
    watch[10] = np.nan
    loop = ClosedLoop(TREE, ADWIN(), memory=100)
    loop.run(X, y, watch=watch)
    assert [action.row > len(X) // 2 for action in loop.actions] == [False, True]


def test_river_detector_requires_one_column():
    with pytest.raises(ValueError, match="ADWIN refused.*one column"):
        ClosedLoop(TREE, ADWIN(), memory=100).run(np.zeros((200, 2)), np.zeros(200))


def test_estimated_loss_covers_latest_labelled_rows():
    X, y = make_returning_stream()
    loop = ClosedLoop(TREE, memory=100)
    assert np.isnan(loop.estimated_loss)
    predictions = loop.run(X[:700], y[:700], label_delay=50)
    assert loop.estimated_loss == np.mean(predictions.loc[550:649] != y[550:650]) > 0.1


def test_regressor_retrains_on_river_alarms():
    X, _ = make_returning_stream()
    y = np.abs(X[:, 0] - 3)
    loop = ClosedLoop(LinearRegression(), ADWIN(), memory=50, wait=50)
    loop.run(X, y, watch=X[:, 0])
    assert len(loop.actions) >= 3
    assert loop.estimated_loss < 0.05


def test_single_class_in_memory_is_predicted():
    X, _ = make_numbered_rows(30)
    assert set(ClosedLoop(LogisticRegression(), memory=10).run(X, ["idle"] * 30)) == {"idle"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ClosedLoop(TREE, memory=0), "memory must be"),
        (lambda: ClosedLoop(TREE, memory=None), "memory=None, warm_up must be"),
        (lambda: ClosedLoop(TREE, IKASLDetector), "detector must be"),
        (lambda: ClosedLoop(TREE, 500), "detector must be"),
        (lambda: ClosedLoop(TREE, ADWIN(), recall=True), "names concepts"),
        (lambda: ClosedLoop(TREE).run(np.zeros((5, 1)), [0]), "5 rows, but y has 1"),
        (lambda: ClosedLoop(TREE).predict(np.zeros((5, 1)), watch=[0]), "watch has 1"),
        (lambda: ClosedLoop(TREE).learn([1]), "0 rows wait"),
        (lambda: ClosedLoop(TREE).learn({0, 1}), "in row order; got a set"),
        (lambda: ClosedLoop(TREE).learn(np.zeros((3, 2))), r"got shape \(3, 2\)"),
        (lambda: ClosedLoop(TREE).predict([None, 1.0]), "single row"),
        (lambda: ClosedLoop(DecisionTreeClassifier), "model must be"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_polars_frame_keeps_names_and_rejects_dates():
    table = pl.DataFrame({"x": np.arange(40.0) % 2})
    loop = ClosedLoop(DecisionTreeClassifier(), IKASLDetector(), memory=10)
    assert loop.run(table, table["x"] > 0).tolist() == [False, True] * 15
    assert loop.detector.columns == tuple(loop.fitted.feature_names_in_) == ("x",)
    dated = table.with_columns(time=pl.int_range(40).cast(pl.Date))
    with pytest.raises(ValueError, match=r"'time'.*not a number"):
        ClosedLoop(DecisionTreeClassifier(), IKASLDetector()).predict(dated)


def test_newer_pickle_is_rejected(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ClosedLoop, "format_version", ClosedLoop.format_version + 1)
        stored = pickle.dumps(ClosedLoop(DecisionTreeClassifier()))
    with pytest.raises(ValueError, match="upgrade cpslib"):
        pickle.loads(stored)


@pytest.mark.filterwarnings("error")
def test_fault_classifier_gets_context_and_survives_large_drift():
    y = np.where(np.arange(1500) // 60 % 2, "shaking", "fine")
    X = np.random.default_rng(0).normal(size=(1500, 3)) * np.where(y == "fine", 1, 4)[:, None]
    X[800:, 0] += 1000
    replayed, live = (ClosedLoop(FaultClassifier(), every=800, memory=400) for _ in range(2))
    predictions = replayed.run(X, y)
    one_batch = FaultClassifier().fit(X[:400], y[:400]).predict(X[:800])
    assert predictions.loc[:799].tolist() == one_batch[400:].tolist()
    assert np.mean(predictions.loc[1200:] == y[1200:]) > 0.8

    pieces = []
    for start in range(0, 1500, 50):
        pieces += live.predict(X[start : start + 50]).tolist()
        live.learn(y[start : start + 50])
        live = pickle.loads(pickle.dumps(live))
    assert pieces == predictions.tolist()


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        *((lost, [0, 2]) for lost in (None, np.nan, pd.NA, [None], np.array(np.nan))),
        *((known, [0, 1, 2]) for known in (1, np.array(1), [[1]], pd.DataFrame({"y": [1]}))),
        (iter([1]), [0, 1, 2]),
    ],
)
def test_learn_takes_one_label_in_any_form(label, expected):
    loop = ClosedLoop(RecordingModel(), memory=3)
    loop.predict(make_numbered_rows(3)[0])
    for y in (0, label, 2):
        loop.learn(y)
    assert loop.fitted.rows_.tolist() == loop.fitted.labels_.tolist() == expected


def test_predict_keeps_first_row_of_iterator():
    loop = ClosedLoop(RecordingModel(), memory=3)
    loop.predict([row] for row in range(3))
    loop.learn([0, 1, 2])
    assert loop.fitted.rows_.tolist() == [0, 1, 2]


def test_failed_training_is_retried_with_aligned_labels():
    y = np.zeros(200, int)
    y[[10, 20, 30]] = 1  # too few for SMOTE's five neighbours
    y[100::3] = 1
    X = y[:, None] + np.random.default_rng(0).normal(scale=0.1, size=(200, 2))
    loop = ClosedLoop(Pipeline([("smote", SMOTE(random_state=0)), ("tree", TREE)]), memory=100)
    loop.predict(X[:100])
    with pytest.raises(ValueError, match="trains again after 10 more"):
        loop.learn(y[:100])
    assert loop.predict(X[100:110]).empty
    loop.learn(y[100:110])
    assert loop.actions == [Action(110, "trained", None)]
    assert loop.predict(X[110:]).tolist() == y[110:].tolist()


def test_failed_predict_takes_no_rows_and_keeps_its_alarm():
    X, y = make_numbered_rows(20)
    loop = ClosedLoop(LogisticRegression(), IKASLDetector(20), memory=10)
    loop.predict(X)
    loop.learn(y)
    rejected = np.random.default_rng(0).normal(size=(800, 1))
    rejected[400:] += 100
    rejected[0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        loop.predict(rejected)
    assert loop.detector.events
    assert loop.predict(X[:2]).index.tolist() == [20, 21]
    loop.learn(y[:2])
    assert [action.row for action in loop.actions] == [20, 22]


@pytest.mark.parametrize("names", [[0, 1, 2], [3, 5, 7], ["normal", "leak", "wear"]])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_xgboost_trains_after_class_leaves_memory(names, in_pipeline):
    codes = np.r_[np.arange(60) % 3, np.arange(120) % 2 * 2]
    y = np.array(names)[codes]
    model = XGBClassifier(n_estimators=5)
    if in_pipeline:
        model = make_pipeline(StandardScaler(), model)
    loop = ClosedLoop(model, every=60, memory=60)
    assert loop.run(codes[:, None], y).tolist() == y[60:].tolist()
    assert set(loop.fitted.classes_) == {names[0], names[2]}
    assert loop.fitted.predict_proba([[0]]).shape == (1, 2)


def test_batches_numbered_from_zero_reach_model_in_order():
    class IndexRecorder(RecordingModel):
        def fit(self, X, y):
            return super().fit(X.index.to_frame(), y)

    loop = ClosedLoop(IndexRecorder(), memory=4)
    for _ in range(2):
        loop.predict(pd.DataFrame({"x": [0.0, 1.0]}))
        loop.learn([0, 1])
    assert loop.fitted.rows_.tolist() == [0, 1, 2, 3]


def test_run_rejects_shuffled_rows():
    X = pd.DataFrame({"x": np.arange(100.0)}, pd.date_range("2026", periods=100, freq="min"))
    with pytest.raises(ValueError, match="not in time order"):
        ClosedLoop(TREE, memory=10).run(X.sample(frac=1, random_state=0), np.zeros(100))
