import numpy as np
import pytest

from cpslib.datasets.simulated_stream import BACKGROUNDS, Change, random_changes, simulate_stream
from cpslib.drift.scoring import changes_of


@pytest.mark.parametrize("background", [*BACKGROUNDS, "mixed"])
def test_simulate_stream_backgrounds_are_standardized_and_seeded(background):
    rows = simulate_stream(40_000, 3, background=background).rows
    assert rows.mean(axis=0) == pytest.approx(0, abs=0.1)
    assert rows.std(axis=0) == pytest.approx(1, abs=0.15)
    assert np.array_equal(rows, simulate_stream(40_000, 3, background=background).rows)


def test_simulate_stream_accumulates_and_reverts_changes():
    changes = [Change(10, "scale", (0,), 2), Change(20, "shift", (0, 1), 3)]
    changes += [Change(30, "return", concept=0), Change(40, "ramp", (1,), 4, duration=4)]
    stream = simulate_stream(50, 2, changes)
    unchanged = simulate_stream(50, 2).rows
    assert np.allclose(stream.rows[20:30], unchanged[20:30] * [2, 1] + [6, 3])
    assert np.allclose(stream.rows[30:40], unchanged[30:40])
    assert np.allclose((stream.rows - unchanged)[39:46, 1], [0, 1, 2, 3, 4, 4, 4])
    assert stream.labels[::10].tolist() == [0, 1, 2, 0, 3]


def test_simulate_stream_correlation_preserves_variance():
    rows = simulate_stream(20_000, 3, [Change(1, "correlation", (2, 0), 0.8)]).rows
    assert np.cov(rows.T) == pytest.approx(
        np.array([[1, 0, 0.8], [0, 1, 0], [0.8, 0, 1]]), abs=0.04
    )


@pytest.mark.parametrize("width", [1, 200])
def test_random_changes_match_stream_labels(width):
    changes = random_changes(5000, width, every=300)
    assert changes_of(simulate_stream(5000, width, changes).labels) == [c.row for c in changes]
    assert {change.kind for change in changes} == {"shift", "scale", "return"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Change(100, "shift"), "rows 1 to 99"),
        (Change(5, "jump"), "kind"),
        (Change(5, "shift", (2,)), "columns are 0 to 1"),
        (Change(5, "ramp"), "duration"),
        (Change(5, "correlation"), "two columns"),
        (Change(5, "return", concept=1), "has not occurred"),
    ],
)
def test_simulate_stream_rejects_invalid_change(change, message):
    with pytest.raises(ValueError, match=message):
        simulate_stream(100, 2, [change])
