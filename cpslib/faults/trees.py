"""The tree models: XGBoost on the flattened window, Easy-SMT, and the default."""

__lazy_modules__ = ["xgboost", "cpslib.faults.binning"]

from dataclasses import replace

import numpy as np
import xgboost

from cpslib.faults.base import FlatWindowModel, RunModel
from cpslib.faults.binning import BATCH_WINDOWS, MAX_BINS, make_quantile_matrix
from cpslib.faults.default_model import PooledTrees
from cpslib.faults.runs import Runs
from cpslib.faults.samplers import Samples, apply_sampler, resample
from cpslib.faults.task import Task
from cpslib.faults.windows import ChannelScaler

DEFAULT_METHOD = "Pooled-trees"
MAX_TRAINING_READINGS = 280_000_000  # in all training windows together, to bound the memory
EARLY_STOPPING_ROUNDS = 15


class BoostedTrees(FlatWindowModel):
    """XGBoost on the flattened window, with early stopping on the validation loss.

    It trains on `settings.device` if that names a CUDA device, and always predicts on the CPU.

    Attributes:
        members: The number of boosters. Each trains on its own draw of the sampler.
    """

    members = 1

    def fit(self, task: Task) -> None:
        """Train the boosters on `task`."""
        seed = self.settings.seed
        rng = np.random.default_rng(seed)
        self.scaler = ChannelScaler.fit(task.X[task.labelled])
        self.class_mask = task.counts > 0
        codes = self.class_mask.cumsum() - 1  # no trees are grown for a class that never occurs
        windows = self._make_windows(task.X)
        samples = Samples(windows, task.y[:, None], task.train)
        train, target = apply_sampler(self.sampler, samples, task.counts, task.normal, seed)
        sample_count = target.sum() + len(task.validation)
        stride = 1 + sample_count * windows[0].size // MAX_TRAINING_READINGS
        if stride > 1:
            task = replace(task, train=_subsample_per_class(task.train, task.y, stride))
            samples = replace(samples, ends=task.train)
            train, target = apply_sampler(self.sampler, samples, task.counts, task.normal, seed)
        weights = self.loss(target).weights.numpy() if self.loss else np.ones(len(target))
        weights = weights / np.average(weights, weights=target)
        validation_rows = task.validation[self.class_mask[task.y[task.validation]]][::stride]
        validation = replace(samples, ends=validation_rows)
        self.boosters = []
        for _ in range(self.members):
            # Nothing else refers to the synthetic windows, so they are freed once they are binned.
            matrix = make_quantile_matrix(resample(train, target, rng), codes, weights)
            evals = []
            if len(validation):
                evals = [(make_quantile_matrix(validation, codes, weights, matrix), "validation")]
            self.boosters.append(self._train_booster(matrix, evals, int(rng.integers(2**31))))
            del matrix, evals

    def _train_booster(
        self, matrix: xgboost.DMatrix, evals: list[tuple[xgboost.DMatrix, str]], seed: int
    ) -> xgboost.Booster:
        device = self.settings.device or "cpu"
        parameters = {
            "objective": "multi:softprob",
            "num_class": max(2, int(self.class_mask.sum())),
            "learning_rate": 0.2,
            "max_bin": MAX_BINS,
            "max_cached_hist_node": 16,
            "seed": seed,
            "device": device if device.startswith("cuda") else "cpu",
        }
        early_stopping = xgboost.callback.EarlyStopping(
            rounds=EARLY_STOPPING_ROUNDS, save_best=True
        )
        booster = xgboost.train(
            parameters,
            matrix,
            self.settings.effort.rounds,
            evals=evals,
            callbacks=[early_stopping] if evals else [],
            verbose_eval=False,
        )
        booster.set_param("device", "cpu")
        return booster

    def _predict_run(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        windows = self._make_windows(X)
        probabilities = np.zeros((len(rows), len(self.class_mask)))
        for start in range(0, len(rows), BATCH_WINDOWS):
            batch = slice(start, start + BATCH_WINDOWS)
            table = windows[rows[batch]].reshape(-1, windows[0].size)
            total = np.sum([booster.inplace_predict(table) for booster in self.boosters], axis=0)
            probabilities[batch, self.class_mask] = total[:, : self.class_mask.sum()]
        return probabilities / probabilities.sum(axis=1, keepdims=True)


class EasyEnsemble(BoostedTrees):
    """Boosters on four resampled subsets, as in Section 4.1."""

    members = 4


class DefaultModel(RunModel):
    """`PooledTrees` behind the `Model` interface."""

    def _fit_observed(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int) -> None:
        self.trees = PooledTrees(self.settings.components, self.settings.seed)
        self.trees.fit(runs, y, weights, normal)

    def _predict_observed(self, runs: Runs, rows: np.ndarray) -> np.ndarray:
        return self.trees.predict_proba(runs, rows)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a class code for each row of `probabilities`, favouring rare classes."""
        return self.classes[self.trees.decide(probabilities[:, self.classes])]


def _subsample_per_class(rows: np.ndarray, y: np.ndarray, stride: int) -> np.ndarray:
    """Return one in `stride` of each class's `rows`."""
    return np.sort(np.concatenate([rows[y[rows] == code][::stride] for code in np.unique(y[rows])]))
