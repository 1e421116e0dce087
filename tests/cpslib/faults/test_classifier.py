"""`FaultClassifier` with each method, and its validation of parameters and data."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from imblearn.over_sampling import ADASYN
from imblearn.under_sampling import NearMiss, RandomUnderSampler
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from cpslib import FaultClassifier
from cpslib.faults import task
from cpslib.faults.losses import Focal
from cpslib.faults.methods import METHODS, Method, make_model, uses_window
from cpslib.faults.networks import CNN, LRCL
from cpslib.faults.runs import Runs
from cpslib.faults.samplers import over_sample

TRAINABLE_METHODS = [name for name in METHODS if name not in ("Always-normal", "Nearest-in-time")]
TIMES = pd.date_range("2025-01-01", periods=500, freq="min")


@pytest.fixture(autouse=True)
def use_tiny_effort(monkeypatch):
    config = replace(task.EFFORTS["quick"], inner=(8, 8), outer=(16, 8), passes=4, rounds=5)
    monkeypatch.setitem(task.EFFORTS, "standard", config)


def make_data(row_count=500, seed=0):
    """Return episodes of one fault, with gaps, a constant column and an empty one."""
    rng = np.random.default_rng(seed)
    is_hot = np.arange(row_count) // 25 % 4 == 2
    X = pd.DataFrame(
        {"a": 4 * is_hot + rng.normal(size=row_count) / 2, "b": rng.normal(size=row_count)}
    )
    X = X.mask(rng.random(X.shape) < 0.03).assign(constant=7.0, dead=np.nan)
    return X, np.where(is_hot, "hot", "fine").astype(object)


def make_classifier(method, **options):
    window_length = 17 if uses_window(method) else 24
    return FaultClassifier(method, window_length=window_length, progress=False, **options)


@pytest.mark.parametrize("method", TRAINABLE_METHODS)
def test_method_learns_is_causal_and_pickles(method):
    X, y = make_data()
    y[301] = "lone"
    y[420:440] = None
    model = make_classifier(method).fit(X, y)
    assert model.classes_.tolist() == ["fine", "hot", "lone"]
    X_test, y_test = make_data(300, seed=1)
    probabilities = model.predict_proba(X_test)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert probabilities[y_test == "hot", 1].mean() > probabilities[y_test == "fine", 1].mean()
    assert set(model.predict(X_test[:1])) <= set(model.classes_)
    X_test.iloc[150:] = 50.0
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(restored.predict_proba(X_test)[:150], probabilities[:150], atol=1e-4)


@pytest.mark.parametrize("method", ["wLRCL-D", "LRCL-O", "Easy-SMT", "Pooled-trees"])
def test_fit_accepts_one_class_and_few_rows(method):
    X, _ = make_data(20)
    assert make_classifier(method).fit(X, ["fine"] * 20).predict(X).tolist() == ["fine"] * 20


@pytest.mark.parametrize("method", ["wLRCL-D", "XGBoost", "Pooled-trees"])
def test_fit_ignores_unlabelled_rows(method):
    X, y = make_data()
    y[400:] = np.nan
    corrupted = X.copy()
    corrupted.iloc[400:] = 1e6
    expected, actual = (make_classifier(method).fit(x, y).predict_proba(X) for x in (X, corrupted))
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_random_state_determines_the_fit():
    X, y = make_data()
    model = make_classifier("wLRCL-D", random_state=3)
    models = (model, clone(model), clone(model).set_params(random_state=4))
    original, same_seed, other_seed = (each.fit(X, y).predict_proba(X) for each in models)
    np.testing.assert_allclose(original, same_seed, atol=1e-4)
    assert not np.allclose(original, other_seed, atol=1e-3)


def test_fit_keeps_nullable_integer_labels():
    X, y = make_data()
    labels = pd.Series(np.where(y == "hot", 6, 0), dtype="Int64").mask(np.arange(500) < 30)
    model = make_classifier("XGBoost").fit(X, labels)
    assert model.classes_.tolist() == [0, 6]
    assert model.score(X, labels) > 0.9


@pytest.mark.parametrize(
    "method",
    [
        Method(CNN, over_sample, Focal),
        Method(CNN, NearMiss(), torch.nn.CrossEntropyLoss(label_smoothing=0.1)),
        Method(LRCL, ADASYN(n_neighbors=30)),
        Method(LogisticRegression(), RandomUnderSampler(), inputs="window"),
    ],
)
def test_new_method_is_one_row_of_the_table(method, monkeypatch):
    monkeypatch.setitem(METHODS, "mine", method)
    X, y = make_data()
    assert make_classifier("mine").fit(X, y).score(X, y) > 0.8


def test_custom_loss_is_the_one_that_is_minimised():
    def inverted_loss(logits, labels):
        return torch.nn.functional.cross_entropy(logits, 1 - labels)

    X, y = make_data()
    assert make_classifier(Method(CNN, loss=inverted_loss)).fit(X, y).score(X, y) < 0.5


def test_window_classifier_reads_exactly_its_window():
    X, y = make_data()
    X = X.fillna({"a": 0, "b": 0})
    model = make_classifier(Method(LogisticRegression(), inputs="window")).fit(X, y)
    changed = X.copy()
    changed.loc[100, "a"] += 1
    is_affected = (model.predict_proba(changed) != model.predict_proba(X)).any(axis=1)
    assert np.flatnonzero(is_affected).tolist() == list(range(100, 117))


@pytest.mark.parametrize(("device", "expected"), [("cuda:1", "cuda:1"), ("mps", "cpu")])
def test_boosted_trees_train_on_cuda_and_predict_on_cpu(device, expected, monkeypatch):
    devices = []
    train = xgboost.train

    def train_on_cpu(parameters, *args, **kwargs):
        devices.append(parameters["device"])
        return train(parameters | {"device": "cpu"}, *args, **kwargs)

    monkeypatch.setattr(xgboost, "train", train_on_cpu)
    model = make_model("XGBoost", task.Settings(2, device=device))
    y = np.arange(60) % 2
    model.fit(model.make_task(Runs(y[:, None] / 1), y, np.ones(60), 0))
    assert devices == [expected]


def test_device_reaches_the_settings():
    assert (
        make_classifier("XGBoost", device="cpu").fit(*make_data()).model_.settings.device == "cpu"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "LSTM"}, "Unknown method 'LSTM'.*XGBoost.*wLRCL-D"),
        ({"method": Ridge()}, "a scikit-learn classifier"),
        ({"method": "Nearest-in-time"}, "measures a split"),
        ({"method": Method(GaussianNB(), over_sample)}, "would ignore sampler"),
        ({"method": Method(GaussianNB(), loss=Focal, inputs="window")}, "would ignore loss"),
        ({"method": Method(LRCL, NearMiss)}, "sampler must be a function or"),
        ({"window_length": 8}, "too short for wLRCL-D.*at least 9"),
        ({"method": "CNN-D", "window_length": 16}, "too short for CNN-D.*at least 17"),
        ({"window_length": 501}, "longer than the data, which has 500"),
        ({"method": "Pooled-trees"}, "would ignore window_length=17: it always reads 96 rows"),
        ({"method": "Rolling-XGBoost"}, "would ignore window_length=17: it always reads 60 rows"),
        ({"method": GaussianNB()}, "would ignore window_length=17"),
        ({"step": 0}, "step must be an integer >= 1; got 0"),
        ({"step": 10**9}, "step=1000000000.*the limit is 100,000 readings"),
        ({"effort": "hard"}, "effort must be one of.*got 'hard'"),
        ({"device": "gpu"}, "device must be.*got 'gpu'"),
        ({"device": "cuda:99"}, "device='cuda:99' is not available"),
        ({"normal": "ok"}, "normal='ok' is not among"),
        ({"group_column": "unit"}, "group_column='unit'"),
        ({"components": [["a"], ["z"]]}, "column 'z'"),
        ({"components": [["a"], [0]]}, "twice"),
        ({"components": [["a"], ["b", "dead"]]}, "same number"),
        ({"components": [[]]}, "same number"),
        ({"components": ["a", "b"]}, "list of lists"),
    ],
)
def test_fit_rejects_invalid_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        make_classifier("wLRCL-D").set_params(**options).fit(*make_data())


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda X, y: (X.assign(b="text"), y), "column 'b'.*not a number"),
        (lambda X, y: (X.assign(at=pd.NaT), y), "column 'at'.*not a number"),
        (lambda X, y: (X.assign(b=np.inf), y), "column 'b'.*infinite"),
        (lambda X, y: (X[["a"]], y[:9]), "one label for each of the 500 rows"),
        (lambda X, y: (X, [None] * 500), "y has no labelled rows"),
        (lambda X, y: (X, ["a", 1] * 250), "mix text and numbers"),
        (lambda X, y: (X, np.arange(500)), "y has 500 classes; the limit is 256"),
        (lambda X, y: (np.zeros((500, 2001)), y), "2,001 columns; the limit is 2,000"),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_fit_rejects_invalid_data_and_keeps_the_previous_fit(corrupt, message):
    X, y = make_data()
    model = make_classifier("XGBoost").fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(*corrupt(X, y))
    np.testing.assert_array_equal(model.predict(X), expected)


def test_predict_requires_fit():
    with pytest.raises(NotFittedError):
        FaultClassifier().predict(make_data()[0])


@pytest.mark.parametrize(
    "labels", [list("abcd"), [101, 102, 103, 104], [0, 1, 2, 3], [0.5, 1.0, 2.0, 4.0]]
)
def test_columns_are_matched_by_label_of_any_type(labels):
    X, y = make_data()
    X.columns = labels
    model = make_classifier("XGBoost").fit(X, y)
    reordered = X.iloc[:, ::-1]
    with pytest.raises(ValueError, match="same order"):
        model.predict(reordered)
    np.testing.assert_array_equal(model.stream().update(reordered).labels, model.predict(X))


def test_components_accept_integer_labels():
    X, y = make_data()
    X.columns = [101, 102, 103, 104]
    model = make_classifier("XGBoost", components=[[101], [104]]).fit(X, y)
    assert model.model_.settings.components == ((0,), (3,))


@pytest.mark.parametrize(
    "index",
    [TIMES, TIMES.to_period("min"), pd.RangeIndex(500), pd.MultiIndex.from_product([[7], TIMES])],
)
@pytest.mark.parametrize(
    "shuffle",
    [
        lambda X, y: train_test_split(X, y, random_state=0)[::2],
        RandomUnderSampler(random_state=0).fit_resample,
    ],
)
def test_shuffled_rows_are_rejected(index, shuffle):
    X, y = make_data()
    model = make_classifier("Always-normal").fit(X.set_index(index), y)
    X_shuffled, y_shuffled = shuffle(X.set_index(index), y)
    with pytest.raises(ValueError, match="not in time order"):
        model.fit(X_shuffled, y_shuffled)
    with pytest.raises(ValueError, match="not in time order"):
        model.predict(X_shuffled)


def test_ambiguous_normal_class_is_rejected_only_if_the_method_needs_it():
    X, y = make_data()
    labels = np.where(np.arange(500) < 300, "low load", y)
    labels[labels == "fine"] = "hot"
    with pytest.raises(ValueError, match="unclear which class is normal"):
        make_classifier("wLRCL-D").fit(X, labels)
    assert make_classifier("XGBoost").fit(X, labels).normal_ is None
    assert make_classifier("XGBoost").fit(X, np.where(y == "hot", "good", "leak")).normal_ == "good"


def test_pickle_of_a_newer_format_is_rejected():
    with pytest.raises(ValueError, match="upgrade cpslib"):
        FaultClassifier().__setstate__({"_format": 99})
