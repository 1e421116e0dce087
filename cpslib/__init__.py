"""Fault diagnosis and drift detection for cyber-physical systems."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpslib.serialization.import_hook import install_import_hook

if TYPE_CHECKING:
    from cpslib.drift.base import DriftEvent
    from cpslib.drift.closed_loop import ClosedLoop
    from cpslib.drift.ikasl import IKASLDetector
    from cpslib.drift.tracker import ConceptTracker
    from cpslib.faults.classifier import FaultClassifier

__all__ = ["ClosedLoop", "ConceptTracker", "DriftEvent", "FaultClassifier", "IKASLDetector"]

# Loaded on first use, so that a detector does not wait for torch.
_MODULES = {
    "ClosedLoop": "drift.closed_loop",
    "ConceptTracker": "drift.tracker",
    "DriftEvent": "drift.base",
    "FaultClassifier": "faults.classifier",
    "IKASLDetector": "drift.ikasl",
}

install_import_hook()

if sys.platform == "darwin":
    # The wheels of torch and xgboost load separate OpenMP runtimes, which crash together unless
    # there is one thread (xgboost issue 11500).
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cpslib' has no attribute {name!r}")
    return getattr(import_module(f"cpslib.{_MODULES[name]}"), name)
