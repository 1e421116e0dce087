"""The migration table: how objects that an earlier release stored map to the current classes.

Pickles (through `import_hook`) and saved models and states (through `archive`) both use it.
"""

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Migration(NamedTuple):
    """The changes to one stored class or function since it was first released.

    Attributes:
        old_paths: Dotted paths under which earlier releases stored it.
        attributes: Current attribute names by stored name. Subclasses inherit them.
        upgrade: A function, as ``"module:name"``, for changes other than names. It takes the
            stored attributes, already renamed, and returns the current ones. It is called for
            every loaded instance, so it must return current attributes unchanged.
    """

    old_paths: Sequence[str] = ()
    attributes: Mapping[str, str] = {}
    upgrade: str | None = None


# The keys are the current paths.
MIGRATIONS: dict[str, Migration] = {
    "cpscli.drift.column_group.ColumnGroupDetector": Migration(
        old_paths=["cpscli.your_data.machine.Part"],
        attributes={
            "onset": "concept_onset",
            "plan": "config",
            "totals": "counter_totals",
        },
        upgrade="cpscli.drift.legacy_state:upgrade_column_group",
    ),
    "cpscli.drift.column_group.DetectorConfig": Migration(
        old_paths=["cpscli.your_data.machine.Plan"],
    ),
    "cpscli.drift.legacy_state.LegacyProfile": Migration(
        old_paths=["cpscli.your_data.window.Profile"],
    ),
    "cpscli.drift.monitor.StreamMonitor": Migration(
        old_paths=["cpscli.your_data.machine.Machine"],
        attributes={
            "concepts": "concept_ids",
            "fitted": "is_window_automatic",
            "highest": "max_concept_id",
            "history": "buffer",
            "kind": "detector_name",
            "names": "column_names",
            "parts": "groups",
            "planned": "configured_row_count",
            "readable": "valid_row_count",
            "sensors": "stall_detectors",
            "settled": "is_config_final",
        },
        upgrade="cpscli.drift.legacy_state:upgrade_monitor",
    ),
    "cpscli.drift.processed_ranges.ProcessedTimeRanges": Migration(
        old_paths=["cpscli.your_data.history.Seen"],
        attributes={
            "opening": "initial_rows",
            "spans": "ranges",
        },
    ),
    "cpscli.drift.row_buffer.RowBuffer": Migration(
        old_paths=["cpscli.your_data.history.History"],
        attributes={
            "first": "start",
            "numbers": "line_numbers",
        },
    ),
    "cpscli.drift.stalls.IdleRunTracker": Migration(
        old_paths=["cpscli.your_data.stalls.Pauses"],
        attributes={
            "length": "current_length",
            "longest": "max_normal_length",
            "signs": "activity_count",
        },
    ),
    "cpscli.drift.stalls.StallDetector": Migration(
        old_paths=["cpscli.your_data.stalls.Sensor"],
        attributes={
            "gaps": "missing_runs",
            "last": "last_value",
            "repeats": "constant_runs",
            "rising": "is_rising",
        },
    ),
    "cpscli.drift.state.MonitorState": Migration(
        old_paths=["cpscli.your_data.watch.Watch", "cpslib.study.your_data.watch.Watch"],
        attributes={
            "clock": "timestamp_parser",
            "detector": "detector_name",
            "fitted": "is_window_automatic",
            "labels": "label_columns",
            "lines": "line_count",
            "machines": "monitors",
            "options": "reader_arguments",
            "resumable": "is_resumable",
            "seen": "processed_ranges",
        },
        upgrade="cpscli.drift.legacy_state:upgrade_state",
    ),
    "cpslib.datasets.table.timestamps.TimestampParser": Migration(
        old_paths=["cpslib.datasets.table.times.Clock"],
        attributes={
            "east": "utc_offset",
            "form": "numeric_format",
            "latest": "last_time",
            "mark": "decimal_mark",
            "order": "date_order",
        },
    ),
    "cpslib.drift.base.Detector": Migration(
        attributes={
            "_consumed": "_processed_row_count",
            "_waiting": "_row_buffer",
            "_width": "_column_count",
        },
    ),
    "cpslib.drift.closed_loop.Action": Migration(
        old_paths=["cpslib.drift.loop.Action"],
    ),
    "cpslib.drift.closed_loop.ClosedLoop": Migration(
        old_paths=["cpslib.drift.loop.ClosedLoop"],
        attributes={"_reviews": "_pending_trainings"},
    ),
    "cpslib.drift.closed_loop._Alarm": Migration(
        old_paths=["cpslib.drift.loop._Alarm"],
    ),
    "cpslib.drift.closed_loop._PendingTraining": Migration(
        old_paths=["cpslib.drift.loop._Review"],
    ),
    "cpslib.drift.closed_loop.compute_error_rate": Migration(
        old_paths=["cpslib.drift.loop.error_rate"],
    ),
    "cpslib.drift.events.DriftEvent": Migration(
        upgrade="cpslib.serialization.legacy_tracker:upgrade_event",
    ),
    "cpslib.drift.ikasl.IKASLDetector": Migration(
        attributes={"_concepts_named": "_concept_count"},
        upgrade="cpslib.serialization.legacy_ikasl:upgrade_detector",
    ),
    "cpslib.drift.layers.Layer": Migration(
        attributes={"profile": "window_moments", "spreads": "standard_deviations"},
    ),
    "cpslib.drift.scaling.RangeScaler": Migration(
        old_paths=["cpslib.drift.scaling.Scaler"],
        attributes={"two_valued": "is_binary"},
    ),
    "cpslib.drift.tracker.ConceptTracker": Migration(
        attributes={"_n_concepts": "_concept_count"},
        upgrade="cpslib.serialization.legacy_tracker:upgrade_tracker",
    ),
    "cpslib.drift.tracking.archive.ConceptArchive": Migration(
        old_paths=["cpslib.drift.tracking.archive.Archive"],
    ),
    "cpslib.serialization.legacy_tracker.StateV1": Migration(
        old_paths=["cpslib.drift.tracking.watch.Memory"],
    ),
    "cpslib.drift.tracking.config.TrackerConfig": Migration(
        old_paths=["cpslib.drift.tracking.tuning.Tuning"],
        upgrade="cpslib.serialization.legacy_tracker:upgrade_config",
    ),
    "cpslib.serialization.legacy_tracker.StateV2": Migration(
        old_paths=["cpslib.drift.tracking.state.State"],
    ),
    "cpslib.drift.training_buffer.TrainingBuffer": Migration(
        old_paths=["cpslib.drift.memory.Memory"],
        attributes={"_named": "_has_column_names", "labelled": "label_count", "seen": "row_count"},
    ),
    "cpslib.faults.base.AlwaysNormal": Migration(
        old_paths=["cpslib.faults.model.AlwaysNormal"],
        attributes={"answer": "probabilities"},
    ),
    "cpslib.faults.base.Model": Migration(
        old_paths=["cpslib.faults.model.Model"],
    ),
    "cpslib.faults.base.NearestInTime": Migration(
        old_paths=["cpslib.faults.model.NearestInTime"],
        attributes={"answers": "probabilities", "borders": "boundaries"},
    ),
    "cpslib.faults.baselines.RollingTrees": Migration(
        old_paths=["cpslib.faults.rivals.RollingTrees"],
    ),
    "cpslib.faults.baselines.SklearnAdapter": Migration(
        old_paths=["cpslib.faults.rivals.Borrowed"],
        attributes={"fitted": "fitted_estimator", "view": "extractor"},
    ),
    "cpslib.faults.calibration.TemperatureCalibrator": Migration(
        old_paths=["cpslib.faults.calibration.Blend"],
        attributes={
            "doubt": "prior_weight",
            "shares": "model_weights",
            "sharpness": "inverse_temperature",
        },
    ),
    "cpslib.faults.classifier.FaultClassifier": Migration(
        attributes={"familiarity_": "novelty_detector_"},
        upgrade="cpslib.serialization.legacy_faults:upgrade_classifier",
    ),
    "cpslib.serialization.legacy_faults.Design": Migration(
        old_paths=["cpslib.faults.pooled.Design"],
    ),
    "cpslib.faults.default_model.PooledTrees": Migration(
        old_paths=["cpslib.faults.pooled.PooledTrees"],
        attributes={
            "blend_": "calibrator_",
            "thinning_": "sampling_ratios_",
            "views_": "extractors_",
        },
    ),
    "cpslib.faults.ensemble.AveragingEnsemble": Migration(
        old_paths=["cpslib.faults.scorers.Committee"],
        attributes={"kept": "booster_features", "many": "discriminant_features"},
    ),
    "cpslib.faults.ensemble.ExtraTrees": Migration(
        old_paths=["cpslib.faults.scorers.Forest"],
        attributes={"usefulness": "feature_importances", "votes": "leaf_probabilities"},
    ),
    "cpslib.serialization.legacy_faults.LegacyPerceptrons": Migration(
        old_paths=["cpslib.faults.scorers.Networks"],
    ),
    "cpslib.faults.ensemble.LinearDiscriminant": Migration(
        old_paths=["cpslib.faults.scorers.Discriminant"],
    ),
    "cpslib.faults.ensemble.PooledBooster": Migration(
        old_paths=["cpslib.faults.scorers.Trees"],
    ),
    "cpslib.serialization.legacy_faults.LegacyComponentFeatures": Migration(
        old_paths=["cpslib.faults.features.FeatureMap"],
        attributes={"families": "feature_groups", "reporters": "missingness_columns"},
    ),
    "cpslib.serialization.legacy_faults.FeatureGroups": Migration(
        old_paths=["cpslib.faults.features.Families"],
    ),
    "cpslib.faults.features.MultiScaleFeatures": Migration(
        old_paths=["cpslib.faults.features.TimeScales"],
        attributes={"from_opening": "reference_features", "lasting": "long_features"},
    ),
    "cpslib.faults.features.ScaledFeatures": Migration(
        old_paths=["cpslib.faults.features.Standardised"],
        attributes={"kept": "feature_indices", "view": "extractor"},
    ),
    "cpslib.faults.novelty.ClassRegion": Migration(
        old_paths=["cpslib.faults.familiarity.Region"],
        attributes={"clouds": "clusters", "limit": "threshold"},
    ),
    "cpslib.faults.novelty.GaussianCluster": Migration(
        old_paths=["cpslib.faults.familiarity.Cloud"],
    ),
    "cpslib.faults.novelty.NoveltyDetector": Migration(
        old_paths=["cpslib.faults.familiarity.Familiarity"],
        attributes={
            "longest_outage": "max_outage_length",
            "shares": "class_priors",
            "view": "extractor",
        },
    ),
    "cpslib.faults.novelty.NoveltyFeatures": Migration(
        old_paths=["cpslib.faults.familiarity.Profile"],
    ),
    "cpslib.faults.samplers._compute_target_counts": Migration(
        old_paths=["cpslib.faults.samplers._wanted"],
    ),
    "cpslib.faults.stream.Stream": Migration(
        attributes={"kept": "buffers"},
        upgrade="cpslib.serialization.legacy_faults:upgrade_stream",
    ),
    "cpslib.faults.task.TrainingConfig": Migration(
        old_paths=["cpslib.faults.task.Effort"],
        attributes={
            "batch": "batch_size",
            "checks": "validation_checks",
            "most_windows": "max_windows",
            "patience": "early_stopping_checks",
        },
    ),
    "cpslib.faults.trees.BoostedTrees": Migration(
        attributes={"seen": "class_mask"},
    ),
    "cpslib.faults.trees.DefaultModel": Migration(
        old_paths=["cpslib.faults.trees.Pooled"],
    ),
    "cpslib.faults.base.RunModel": Migration(
        old_paths=["cpslib.faults.trees.OnRuns"],
        attributes={"spread": "class_projection"},
    ),
    "cpslib.faults.windows.ChannelScaler": Migration(
        old_paths=["cpslib.faults.windows.Scaler"],
        attributes={"spread": "std"},
    ),
    "cpslib.labeller.LabelStream": Migration(
        attributes={"_spread": "_class_projection", "words": "label_names"},
    ),
    "cpslib.labeller.Labeller": Migration(
        attributes={"filler": "padding_row", "needed": "required_sensors"},
    ),
}

CURRENT_PATHS = {old: path for path, entry in MIGRATIONS.items() for old in entry.old_paths}


def get_path(definition: Any) -> str:
    """Return the dotted path of a class or function."""
    return f"{definition.__module__}.{definition.__name__}"


def migrate_state(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Convert the stored attributes of an instance to those that its class has now.

    Args:
        cls: The current class of the instance.
        state: The stored attributes, as `__getstate__` returned them in any release.

    Returns:
        The attributes in the current format.
    """
    entries = [MIGRATIONS.get(get_path(base), Migration()) for base in reversed(cls.__mro__)]
    new_names = {old: new for entry in entries for old, new in entry.attributes.items()}
    if state.keys() == {"format_version", "state"}:  # a detector nests its attributes
        state = state | {"state": _rename_attributes(state["state"], new_names)}
    else:
        state = _rename_attributes(state, new_names)
    for entry in entries:
        if entry.upgrade:
            state = resolve_name(entry.upgrade)(state)
    return state


def _rename_attributes(state: dict[str, Any], new_names: dict[str, str]) -> dict[str, Any]:
    # A current state may reuse an old name, but then it also has that name's replacement.
    kept_names = state.keys() - new_names.keys()
    retired_names = new_names.keys() - new_names.values()
    if not any(name in retired_names and new_names[name] not in kept_names for name in state):
        return state
    return {new_names.get(name, name): value for name, value in state.items()}
