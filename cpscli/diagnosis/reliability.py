"""Decide for each fault whether the best method can be relied on, from its held-out predictions."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cpscli.diagnosis.evaluation import Diagnosis
from cpscli.diagnosis.signals import find_changed_signals, find_decisive_columns
from cpslib.datasets.table.cells import format_count, format_names
from cpslib.datasets.table.segments import compute_sampling_interval
from cpslib.faults.alarms import count_alarms
from cpslib.faults.scores import average, confusion, per_class
from cpslib.faults.splits import UNLABELLED

TRUSTED = "trust it"
WEAK = "weak"
UNDETECTED = "cannot see it"
INSUFFICIENT = "too few episodes"
SUSPECTED_LEAK = "check for a leak"
# Skill is a fault's F1, rescaled so that guessing gets 0 and a perfect model 1.
MIN_TRUSTED_SKILL = 0.7
MIN_DETECTED_SKILL = 0.2
MIN_CAUGHT_FRACTION = 0.8
MIN_CATCHES_PER_FALSE_ALARM = 2
MIN_REPORTED_UNKNOWN_FRACTION = 0.05
VERDICT_RULES = (
    f"To be trusted, a fault must be caught in {MIN_CAUGHT_FRACTION:.0%} of its episodes, with at "
    f"least {MIN_CATCHES_PER_FALSE_ALARM} catches for each false alarm, and its F1 must lie "
    f"{MIN_TRUSTED_SKILL:.0%} of the way from guessing to perfect. Under {MIN_DETECTED_SKILL:.0%}, "
    "the model cannot see it. F1 runs from 0 to 1, and is high only if few rows are missed and few "
    "are named wrongly."
)


@dataclass(frozen=True)
class LeakCheck:
    """The columns that alone give the label, and the best method's result without them.

    `diagnosis` is None if no other column exists.
    """

    columns: list[str]
    diagnosis: Diagnosis | None

    def describe(self) -> str:
        names = format_names(self.columns)
        text = f"One column alone gives the label: {names}."
        if len(self.columns) > 1:
            text = f"Each of these columns alone gives the label: {names}."
        if self.diagnosis:
            (method,) = self.diagnosis.methods
            macro_f1 = average(self.diagnosis.get_confusion(method))
            text += f" Without {names}, {method} gets a macro-F1 of {macro_f1:.2f}."
        return (
            f"{text} Rely on the model only if such a column is a sensor that reads the same "
            "before anyone knows the label. If it was computed from the label, give --ignore."
        )


def check_for_leak(diagnosis: Diagnosis, job_count: int = 1) -> LeakCheck | None:
    """If single columns give the label, cross-validate the best method again without them."""
    columns = find_decisive_columns(diagnosis.data, diagnosis.folds)
    if not columns:
        return None
    if len(columns) == len(diagnosis.data.table.names):
        return LeakCheck(columns, None)
    reduced = replace(
        diagnosis,
        data=diagnosis.data.drop_columns(columns),
        methods=diagnosis.rank_methods()[:1],
        predictions={},
        block_confusions={},
    )
    reduced.cross_validate(job_count=job_count)
    return LeakCheck(columns, reduced)


def assess_faults(diagnosis: Diagnosis, leak_check: LeakCheck | None = None) -> pd.DataFrame:
    """Return one row per fault name, with its verdict and the figures behind it.

    The figures describe the output of `cpslib predict`, which names no unknown or blank row.
    """
    data = diagnosis.data
    class_count = len(data.classes)
    is_labelled = data.y != UNLABELLED
    predictions = diagnosis.predictions[diagnosis.rank_methods()[0]]
    is_unnamed = predictions.is_unfamiliar | np.isnan(data.table.values).all(axis=1)
    y_pred = np.where(is_unnamed, class_count, predictions.y_pred)
    matrix = confusion(data.y[is_labelled], y_pred[is_labelled], class_count + 1)

    faults = diagnosis.summarize_classes().reset_index(names="fault").drop(columns="episodes")
    faults["recall"] = per_class(matrix, "recall")[:class_count]
    faults["f1"] = per_class(matrix, "f1")[:class_count]
    faults["skill"] = (faults.f1 - faults.fraction) / (1 - faults.fraction)
    faults["unknown_fraction"] = pd.Series(predictions.is_unfamiliar).groupby(data.y).mean()
    groups = None if diagnosis.folds.gap else diagnosis.folds.blocks
    alarms = count_alarms(data.y, np.where(is_unnamed, UNLABELLED, y_pred), data.normal, groups)
    faults = faults.drop(data.normal).join(alarms)

    interval = compute_sampling_interval(data.table)
    day_count = np.nan
    if isinstance(interval, np.timedelta64):
        day_count = is_labelled.sum() * (interval / np.timedelta64(1, "D"))
    faults["false_alarms_per_day"] = faults.false_alarms / day_count
    faults["verdict"] = [_decide_verdict(fault, leak_check) for _, fault in faults.iterrows()]
    faults["signals"] = [
        find_changed_signals(data, index) if skill >= MIN_DETECTED_SKILL else []
        for index, skill in faults.skill.items()
    ]
    return faults.set_index("fault")


def describe_fault(name: object, fault: pd.Series) -> tuple[str, str]:
    """Return the verdict and its reasons, for one row of `assess_faults`."""
    verdict = f"Fault {name!r:.60}: {fault.verdict}."
    episodes = format_count(fault.episodes, "episode")
    if fault.folds == 1:
        return verdict, f"It has {episodes}, in one fold, so no model both learned and met it."
    missed = f"missed in {1 - fault.recall:.0%} of its rows"
    if fault.unknown_fraction >= MIN_REPORTED_UNKNOWN_FRACTION:
        missed += f" ({fault.unknown_fraction:.0%} are called unknown)"
    if fault.verdict == INSUFFICIENT:
        return verdict, f"With {episodes}, it may be luck that it is {missed}."
    alarms = format_count(fault.false_alarms, "false alarm")
    if fault.false_alarms and pd.notna(fault.false_alarms_per_day):
        alarms += f" ({format_rate(fault.false_alarms_per_day)} a day)"
    reasons = f"Caught in {fault.caught} of its {episodes}, and {missed}, with {alarms}."
    if fault.signals:
        reasons += f" It shows in {format_names(fault.signals)}."
    return verdict, reasons


def describe_unknown_fractions(diagnosis: Diagnosis) -> str:
    is_unfamiliar = diagnosis.predictions[diagnosis.rank_methods()[0]].is_unfamiliar
    is_normal = diagnosis.data.y == diagnosis.data.normal
    is_faulty = ~is_normal & (diagnosis.data.y != UNLABELLED)
    return (
        "The model says unknown for a row that is unlike all its training rows. It did so for "
        f"{is_unfamiliar[is_normal].mean():.1%} of the normal test rows and "
        f"{is_unfamiliar[is_faulty].mean():.1%} of the faulty ones."
    )


def format_rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"


def _decide_verdict(fault: pd.Series, leak_check: LeakCheck | None) -> str:
    if not fault.is_sufficient:
        return INSUFFICIENT
    if fault.skill < MIN_DETECTED_SKILL:
        return UNDETECTED
    min_caught = max(
        MIN_CAUGHT_FRACTION * fault.episodes, MIN_CATCHES_PER_FALSE_ALARM * fault.false_alarms
    )
    if fault.caught < min_caught or fault.skill < MIN_TRUSTED_SKILL:
        return WEAK
    return SUSPECTED_LEAK if leak_check else TRUSTED
