import os
from dataclasses import dataclass

import pytest
import torch

from cpsstudy.options import BuildOptions
from cpsstudy.records import Experiment
from cpsstudy.runner import compute_records
from cpsstudy.workers import list_gpus


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.fixture
def device_probe():
    """An experiment class that reports its worker. It is local, so it is pickled by value."""

    @dataclass(frozen=True)
    class DeviceProbe(Experiment):
        index: int
        is_network: bool = True

        @property
        def uses_accelerator(self):
            return self.is_network

        def compute(self):
            return {"device": BuildOptions.current().device, "pid": os.getpid()}

    return DeviceProbe


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ("", ["cuda:0", "cuda:1"]),
        ("cuda", ["cuda:0", "cuda:1"]),
        ("cuda:1", ["cuda:1"]),
        ("cpu", []),
    ],
)
def test_list_gpus_selects_by_device(two_gpus, device, expected):
    assert list_gpus(device) == expected


@pytest.mark.parametrize("device", ["cuda:2", "mps"])
def test_list_gpus_rejects_unavailable_device(two_gpus, device):
    with pytest.raises(ValueError, match=f"'{device}' is not available.*cpu, cuda:0, cuda:1"):
        list_gpus(device)


def test_build_options_reject_unknown_device():
    with pytest.raises(ValueError, match="device must be .* got 'gpu'"):
        BuildOptions(device="gpu")


def test_compute_records_starts_one_worker_for_each_gpu(two_gpus, device_probe):
    experiments = [*map(device_probe, range(5)), device_probe(5, is_network=False)]
    records = list(compute_records(experiments, BuildOptions()))
    assert sorted(record.config["index"] for record in records) == list(range(6))
    workers = {tuple(record.result.values()) for record in records if record.config["is_network"]}
    assert sorted(device for device, _ in workers) == ["cuda:0", "cuda:1"]
    assert len({pid for _, pid in workers}) == 2


def test_compute_records_passes_cpu_device_and_restores_environment(two_gpus, device_probe):
    (record,) = compute_records([device_probe(0)], BuildOptions(device="cpu"))
    assert record.result["device"] == "cpu"
    assert BuildOptions.current().device == ""
