"""An edit that can change a result computes it again, and any other edit costs nothing."""

import copy
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cpsstudy import own
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.experiments.retraining import Retraining
from cpsstudy.fingerprint import TraceCache, compute_fingerprint
from cpsstudy.legacy_records import RELEASED_FINGERPRINTS
from cpsstudy.runner import obtain

SOURCE = '''
from dataclasses import dataclass
from math import floor as rounder

from cpsstudy.records import Experiment

FACTOR = 2
UNUSED = 5
OFFSETS = [0]
OFFSETS.append(0)


def scale(value: int, shift=0):
    """Multiply."""
    if value < 0:
        raise ValueError(f"value must be positive; got {value}")
    product = FACTOR * value
    return max(product + offset - shift for offset in OFFSETS)


class Counter:
    def __init__(self, start):
        self._total = start

    def read_total(self):
        return rounder(self._total + 0.5)

    def _format_total(self):
        return "total"


@dataclass(frozen=True)
class Double(Experiment):
    value: int = 3

    def data(self):
        return "simulated"

    def compute(self):
        from my_helpers import add_margin

        return {"answer": add_margin(Counter(scale(self.value, shift=0)).read_total())}
'''
HELPERS = "def add_margin(value):\n    return value + 0\n"


@pytest.fixture
def run_source(study, tmp_path, monkeypatch):
    """Save the text as a user's module, and return the origin and answer of its experiment."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def unload_modules():
        sys.modules.pop("mine", None)
        sys.modules.pop("my_helpers", None)

    def run(text, helpers=HELPERS, **variables):
        (tmp_path / "mine.py").write_text(text)
        (tmp_path / "my_helpers.py").write_text(helpers)
        importlib.invalidate_caches()
        unload_modules()
        importlib.import_module("my_helpers")
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", os.environ | variables)
            (record,) = obtain([importlib.import_module("mine").Double(4)])
        return record.origin, record.result["answer"]

    assert run(SOURCE, CPSLIB_RECORD="1") == ("computed now", 8)
    yield run
    unload_modules()


@pytest.fixture
def edit_module(tmp_path, monkeypatch):
    """Make a module look as if it had been edited and imported again."""

    def edit(name, old, new):
        module = importlib.import_module(name)
        text = Path(module.__file__).read_text("utf-8")
        assert old in text
        (tmp_path / "edited.py").write_text(text.replace(old, new), "utf-8")
        monkeypatch.setattr(module, "__file__", str(tmp_path / "edited.py"))
        monkeypatch.setattr(module, "__spec__", copy.copy(module.__spec__))

    return edit


def set_stored_fingerprint(directory, fingerprint):
    (file,) = directory.rglob("mine.Double/*.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"code": fingerprint}))
    return file


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("FACTOR = 2", "FACTOR = 3", 12),
        ("FACTOR * value", "FACTOR + value", 6),
        ("FACTOR * value", "UNUSED * value", 20),
        ("self.value", "1", 2),
        ("append(0)", "append(1)", 9),
        ("import floor as", "import ceil as", 9),
        ("product + offset - shift", "shift + offset - product", -8),
        ("_total = start", "_total = -start", -8),
        ("_total + 0.5", "_total + 1.5", 9),
        ("return max(", "return sum(", 16),
    ],
)
def test_relevant_edit_is_computed_then_cached(run_source, capsys, old, new, expected):
    assert run_source(SOURCE.replace(old, new)) == ("computed now", expected)
    messages = capsys.readouterr().err
    assert "mine.Double has been edited" in messages
    assert "1 run is missing: about 10 seconds" in messages
    assert run_source(SOURCE.replace(old, new)) == ("cached", expected)
    assert run_source(SOURCE) == ("recorded", 8)


def test_edit_in_another_user_module_is_computed(run_source):
    assert run_source(SOURCE, HELPERS.replace("0", "1")) == ("computed now", 9)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"""Multiply."""', "# Times two."),
        ("UNUSED = 5", "def another():\n    return 6"),
        ('"simulated"', '"simulated numbers"'),
        ("(value: int,", "(\n    value: float,\n"),
        ("product =", "product: int ="),
        ("must be positive; got {value}", "is under {UNUSED}"),
        ("    product =", "    print(UNUSED)\n    product ="),
        ('return "total"', 'return "sum"'),
        ("value: int = 3", "value: int = 3\n    new_field: int = 0"),
        ("product", "result"),
        ("offset", "item"),
        ("shift", "bias"),
        ("scale", "multiply"),
        ("FACTOR", "GAIN"),
        ("Counter", "Accumulator"),
        ("rounder", "round_down"),
        ("._total", "._sum"),
        ("read_total", "get_total"),
    ],
)
def test_irrelevant_edit_keeps_record(run_source, old, new):
    assert old in SOURCE
    assert run_source(SOURCE.replace(old, new)) == ("recorded", 8)


def test_keep_records_restamps_edited_code(run_source):
    swapped = SOURCE.replace("FACTOR * value", "value * FACTOR")
    assert run_source(swapped, CPSLIB_KEEP_RECORDS="1") == ("recorded", 8)
    assert run_source(swapped) == ("recorded", 8)


@pytest.mark.parametrize("old_fingerprint", ["", "0123456789abcdef"])
def test_record_of_earlier_release_is_valid_until_an_edit(run_source, study, old_fingerprint):
    file = set_stored_fingerprint(study, old_fingerprint)
    content = file.read_bytes()
    assert run_source(SOURCE) == ("recorded", 8)
    assert run_source(SOURCE.replace("FACTOR = 2", "FACTOR = 3")) == ("computed now", 12)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("old_fingerprint", "origin"),
    [(min(RELEASED_FINGERPRINTS), "cached"), ("0123456789abcdef", "computed now")],
)
def test_cache_of_earlier_release_is_valid_if_unedited(
    run_source, study, tmp_path, old_fingerprint, origin
):
    set_stored_fingerprint(study, "").unlink()
    set_stored_fingerprint(tmp_path / "cache", old_fingerprint)
    assert run_source(SOURCE) == (origin, 8)


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("cpslib.faults.samplers", "1.15", "0.001", {"wLRCL-D"}),
        ("cpslib.faults.losses", "** 2", "** 3", {"LRCL-focal"}),
        ("cpslib.faults.methods", '    "wLRCL":', '    "mine": Method(CNN),\n    "wLRCL":', set()),
        ("cpslib.faults.samplers", "import numpy as np", "import numpy as np\nUNUSED = 1", set()),
    ],
)
def test_library_edit_affects_only_methods_that_use_it(edit_module, module, old, new, expected):
    runs = [FaultRun(method=method) for method in ("wLRCL-D", "wLRCL", "LRCL-focal")]
    before = {run: compute_fingerprint(run) for run in runs}
    edit_module(module, old, new)
    traces = TraceCache()
    edited = {run.method for run in runs if traces.get_trace(run).fingerprint != before[run]}
    assert edited == expected


def test_own_method_affects_only_experiments_that_name_it(edit_module, monkeypatch):
    monkeypatch.setitem(own.CLASSIFIERS, "mine", None)
    runs = [FaultRun(method="mine"), FaultRun(method="wLRCL")]
    edit_module(
        "cpsstudy.own", "\nCLASSIFIERS", '\nDEPTH = 1\nCLASSIFIERS["mine"] = DEPTH\nCLASSIFIERS'
    )
    before = list(map(compute_fingerprint, runs))
    edit_module("cpsstudy.own", "DEPTH = 1", "DEPTH = 2")
    after = list(map(compute_fingerprint, runs))
    assert after[0] != before[0]
    assert after[1] == before[1]


def test_class_selected_by_field_value_is_traced():
    files = TraceCache().get_trace(Retraining(detector="IKASLDetector")).files
    assert "gsom.py" in {file.name for file in files}


def test_definition_named_by_import_path_is_traced(run_source):
    run_source(SOURCE.replace("FACTOR = 2", 'FACTOR = len("cpslib.drift.gsom:grow_map")'))
    files = TraceCache().get_trace(sys.modules["mine"].Double()).files
    assert "gsom.py" in {file.name for file in files}


def test_notebook_cells_are_traced_with_latest_definition(monkeypatch):
    def fingerprint_cells(*cells):
        monkeypatch.setitem(sys.modules, "__main__", SimpleNamespace(In=[SOURCE, *cells]))
        return compute_fingerprint(namespace["Double"]())

    namespace = {"__name__": "__main__"}
    exec(SOURCE, namespace)
    original = fingerprint_cells()
    assert fingerprint_cells("a syntax error", "print(FACTOR)", SOURCE) == original
    edited = fingerprint_cells("FACTOR = 3")
    assert edited not in (original, fingerprint_cells("FACTOR = 3", SOURCE))


def test_fingerprint_is_independent_of_imported_modules(run_source, tmp_path):
    """A new process has not imported cpslib.drift, and has another hash seed."""
    helpers = "def add_margin(value):\n    from cpslib import IKASLDetector\n    IKASLDetector\n"
    run_source(SOURCE, helpers + "    return value")
    code = (
        f"import sys; sys.path.append({str(tmp_path)!r}); import mine, cpsstudy.fingerprint; "
        "print(cpsstudy.fingerprint.compute_fingerprint(mine.Double())); "
        "assert 'cpslib.drift' not in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120)
    assert output.strip() == compute_fingerprint(sys.modules["mine"].Double())
