"""The members of the default model. Each is fitted by its constructor, and called for logits.

They take `features` of shape (n_rows, n_components, n_features) and one-hot `targets` of shape
(n_rows, n_classes). A label says that some component has a fault, but not which. So the boosters
score each component with the same trees and take a soft maximum (multiple-instance learning): a
fault seen on one component is then recognised on all.
"""

__lazy_modules__ = ["xgboost", "scipy.linalg", "scipy.special", "sklearn.ensemble"]

from typing import Any

import numpy as np
import xgboost
from scipy.linalg import solve
from scipy.special import expit, log_softmax, logsumexp, softmax
from sklearn.ensemble import ExtraTreesClassifier

from cpslib.faults.runs import sample_systematically

MAX_BINS = 64


def pool_components(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the log-mean-exp over components.

    Args:
        scores: Shape (n_rows, n_components, n_classes).

    Returns:
        The pooled scores, shape (n_rows, n_classes), and their gradient with respect to `scores`.
    """
    maximum = scores.max(axis=1, keepdims=True)
    odds = np.exp(scores - maximum)
    total = odds.sum(axis=1, keepdims=True)
    return (maximum + np.log(total / scores.shape[1]))[:, 0], odds / total


def _compute_prior_logits(targets: np.ndarray, exclusive: bool = True) -> np.ndarray:
    fractions = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
    return np.log(fractions if exclusive else fractions / (1 - fractions)).astype(np.float32)


def _train_booster(
    features: np.ndarray,
    targets: np.ndarray,
    prior: np.ndarray,
    round_count: int,
    base_scores: np.ndarray | float = 0,
    weights: np.ndarray | float = 1,
    exclusive: bool = True,
    **parameters: Any,
) -> xgboost.Booster:
    """Boost trees on the cross-entropy of the pooled scores plus the `prior` logits.

    `base_scores`, from earlier trees, and `weights` broadcast to (n_rows, n_components, n_classes).
    """
    row_count, component_count, feature_count = features.shape
    class_count = targets.shape[1]

    def compute_gradients(scores: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        logits, derivatives = pool_components(
            scores.reshape(row_count, -1, class_count) + base_scores
        )
        probabilities = softmax(logits + prior, axis=1) if exclusive else expit(logits + prior)
        gradient = (probabilities - targets)[:, None] * derivatives * weights
        hessian = (
            np.maximum(probabilities * (1 - probabilities), 1e-4)[:, None] * derivatives * weights
        )
        return gradient.reshape(-1, class_count), hessian.reshape(-1, class_count)

    defaults = {
        "eta": 0.2,
        "max_bin": MAX_BINS,
        "colsample_bynode": 0.3,
        "min_child_weight": min(1, row_count / 1000),
        "reg_lambda": min(5, row_count / 200),
        "max_delta_step": 2,
        "base_score": 0,
    }
    placeholders = np.zeros((row_count * component_count, class_count))  # they set the output size
    matrix = xgboost.QuantileDMatrix(
        features.reshape(-1, feature_count), placeholders, max_bin=MAX_BINS
    )
    return xgboost.train(defaults | parameters, matrix, round_count, obj=compute_gradients)


def _predict_scores(booster: xgboost.Booster, features: np.ndarray) -> np.ndarray:
    scores = booster.inplace_predict(features.reshape(-1, features.shape[2]), predict_type="margin")
    return scores.reshape(*features.shape[:2], -1)


class PooledBooster:
    """Boosted trees whose scores are pooled over the components.

    Args:
        features: Shape (n_rows, n_components, n_features).
        targets: Shape (n_rows, n_classes).
        seed: The random seed.
        exclusive: Whether each row has exactly one class. If False, it may have several.
        depth: The maximum depth of a tree.
    """

    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        seed: int,
        exclusive: bool = True,
        depth: int = 4,
    ) -> None:
        self.prior = _compute_prior_logits(targets, exclusive)
        round_count = int(np.clip(np.sqrt(len(features)), 30, 120))
        self.booster = _train_booster(
            features,
            targets,
            self.prior,
            round_count,
            exclusive=exclusive,
            max_depth=depth,
            seed=seed,
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return logits, shape (n_rows, n_classes)."""
        return pool_components(_predict_scores(self.booster, features))[0] + self.prior


class StagedBooster:
    """Pooled boosted trees that learn from all rows at the cost of a sample.

    Each stage draws a new sample, which favours the rows that the earlier stages get wrong, and
    weights each row by the inverse of its sampling probability. Rare classes also count for more,
    by the square root of their rarity.

    Args:
        features: Shape (n_rows, n_components, n_features).
        targets: Shape (n_rows, n_classes).
        seed: The random seed.
    """

    STAGE_COUNT = 5
    DEPTH = 5
    MIN_ERROR = 0.002  # added to each row's error, which bounds the weight of an easy row

    def __init__(self, features: np.ndarray, targets: np.ndarray, seed: int) -> None:
        row_count = len(features)
        rng = np.random.default_rng(seed)
        self.prior = _compute_prior_logits(targets)
        weights = targets @ np.exp(-self.prior / 2)
        weights /= weights.mean()
        round_count = int(np.clip(np.sqrt(row_count) / 8, 6, 22))  # in each stage
        sample_size = int(20 * np.sqrt(row_count))
        scores = np.zeros((*features.shape[:2], targets.shape[1]), np.float32)
        self.boosters = []
        for _ in range(self.STAGE_COUNT):
            probabilities = softmax(pool_components(scores)[0] + self.prior / 2, axis=1)
            errors = np.sum(probabilities * (1 - targets), axis=1)
            rates = weights * np.sqrt(errors + self.MIN_ERROR, dtype=float)
            drawn = sample_systematically(np.arange(row_count), rates, sample_size, rng)
            rows, draw_counts = np.unique(drawn, return_counts=True)
            expected_counts = sample_size * rates[rows] / rates.sum()
            booster = _train_booster(
                features[rows],
                targets[rows],
                self.prior / 2,  # the prior of the weighted classes
                round_count,
                scores[rows],
                (weights[rows] * draw_counts / expected_counts).astype(np.float32)[:, None, None],
                eta=0.25,
                max_depth=self.DEPTH,
                reg_lambda=sample_size / 300,
                seed=seed,
            )
            self.boosters.append(booster)
            scores += _predict_scores(booster, features)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return logits for the class frequencies of `targets`, shape (n_rows, n_classes)."""
        scores = np.sum([_predict_scores(booster, features) for booster in self.boosters], axis=0)
        return pool_components(scores)[0] + self.prior


class ComponentEnsemble:
    """The mean of two boosters: one pools the components, and one sees them side by side.

    The first transfers a fault between components. The second finds faults of the whole plant.

    Args:
        features: Shape (n_rows, n_components, n_features).
        targets: Shape (n_rows, n_classes).
        seed: The random seed.
    """

    def __init__(self, features: np.ndarray, targets: np.ndarray, seed: int) -> None:
        self.pooled = StagedBooster(features, targets, seed)
        self.joint = StagedBooster(features.reshape(len(features), 1, -1), targets, seed)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return logits, shape (n_rows, n_classes)."""
        logits = [self.pooled(features), self.joint(features.reshape(len(features), 1, -1))]
        # A mean of logits would let the joint booster veto a fault on an unseen component.
        return logsumexp(log_softmax(logits, axis=2), axis=0, b=0.5)


class AveragingEnsemble:
    """The mean of three different models, whose errors on a new machine partly cancel.

    The boosted trees are shallow, because a deep tree can identify a training run by its levels.
    To save time, they get only the features that are most important to the forest.

    Args:
        features: Shape (n_rows, 1, n_features).
        targets: Shape (n_rows, n_classes).
        seed: The random seed.
    """

    DEPTH = 2
    MIN_BOOSTER_FEATURES = 64
    BOOSTER_FEATURES_PER_CLASS = 6
    MAX_DISCRIMINANT_FEATURES = 1200  # its cost is quadratic in their number

    def __init__(self, features: np.ndarray, targets: np.ndarray, seed: int) -> None:
        self.forest = ExtraTrees(features, targets, seed)
        ranking = np.argsort(-self.forest.feature_importances)
        count = max(self.MIN_BOOSTER_FEATURES, self.BOOSTER_FEATURES_PER_CLASS * targets.shape[1])
        self.booster_features = np.sort(ranking[:count])
        self.discriminant_features = np.sort(ranking[: self.MAX_DISCRIMINANT_FEATURES])
        self.discriminant = LinearDiscriminant(
            features.take(self.discriminant_features, axis=2), targets
        )
        self.trees = PooledBooster(
            features.take(self.booster_features, axis=2), targets, seed, depth=self.DEPTH
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return logits, shape (n_rows, n_classes)."""
        logits = [
            self.trees(features.take(self.booster_features, axis=2)),
            self.forest(features),
            self.discriminant(features.take(self.discriminant_features, axis=2)),
        ]
        return np.mean(logits, axis=0)


class ExtraTrees:
    """Extremely randomised trees (Geurts et al. 2006), stored as arrays so that they can be saved.

    Args:
        features: Shape (n_rows, 1, n_features).
        targets: Shape (n_rows, n_classes).
        seed: The random seed.
    """

    MIN_LEAF_SIZE = 3
    MIN_PROBABILITY = 0.02  # added before the logarithm

    def __init__(self, features: np.ndarray, targets: np.ndarray, seed: int) -> None:
        forest = ExtraTreesClassifier(
            int(np.clip(np.sqrt(len(features)) / 2, 10, 50)),
            min_samples_leaf=self.MIN_LEAF_SIZE,
            bootstrap=True,
            max_samples=(len(features) + 1) // 2,
            random_state=seed,
        ).fit(np.asfortranarray(features[:, 0]), targets.argmax(axis=1))
        self.feature_importances = forest.feature_importances_
        trees = [tree.tree_ for tree in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]])
        children = np.hstack([[tree.children_left, tree.children_right] for tree in trees])
        self.children = (children + np.repeat(self.roots, sizes)).T.astype(np.int32).ravel()
        self.feature = np.concatenate([tree.feature for tree in trees])  # negative at a leaf
        self.threshold = np.concatenate([tree.threshold for tree in trees])
        self.leaf_probabilities = np.zeros((sum(sizes), targets.shape[1]), dtype=np.float32)
        self.leaf_probabilities[:, forest.classes_] = np.vstack([t.value[:, 0] for t in trees])

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return log probabilities, shape (n_rows, n_classes)."""
        # All rows descend all trees at once. A path leaves `active` when it reaches a leaf.
        nodes = np.tile(self.roots, len(features))
        active = np.flatnonzero(self.feature[nodes] >= 0)
        flat_features = features.ravel()
        while len(active):
            parents = nodes[active]
            cells = active // len(self.roots) * features.shape[2] + self.feature[parents]
            goes_right = flat_features[cells] > self.threshold[parents]
            nodes[active] = children = self.children[2 * parents + goes_right]
            active = active[self.feature[children] >= 0]
        total = np.zeros((len(features), self.leaf_probabilities.shape[1]))
        for leaves in nodes.reshape(len(features), -1).T:
            total += self.leaf_probabilities[leaves]
        return np.log(total / len(self.roots) + self.MIN_PROBABILITY)


class LinearDiscriminant:
    """Linear discriminant analysis: a Gaussian for each class, with a shared covariance.

    Unlike trees, it detects a small change in the relation between signals that all vary.

    Args:
        features: Shape (n_rows, 1, n_features).
        targets: Shape (n_rows, n_classes).
    """

    SHRINKAGE = 0.05  # the fraction added to each variance, since many features are collinear
    TEMPERATURE = 3  # real classes are not Gaussian, so the model is overconfident
    MIN_PROBABILITY = 0.02  # added before the logarithm

    def __init__(self, features: np.ndarray, targets: np.ndarray) -> None:
        table = features[:, 0]
        means = targets.T @ table / np.maximum(targets.sum(axis=0), 1)[:, None]
        residuals = table - targets @ means
        covariance = (residuals.T @ residuals).astype(float) / len(table)
        covariance += np.diag(self.SHRINKAGE * covariance.diagonal() + 1e-6)
        self.weights = solve(covariance, means.T, assume_a="pos") / self.TEMPERATURE
        self.bias = _compute_prior_logits(targets) - np.sum(means * self.weights.T, axis=1) / 2

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return log probabilities, shape (n_rows, n_classes)."""
        probabilities = softmax(features[:, 0] @ self.weights + self.bias, axis=1)
        return np.log(probabilities + self.MIN_PROBABILITY)
