import numpy as np
import pytest

from cpslib.faults.blocks import find_episodes, make_folds


def test_find_episodes_matches_hand_computation():
    y = np.repeat([0, 1, 0, 1, -1, 1, 0, 2, 0, 1], [50, 10, 1, 10, 3, 5, 50, 4, 30, 2])
    faults = [row for row in find_episodes(y).tolist() if row[2]]
    assert faults == [[50, 78, 1], [129, 132, 2], [163, 164, 1]]
    assert len(find_episodes(np.ones(10, dtype=int), np.repeat([0, 1], 5))) == 2


@pytest.mark.parametrize("seed", range(12))
def test_make_folds_keeps_episodes_whole_with_a_gap(seed):
    rng = np.random.default_rng(seed)
    mean_length = [3, 40, 300, 2000][seed % 4]
    class_fractions = [0.9, 0.05, 0.05] if seed % 3 == 0 else None
    y = np.repeat(rng.choice(3, 80, p=class_fractions), rng.integers(1, 2 * mean_length, 80))
    folds = make_folds(y, 96)
    has_background = np.bincount(y).max() >= 0.75 * len(y)
    for first, last, label in find_episodes(y):
        assert len(set(folds.folds[first : last + 1])) == 1 or has_background and label == 0
    for fold in range(folds.folds.max() + 1):
        test_rows, train_rows = (
            np.flatnonzero(folds.folds == fold),
            np.flatnonzero(folds.get_training_mask(fold)),
        )
        after = np.searchsorted(test_rows, train_rows)
        nearest = test_rows[np.clip([after - 1, after], 0, len(test_rows) - 1)]
        assert abs(nearest - train_rows).min() > folds.gap == min(96, len(y) // 20)


def test_make_folds_keeps_groups_whole():
    groups, y = np.repeat(np.arange(6), 100), np.tile(np.repeat([0, 1], 50), 6)
    folds = make_folds(y, 96, groups)
    assert (folds.folds.reshape(6, 100) == folds.folds[::100, None]).all()
    assert set(folds.folds) == {0, 1, 2, 3}
    with pytest.raises(ValueError, match="one group"):
        make_folds(y, 96, np.zeros(600, dtype=int))
