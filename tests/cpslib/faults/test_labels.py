import pickle

import pytest

from cpslib.faults.labels import AmbiguousNormalClassError, find_normal_class


@pytest.mark.parametrize(
    ("counts", "options", "expected"),
    [
        ({"good": 30, "leak": 70}, {}, "good"),
        ({"leak": 99, "No_Fault": 1}, {}, "No_Fault"),
        ({"ok": 50, "NORMAL": 5}, {}, "NORMAL"),
        ({"leak": 20, "ok": 5}, {"unlabelled_count": 500}, "ok"),
        ({1.0: 60, 0.0: 40}, {}, 0.0),
        ({True: 10, False: 90}, {}, False),
        ({"leak": 19, "running": 68, "wear": 13}, {}, "running"),
        ({"ok": 90, "idle": 10}, {"normal": "idle"}, "idle"),
    ],
)
def test_find_normal_class_applies_rules_in_order(counts, options, expected):
    labels = list(counts)
    assert labels[find_normal_class(labels, list(counts.values()), **options)] == expected


@pytest.mark.parametrize(
    ("counts", "unlabelled_count", "message"),
    [
        ({"running": 30, "leak": 70}, 0, "no class clearly outnumbers.*'leak', has 70 of 100"),
        ({"leak": 90, "wear": 10}, 900, "900 rows have no label"),
        ({"leak": 90}, 900, "900 rows have no label"),
        ({0: 10, 1: 90}, 0, "The label 0 suggests no fault"),
    ],
)
def test_find_normal_class_rejects_ambiguous_labels(counts, unlabelled_count, message):
    with pytest.raises(AmbiguousNormalClassError, match=message) as raised:
        find_normal_class(list(counts), list(counts.values()), unlabelled_count=unlabelled_count)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_find_normal_class_rejects_unknown_label():
    with pytest.raises(ValueError, match=r"normal='fine' is not among the labels \['ok'\]"):
        find_normal_class(["ok"], [1], "fine")
