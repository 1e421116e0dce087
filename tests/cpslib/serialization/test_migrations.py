import pkgutil

import pytest

from cpslib.serialization import migrations
from cpslib.serialization.migrations import CURRENT_PATHS, MIGRATIONS, Migration, migrate_state


class Base:
    pass


class Derived(Base):
    pass


@pytest.mark.parametrize("path", MIGRATIONS)
def test_table_names_current_definitions(path):
    assert migrations.get_path(pkgutil.resolve_name(path)) == path
    if upgrade := MIGRATIONS[path].upgrade:
        assert callable(pkgutil.resolve_name(upgrade))


def test_old_path_is_unique_and_not_in_use():
    assert len(CURRENT_PATHS) == sum(len(entry.old_paths) for entry in MIGRATIONS.values())
    assert CURRENT_PATHS.keys().isdisjoint(MIGRATIONS)
    for old_path, path in CURRENT_PATHS.items():
        if old_path.startswith(("cpslib.faults", "cpslib.drift")):
            assert pkgutil.resolve_name(old_path) is pkgutil.resolve_name(path)


@pytest.mark.parametrize(
    ("attributes", "stored", "expected"),
    [
        ({"old": "new"}, {"old": 1, "other": 2}, {"new": 1, "other": 2}),
        ({"old": "new"}, {"new": 1, "old": 2}, {"new": 1, "old": 2}),
        ({"a": "b", "b": "c"}, {"a": 1, "b": 2}, {"b": 1, "c": 2}),
        (
            {"old": "new"},
            {"format_version": 1, "state": {"old": 1}},
            {"format_version": 1, "state": {"new": 1}},
        ),
    ],
)
def test_migrate_state_renames_inherited_attributes_once(monkeypatch, attributes, stored, expected):
    monkeypatch.setitem(MIGRATIONS, migrations.get_path(Base), Migration(attributes=attributes))
    assert migrate_state(Derived, stored) == expected
    assert migrate_state(Derived, expected) == expected
