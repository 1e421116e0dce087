"""The time and memory of the fault models on one core, beside reference implementations."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sklearn.ensemble  # noqa: F401 - loaded before a fit is timed and its threads are limited
import torch
import xgboost  # noqa: F401
from threadpoolctl import threadpool_limits

from cpslib.datasets.download import DataSource
from cpslib.datasets.phm15 import PLANT_1_STEPS
from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.baselines import BASELINE_METHOD
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.losses import InverseFrequency
from cpslib.faults.methods import make_model
from cpslib.faults.networks import LRCL
from cpslib.faults.runs import Runs
from cpslib.faults.samplers import keep_all
from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import UNLABELLED, make_split
from cpslib.faults.task import EFFORTS, Settings, Task
from cpslib.faults.training import NetworkModel
from cpslib.faults.trees import DEFAULT_METHOD, BoostedTrees
from cpslib.faults.windows import SAMPLE_WINDOWS, ChannelScaler, pad_start, samples, sliding_windows
from cpsstudy.experiments.fault_run import PLANT_CLASS_COUNT
from cpsstudy.imbalance import plants
from cpsstudy.imbalance.reference_lrcl import forward_per_sample
from cpsstudy.records import Experiment, Result
from cpsstudy.timing import Jobs, TimedCommand, time_calls

STREAM_WARM_UP_ROWS = 500  # rows that a live stream has had before one more is timed
REFERENCE_SAMPLE_COUNT = 128  # the reference's time is extrapolated from this many samples
REFERENCE_BATCH_SIZES = (4, 32)  # the faster one counts


@dataclass(frozen=True, kw_only=True)
class _PlantExperiment(Experiment):
    plant: int | str = 31

    def sources(self) -> list[DataSource]:
        return plants.get_sources(self.plant)

    def data(self) -> str:
        return plants.describe_plant(self.plant)


@dataclass(frozen=True)
class PredictionSpeed(_PlantExperiment):
    """Seconds for LRCL and for the per-sample reference to label a plant, or its first `rows`."""

    recipe = 2

    window_length: int = 24
    width: str = "standard"
    rows: int | None = None

    def seconds(self) -> float:
        fraction = 0.2 if self.rows else 1
        return 1 + fraction * self.window_length * (0.8 if self.width == "paper" else 0.06)

    def compute(self) -> Result:
        X = plants.load_plant(self.plant).readings.to_numpy()[: self.rows]
        settings = Settings(self.window_length, effort=EFFORTS[self.width], device="cpu")
        torch.manual_seed(0)
        network = LRCL(X.shape[1], PLANT_CLASS_COUNT, settings).eval()
        model = NetworkModel(LRCL, keep_all, InverseFrequency, settings)
        model.network = network
        model.scaler = ChannelScaler.fit(X)
        model.unseen = np.zeros(PLANT_CLASS_COUNT, dtype=bool)
        rows = np.arange(model.context - 1, len(X), settings.step)
        all_samples = samples(model.scaler(X), self.window_length, settings.step)
        reference_samples = all_samples[:REFERENCE_SAMPLE_COUNT]

        @torch.inference_mode()
        def predict_per_sample(batch_size: int) -> np.ndarray:
            batches = np.split(reference_samples, len(reference_samples) // batch_size)
            logits = [forward_per_sample(network, torch.tensor(batch))[:, -1] for batch in batches]
            return torch.cat(logits).softmax(dim=1).numpy()

        probabilities = model.predict_proba(X, rows[:REFERENCE_SAMPLE_COUNT])
        is_equal = np.allclose(probabilities, predict_per_sample(16), atol=1e-5)
        jobs: Jobs = {size: partial(predict_per_sample, size) for size in REFERENCE_BATCH_SIZES}
        jobs["ours"] = partial(model.predict_proba, X, rows)
        seconds = time_calls(jobs, rounds=2)
        reference_seconds = min(seconds[size] for size in REFERENCE_BATCH_SIZES)
        reference_seconds *= len(rows) / len(reference_samples)
        timings = {"ours": seconds["ours"], "plain": reference_seconds}
        return {"equal": is_equal, "rows": len(X), "timings": timings}


@dataclass(frozen=True)
class TrainingSpeed(_PlantExperiment):
    """Compact wLRCL under `random`: our recipe, then the authors' until it scores as well."""

    recipe = 2

    patience: int = 15  # a timeout, as a multiple of our time; stored records have this name

    def seconds(self) -> float:
        return 12.0 * (1.5 + self.patience)

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        if abs(recorded["score"] - fresh["score"]) <= 0.1:
            return []
        return [f"the score was {recorded['score']}, and is now {fresh['score']}"]

    def compute(self) -> Result:
        plant = plants.load_plant(self.plant)
        X = plant.readings.to_numpy()
        split = make_split("random", plant.labels)
        task = Task(
            X, plant.labels, split.train, split.validation, split.labelled, PLANT_CLASS_COUNT
        )
        model = NetworkModel(LRCL, keep_all, InverseFrequency, Settings(device="cpu"))
        our_seconds = time_calls({"fit": partial(model.fit, task)}, rounds=1)["fit"]
        our_score = max(score for _, score in model.history)
        reference_curve = []
        with threadpool_limits(1):
            for seconds, score in _train_per_sample(task, model):
                reference_curve.append((round(seconds, 1), round(score, 4)))
                if score >= our_score or seconds > self.patience * our_seconds:
                    break
        total_passes = model.history[-1][0]
        our_curve = [
            (round(our_seconds * passes / total_passes, 1), round(score, 4))
            for passes, score in model.history
        ]
        timings = {"ours": our_curve, "plain": reference_curve}
        return {"score": round(our_score, 4), "timings": timings}


def _train_per_sample(task: Task, model: NetworkModel) -> Iterator[tuple[float, float]]:
    """Train by the authors' recipe, and yield the seconds and validation macro-F1 of each epoch.

    The network is `model`'s, dropout and initial weights included, so only the recipe differs.
    """
    start = time.process_time()
    settings = model.settings
    config = EFFORTS["paper"]
    # Sample i ends at row 2i, as do the samples of the split.
    inputs = samples(pad_start(model.scaler(task.X), model.context), settings.window_length, 2)
    labels = sliding_windows(pad_start(task.y[::2], SAMPLE_WINDOWS, UNLABELLED), SAMPLE_WINDOWS)
    torch.manual_seed(0)
    network = LRCL(task.X.shape[1], PLANT_CLASS_COUNT, settings)
    loss = InverseFrequency(task.counts)
    optimizer = torch.optim.Adam(network.parameters(), config.learning_rate)
    rng = np.random.default_rng(0)
    while True:
        network.train()
        order = rng.permutation(task.train // 2)
        for batch in np.array_split(order, len(order) // config.batch_size):
            logits = forward_per_sample(network, torch.from_numpy(inputs[batch]))
            optimizer.zero_grad()
            loss(logits.flatten(0, 1), torch.from_numpy(labels[batch]).flatten()).backward()
            optimizer.step()
        network.eval()
        with torch.inference_mode():
            batches = torch.from_numpy(inputs[task.validation // 2]).split(32)
            logits = torch.cat([forward_per_sample(network, batch)[:, -1] for batch in batches])
        counts = confusion(task.y[task.validation], logits.argmax(dim=1).numpy(), PLANT_CLASS_COUNT)
        yield time.process_time() - start, float(average(counts))


@dataclass(frozen=True)
class ClassifierSpeed(Experiment):
    """Seconds to fit, to label all rows, and to label one live row, on a plant of this size."""

    rows: int
    columns: int

    def data(self) -> str:
        return "simulated plant"

    def seconds(self) -> float:
        return 10 + 1e-5 * self.rows * self.columns

    def compute(self) -> Result:
        plant = simulate_plant(self.rows, seed=8128)
        X = plant.readings.to_numpy()[:, : self.columns]
        timings = {}
        for method in (DEFAULT_METHOD, BASELINE_METHOD):
            model = FaultClassifier(method)
            fit_seconds = time_calls({"fit": partial(model.fit, X, plant.labels)}, rounds=1)
            stream = model.stream()
            stream.update(X[: STREAM_WARM_UP_ROWS + 1])
            jobs: Jobs = {
                "predict": partial(model.predict, X),
                "row": partial(stream.update, X[STREAM_WARM_UP_ROWS]),
            }
            timings[method] = fit_seconds | time_calls(jobs, rounds=2)
        return {"timings": timings}


@dataclass(frozen=True)
class TrainingMemory(Experiment):
    """The peak memory of a new process that trains on a plant of the paper's size, at length 100.

    It is given a label for every row, as `FaultClassifier` is.
    """

    recipe = 2

    method: str

    def data(self) -> str:
        return "simulated plant"

    def seconds(self) -> float:
        return 15.0 if self.method == "wLRCL-D" else 45.0

    def compute(self) -> Result:
        name = train_briefly.__name__  # a reference to it makes it part of the fingerprint
        code = f"from {__name__} import {name}; {name}({self.method!r})"
        with TemporaryDirectory() as directory:
            return {"timings": TimedCommand(code).run(Path(directory))}


def train_briefly(method: str) -> None:
    """Train for one pass, or one round of one member. The later ones reuse the same memory."""
    plant = simulate_plant(PLANT_1_STEPS)
    runs = Runs(plant.readings.to_numpy(float))
    config = replace(EFFORTS["standard"], passes=1, validation_checks=1, rounds=1)
    model = make_model(method, Settings(100, effort=config, device="cpu"))
    if isinstance(model, BoostedTrees):
        model.members = 1
    model.fit(model.make_task(runs, plant.labels, np.ones(len(plant.labels)), 0))
