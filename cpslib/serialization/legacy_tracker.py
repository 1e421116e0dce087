"""Convert a `ConceptTracker` and its events from formats 1 and 2.

A converted tracker keeps its rows, events and concepts, and uses the current default constants.
Format 1 measured only levels, spreads and correlations, so its other features start as missing.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from cpslib.drift.tracking.config import TrackerConfig
from cpslib.drift.tracking.state import (
    COUNTERS,
    EPOCH_STEPS,
    HISTORY_STEPS,
    MAX_EPOCHS,
    MEAN,
    TrackerState,
    create_state,
)
from cpslib.drift.tracking.window_features import (
    SPAN_STEPS,
    SPREAD,
    compute_features,
    create_span_buffer,
    get_feature_shape,
)
from cpslib.validation import FloatArray

# The stored classes, with their stored field names.
StateV1 = namedtuple(
    "StateV1", "counters history centres concept recent habit epochs stream overall entries blame"
)
StateV2 = namedtuple(
    "StateV2",
    "counters history ends evidence concept stream usual_variance usual_score epochs direction "
    "scores",
)

V1_CORRELATION_START = 3
REMOVED_ATTRIBUTES = (
    "_n_steps_found",
    "_rules",
    "_detection",
    "_recognition",
    "_memory",
    "_tuning",
    "_taper",
)


def upgrade_event(stored: dict[str, Any]) -> dict[str, Any]:
    """Add `moved`, which an event of format 1 does not have."""
    return {"moved": {}} | stored


def upgrade_config(stored: dict[str, Any]) -> dict[str, Any]:
    """Replace the constants of format 2, which were chosen for other rules, with the defaults."""
    return stored if "warmup_steps" in stored else vars(TrackerConfig())


def upgrade_tracker(stored: dict[str, Any]) -> dict[str, Any]:
    """Convert the stored attributes of a tracker to format 3."""
    version, old = stored["format_version"], stored["state"]
    if version >= 3:
        return stored
    new = {name: value for name, value in old.items() if name not in REMOVED_ATTRIBUTES}
    new |= {"tuning": TrackerConfig(), "_config_record": TrackerConfig().to_record()}
    if old["columns"] is not None:
        step = old["_step"]
        if version == 1:
            new["_state"] = _convert_state_v1(old["_memory"], old["_archive"], step)
        else:
            counters, *arrays = old["_state"]  # in the current order, under other names
            counters = np.array([counters[0].item()], COUNTERS)
            work = np.zeros((5, *arrays[-1].shape))
            new["_state"] = TrackerState._make([counters, *arrays, work])
        new["_span"] = create_span_buffer(len(old["columns"]), step)
        features = np.empty(get_feature_shape(len(old["columns"]), step))
        for rows in old["_span"].T.reshape(SPAN_STEPS, step, len(old["columns"])):
            compute_features(np.ascontiguousarray(rows), new["_span"], features)
    return {"format_version": 3, "state": new}


def _convert_state_v1(old: StateV1, archive: Any, step: int) -> TrackerState:
    """Return the current state, and expand the moments in `archive`."""
    n_features, n_columns = get_feature_shape(old.concept.shape[-1], step)

    def expand_features(table: FloatArray, fill_value: float = 0.0) -> FloatArray:
        expanded = np.full((*table.shape[:-2], n_features, n_columns), fill_value)
        expanded[..., : SPREAD + 1, :] = table[..., : SPREAD + 1, :]
        correlations = table[..., V1_CORRELATION_START:, :]
        expanded[..., n_features - correlations.shape[-2] :, :] = correlations
        return expanded

    state = create_state(n_features, n_columns)
    counters, old_counters = state.counters[0], old.counters[0]
    step_count = counters["step_count"] = old_counters["steps"]
    counters["concept_start"] = old_counters["born"]
    counters["next_to_learn"] = counters["learned_count"] = old_counters["absorbed"]
    counters["baseline_evidence"] = TrackerConfig().threshold * n_columns  # a conservative prior
    steps = np.arange(max(step_count - HISTORY_STEPS, 0), step_count)
    slots, old_slots = steps % HISTORY_STEPS, steps % len(old.history)
    state.history[slots] = expand_features(old.history[old_slots], np.nan)
    state.end_rows[slots] = old.centres[old_slots] + SPAN_STEPS * step // 2
    state.concept[:] = expand_features(old.concept)
    state.baseline_variance[:] = expand_features(old.habit)
    state.stream[:, : SPREAD + 1] = old.stream[:, : SPREAD + 1]
    archive.moments = expand_features(archive.moments)
    if old_counters["moving_until"] and archive.slots:  # a reported gradual drift is in progress
        previous_concept = archive.moments[list(archive.slots.values())[-1]]
        shift = state.history[slots[-1]] - previous_concept[MEAN]
        state.drift_direction[:] = np.nan_to_num(np.sign(shift[: SPREAD + 1]))
        counters["drift_end"] = step_count + EPOCH_STEPS * MAX_EPOCHS
    return state
