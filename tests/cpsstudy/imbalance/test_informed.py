import numpy as np

from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.features import CONTEXT_ROWS
from cpsstudy.imbalance.informed import ActiveCodeScorer, InformedTrees, compute_plant_features
from cpsstudy.imbalance.variants import InformedClassifier

PLANT = simulate_plant(400)
X = PLANT.readings.to_numpy()


def test_plant_features_read_only_their_context():
    rows = np.arange(200, 230)
    expected = [
        compute_plant_features(X[row - CONTEXT_ROWS + 1 : row + 1], np.array([-1]))[0]
        for row in rows
    ]
    np.testing.assert_array_equal(expected, compute_plant_features(X, rows))


def test_informed_trees_ignore_codes_of_unlabelled_rows():
    y, active = np.where(np.arange(400) < 200, PLANT.labels, np.nan), PLANT.active.to_numpy()
    models = [InformedClassifier(InformedTrees(a)) for a in (active, active ^ np.isnan(y)[:, None])]
    for model in models:
        model.fit(X, y)
    np.testing.assert_array_equal(*(model.assess(X).probabilities for model in models))


def test_active_code_scorer_learns_faults_hidden_by_outages():
    rng = np.random.default_rng(0)
    has_outage, level = rng.random(900) < 0.5, rng.normal(size=900)
    level[~has_outage] = -np.abs(level[~has_outage])
    level[np.flatnonzero(~has_outage)[:20]] = 2  # the label shows only its strong form
    active = np.column_stack([level > 0.5, has_outage])
    labels = np.where(has_outage, 2, active[:, 0])
    features = np.float32([50 * has_outage, level]).T[:, None]
    model = ActiveCodeScorer(features, active, np.eye(3)[labels], seed=0)
    test_features = np.float32([[0, -1], [0, 0.8], [50, 0.8]])[:, None]
    assert model(test_features).argmax(axis=1).tolist() == [0, 1, 2]
