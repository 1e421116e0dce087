import numpy as np
import pytest
from papermill.translators import PythonTranslator

from cpsstudy.parameters import read_parameters, select_overrides

DEFAULTS = {
    "faults": {"dataset": None, "label": None, "group": None},
    "activity": {"dataset": "hapt"},
    "drift_window": {"dataset": "pamap2-wrist", "label": None, "group": None},
}


@pytest.mark.parametrize("through_papermill", [False, True])
@pytest.mark.parametrize(
    "value",
    [
        "[20,32]",
        "(20, 32)",
        (20, 32),
        range(20, 33, 12),
        np.array([20, 32]),
        [np.int64(20), 32],
        (np.int32(20), np.int64(32)),
    ],
)
def test_read_parameters_converts_sequences_to_builtin_lists(value, through_papermill):
    variables = {"window_lengths": value, "step": np.int64(2), "window": "null", "other": "[1]"}
    if through_papermill:
        exec(PythonTranslator.codify(variables), {}, variables)
    expected = {"window_lengths": [20, 32], "step": 2, "window": None}
    assert repr(read_parameters(variables)) == repr(expected)
    assert variables == expected | {"other": "[1]"}


@pytest.mark.parametrize("value", ["[20,", "[20,20]", "twenty", (20.5, 32), [True], ()])
def test_read_parameters_quotes_invalid_value(value):
    with pytest.raises(ValueError, match="window_lengths must be a list") as error:
        read_parameters({"window_lengths": value})
    assert repr(value) in str(error.value)


@pytest.mark.parametrize(
    ("effort", "seeds", "expected"),
    [("standard", None, [0, 1, 2]), ("quick", None, [0]), ("quick", [3, 4], [3, 4])],
)
def test_default_seeds_depend_on_effort(effort, seeds, expected):
    variables = {"effort": effort, "seeds": seeds}
    read_parameters(variables)
    assert variables["seeds"] == expected


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"dataset": "skab"}, ["faults"]),
        ({"dataset": "pamap2"}, ["activity", "drift_window"]),
        ({"dataset": "simulated"}, ["drift_window"]),
        ({"dataset": ".", "label": "state"}, ["faults", "drift_window"]),
    ],
)
def test_dataset_goes_only_to_chapters_that_can_use_it(overrides, expected):
    assert [name for name in DEFAULTS if select_overrides(DEFAULTS[name], overrides)] == expected


def test_dataset_path_is_resolved_from_working_directory(tmp_path, monkeypatch):
    (tmp_path / "pump.csv").touch()
    monkeypatch.chdir(tmp_path)
    selected = select_overrides(DEFAULTS["faults"], {"dataset": "pump.csv", "label": "state"})
    assert selected == {"dataset": str(tmp_path / "pump.csv"), "label": "state"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"dataset": "scab"}, "one of skab, .* or the path"),
        ({"dataset": "."}, "-p label=COLUMN"),
        ({"dataset": "tep", "group": "unit"}, "-p dataset=PATH"),
    ],
)
def test_unusable_dataset_is_refused(overrides, message):
    with pytest.raises(ValueError, match=message):
        select_overrides(DEFAULTS["faults"], overrides)
