"""`cpslib diagnose`: read labelled files, print scores and verdicts, and save a model."""

from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from cpscli.diagnosis.evaluation import (
    Diagnosis,
    FoldSplit,
    fit_and_predict_fold,
    validate_row_count,
)
from cpscli.diagnosis.labelled_data import LabelledData
from cpscli.diagnosis.reliability import (
    LeakCheck,
    assess_faults,
    check_for_leak,
    describe_fault,
    describe_unknown_fractions,
)
from cpscli.io.messages import MessageLog, log_info
from cpscli.io.output import write_csv_rows
from cpslib.datasets.table.cells import ReaderOptions, format_names
from cpslib.faults.classifier import DEFAULT_WINDOW_LENGTH, FaultClassifier
from cpslib.faults.splits import FOLDS, UNLABELLED
from cpslib.serialization import archive
from cpslib.serialization.atomic_write import write_bytes
lazy from cpscli.io.html_report import write_report

MIN_PARALLEL_CELLS = 100_000  # with fewer, starting processes takes longer than it saves
MIN_FILLED_FRACTION = 0.9  # a sensor that is missing in more of a class's rows is never required


@dataclass(frozen=True)
class DiagnosisResults:
    """What the command prints and the report shows. `faults` is from `assess_faults`."""

    diagnosis: Diagnosis
    faults: pd.DataFrame
    leak_check: LeakCheck | None
    messages: list[str]


def run_diagnose(
    files: list[Path],
    options: ReaderOptions,
    classifier: FaultClassifier,
    *,
    normal: str | None,
    blank: str | None,
    methods: list[str],
    job_count: int | None,
    model_path: Path | None,
    report_path: Path | None,
) -> None:
    """Run the command. `classifier` holds the settings that all methods share."""
    with MessageLog() as log:
        data = LabelledData.read(files, options, normal, blank)
    if len(data.classes) == 1:
        if not model_path or report_path or methods:
            raise ValueError(
                f"The rows have a single class, {data.classes[0]!r:.60}, so there is nothing to "
                "compare. With --save, and no --report or --method, a model learns what is normal."
            )
        validate_row_count(data, classifier)
        log.print_pending()
        _train_on_healthy_rows(data, classifier, model_path)
        return

    diagnosis = Diagnosis.prepare(data, classifier, methods)
    messages = [*log.messages, *diagnosis.describe_folds()]
    log_info(*messages, f"Scoring {format_names(diagnosis.methods)}.")
    if job_count is None:
        job_count = joblib.cpu_count() if data.table.values.size > MIN_PARALLEL_CELLS else 1
    results = compute_results(diagnosis, messages, report_path is not None, job_count)
    _print_results(results)
    if model_path:
        best_classifier = diagnosis.make_classifier(diagnosis.rank_methods()[0])
        _train_and_save(data, best_classifier, model_path, results.faults.signals.to_dict())
    if report_path:
        title = files[0] if len(files) == 1 else Path(f"{files[0].name} and {len(files) - 1} more")
        write_report("diagnosis_report", title, results, report_path)


def compute_results(
    diagnosis: Diagnosis, messages: list[str], include_random_split: bool, job_count: int = 1
) -> DiagnosisResults:
    diagnosis.cross_validate(include_random_split, job_count)
    leak_check = check_for_leak(diagnosis, job_count)
    return DiagnosisResults(diagnosis, assess_faults(diagnosis, leak_check), leak_check, messages)


def _print_results(results: DiagnosisResults) -> None:
    scores = results.diagnosis.compute_scores().round(4)
    write_csv_rows([scores.columns, *scores.to_numpy()])
    for name, fault in results.faults.iterrows():
        log_info(" ".join(describe_fault(name, fault)))
    if results.leak_check:
        log_info(results.leak_check.describe())
    log_info(results.diagnosis.describe_comparison(), describe_unknown_fractions(results.diagnosis))


def _train_on_healthy_rows(data: LabelledData, classifier: FaultClassifier, path: Path) -> None:
    """Without faults to score, test what fraction of the last rows would be called unknown."""
    classifier.set_params(window_length=DEFAULT_WINDOW_LENGTH)  # the default method has no window
    is_labelled = data.y != UNLABELLED
    labelled_rows = np.flatnonzero(is_labelled)
    train_mask = np.arange(len(data.y)) < labelled_rows[-len(labelled_rows) // FOLDS]
    log_info("Testing on the last quarter of the rows.")
    split = FoldSplit(data.y, train_mask, ~train_mask & is_labelled)
    fraction = float(fit_and_predict_fold(data, classifier, split).is_unfamiliar.mean())
    write_csv_rows([("method", "unknown_share"), (classifier.method, round(fraction, 4))])
    log_info(f"A model of the earlier rows calls {fraction:.1%} of these healthy rows unknown.")
    _train_and_save(data, classifier, path, {data.classes[0]: data.table.names})


def _train_and_save(
    data: LabelledData, classifier: FaultClassifier, path: Path, signals: dict[str, list[str]]
) -> None:
    """Save a model that requires a fault's `signals` to name it, and all of them to say normal."""
    log_info(f"Training {classifier.method} on all the rows.")
    all_signals = [name for names in signals.values() for name in names]
    is_filled = ~np.isnan(data.table.values)
    required_sensors = np.array(
        [
            np.isin(data.table.names, signals.get(name) or all_signals)
            & (is_filled[data.y == index].mean(axis=0) >= MIN_FILLED_FRACTION)
            for index, name in enumerate(data.classes)
        ]
    )
    model = replace(data.train_model(classifier), required_sensors=required_sensors)
    write_bytes(path, archive.serialize_archive(model))
    log_info(f"Saved {classifier.method} to {path}.")
