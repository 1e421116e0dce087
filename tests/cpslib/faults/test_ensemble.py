import numpy as np
from scipy.special import expit, logsumexp, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier

from cpslib.faults.ensemble import (
    ExtraTrees,
    LinearDiscriminant,
    PooledBooster,
    StagedBooster,
    pool_components,
)


def test_pool_components_returns_log_mean_exp_and_gradient():
    scores = np.random.default_rng(0).normal(0, 500, (5, 4, 3))
    logits, gradient = pool_components(scores)
    np.testing.assert_allclose(logits, logsumexp(scores, axis=1) - np.log(4))
    np.testing.assert_allclose(gradient, softmax(scores, axis=1))


def test_pooled_booster_learns_simultaneous_faults_in_any_order():
    features = np.random.default_rng(0).normal(size=(1500, 3, 2)).astype(np.float32)
    active = (features > 1.2).any(axis=1)
    model = PooledBooster(features, active.astype(np.float32), seed=0, exclusive=False)
    assert ((expit(model(features)) > 0.5) == active).mean() > 0.93
    np.testing.assert_allclose(model(features[:, ::-1]), model(features), atol=1e-4)


def make_blobs():
    rng = np.random.default_rng(0)
    y = np.arange(900) % 3
    return (rng.normal(size=(900, 4)) + np.eye(3, 4)[y]).astype(np.float32), y


def test_extra_trees_match_scikit_learn(monkeypatch):
    forests, fit = [], ExtraTreesClassifier.fit
    monkeypatch.setattr(
        ExtraTreesClassifier, "fit", lambda *a: forests.append(fit(*a)) or forests[0]
    )
    X, y = make_blobs()
    probabilities = np.exp(ExtraTrees(X[:600, None], np.eye(3)[y[:600]], seed=0)(X[600:, None]))
    np.testing.assert_allclose(
        probabilities - ExtraTrees.MIN_PROBABILITY, forests[0].predict_proba(X[600:]), atol=1e-6
    )


def test_linear_discriminant_matches_scikit_learn():
    X, y = make_blobs()
    actual = LinearDiscriminant(X[:, None], np.eye(3)[y])(X[:, None]).argmax(axis=1)
    expected = LinearDiscriminantAnalysis().fit(X, y).predict(X)
    assert np.mean(actual == expected) > 0.95


def test_staged_booster_is_unbiased_despite_sampling_and_class_weights():
    rng = np.random.default_rng(0)
    features = rng.integers(2, size=(20_000, 1, 1)).astype(np.float32)
    y = (rng.random(20_000) < np.where(features.ravel(), 0.3, 0.02)).astype(int)
    booster = StagedBooster(features, np.eye(2, dtype=np.float32)[y], seed=0)
    probabilities = softmax(booster(np.float32([[[0]], [[1]]])), axis=1)[:, 1]
    np.testing.assert_allclose(probabilities, [0.02, 0.3], rtol=0.2)
