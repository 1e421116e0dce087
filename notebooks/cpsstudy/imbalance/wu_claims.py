"""The eight claims of Wu et al., each with the rule that judges it.

A rule receives the grid of one experiment, and returns its conditions by name. Each condition is an
`Estimate` from `grid.bootstrap_score`, with the threshold that it must exceed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cpslib.faults.scores import per_class
from cpslib.formatting import join_words
from cpsstudy.claims import Answer, Claim, combine_verdicts, judge_at_least, judge_at_most
from cpsstudy.estimates import Estimate
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.imbalance import grid, plans, wu

MIN_HEADLINE_F1 = 0.96
MIN_RANK_CORRELATION = 0.8
MIN_TRAINING_F1 = 0.9  # a network below it could not fit its training samples
MAX_CLASS_FRACTION_ERROR = 0.1  # in percentage points
SAMPLED_NETWORKS = ["wLRCL-D", "LRCL-D", "DeepConvLSTM-D", "LRCL-O"]  # as claim 8 names them


class Condition(NamedTuple):
    """A measurement that must exceed a threshold. By default it is a lead, in points."""

    estimate: Estimate
    threshold: float = 1e-9  # a lead of exactly zero is no lead
    format_spec: str = "+.1f"


Conditions = dict[str, Condition]


def measure_lead(runs: pd.DataFrame, leader: str, rival: str) -> Conditions:
    f1 = grid.bootstrap_f1_by(
        grid.select_rows(runs, method=[leader, rival]), "method", weighted=True
    )
    lead = Estimate.from_samples(100 * (f1[leader] - f1[rival]))
    return {f"{leader} minus {rival}, points of F1": Condition(lead)}


def measure_headline_f1(runs: pd.DataFrame) -> Conditions:
    return {"weighted F1": Condition(grid.estimate_f1(runs, weighted=True), MIN_HEADLINE_F1, ".2f")}


def measure_ranking(runs: pd.DataFrame) -> Conditions:
    f1 = grid.bootstrap_f1_by(runs, "method", weighted=True)
    paper_ranks = wu.SCORES.f1[f1.columns].rank()
    correlations = [np.corrcoef(ranks, paper_ranks)[0, 1] for ranks in f1.rank(axis=1).to_numpy()]
    correlation = Condition(Estimate.from_samples(correlations), MIN_RANK_CORRELATION, "+.2f")
    best_rival = f1.iloc[0].drop("wLRCL-D").idxmax()
    return measure_lead(runs, "wLRCL-D", best_rival) | {"rank correlation": correlation}


def measure_leads(runs: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> Conditions:
    return dict(item for pair in pairs for item in measure_lead(runs, *pair).items())


def measure_recall_gains(runs: pd.DataFrame) -> Conditions:
    """Measure the recall of wLRCL-D minus that of LRCL-D, on each of the two rarest faults."""
    compute_recall = partial(per_class, metric="recall")
    unweighted = grid.bootstrap_score(grid.select_rows(runs, method="LRCL-D"), compute_recall)
    weighted = grid.bootstrap_score(grid.select_rows(runs, method="wLRCL-D"), compute_recall)
    gains = 100 * (weighted - unweighted)
    names = runs.class_names.iloc[0]
    return {
        f"points of recall on {names[code]}": Condition(Estimate.from_samples(gains[:, code]))
        for code in grid.find_rarest_faults(runs)
    }


def measure_length_sensitivity(runs: pd.DataFrame) -> Conditions:
    """Measure how much more the weighted F1 of wLRCL varies with length than that of wLRCL-D."""
    f1 = grid.bootstrap_f1_by(runs, ["method", "window_length"], weighted=True)
    ranges = {method: 100 * np.ptp(f1[method], axis=1) for method in runs.method.unique()}
    difference = Estimate.from_samples(ranges["wLRCL"] - ranges["wLRCL-D"])
    return {"range of wLRCL minus range of wLRCL-D, points of F1": Condition(difference)}


@dataclass(frozen=True)
class ClaimRule:
    """A claim's wording, and how to test it.

    Attributes:
        methods: The methods that the claim is about.
        measure: Computes the conditions from the runs of `methods` in one experiment.
        lengths: Which window lengths the experiments use. "first" and "compared" apply to both
            splits. "averaged" means all of them under the authors' split, as in Table 3, and the
            first on held-out data.
    """

    title: str
    quotation: str
    location: str
    reported: str
    rule: str
    methods: Sequence[str]
    measure: Callable[[pd.DataFrame], Conditions]
    lengths: Literal["first", "averaged", "compared"] = "averaged"

    def plan(self, config: plans.GridConfig, protocol: str) -> list[FaultRun]:
        is_averaged = self.lengths == "averaged" and protocol == "paper"
        every_length = is_averaged or self.lengths == "compared"
        return config.plan(self.methods, protocol, every_length=every_length)

    def judge(self, runs: pd.DataFrame, evidence: str) -> Answer:
        """Apply the rule to the `runs` of one experiment."""
        lengths = sorted(runs.window_length.unique())
        if self.lengths == "compared" and len(lengths) == 1:
            return Answer.not_testable("This run has only one window length.")
        if len(unlearned := grid.select_unlearned_runs(runs)):
            return Answer.not_testable(f"{unlearned.method.iloc[0]} did no better than the dummy.")
        underfitted = runs[(runs.protocol == "paper") & (runs.training_f1 < MIN_TRAINING_F1)]
        if len(underfitted):
            method = underfitted.method.iloc[0]
            return Answer.not_testable(f"{method} could not fit its training samples.")
        conditions = self.measure(runs)
        verdicts = [judge_at_least(each.estimate, each.threshold) for each in conditions.values()]
        measurements = [
            f"{name}: {condition.estimate:{condition.format_spec}}"
            for name, condition in conditions.items()
        ]
        split = runs.split.iloc[0].lower()
        if runs.protocol.iloc[0] == "weeks" and len(runs.fold_counts.iloc[0]) == 1:
            split = f"one fold of {split}"
        experiment = f"{runs.data.iloc[0]}, {split}, windows of {join_words(lengths)} rows."
        return Answer(combine_verdicts(*verdicts), experiment, self.rule, measurements, evidence)


def _format_reported_f1(methods: Sequence[str]) -> str:
    return "F1: " + ", ".join(f"{method} {wu.SCORES.f1[method]:.2%}" for method in methods) + "."


_REMEDIES = ["LRCL-D", "LRCL-O", "wLRCL"]
_ARCHITECTURES = ["LRCL-D", "DeepConvLSTM-D", "CNN-D"]
_REPORTED_RANGES = 100 * wu.SCORES_BY_LENGTH.f1.groupby("method").agg(np.ptp)
RULES = {
    2: ClaimRule(
        "wLRCL-D reaches an F1 of 98%",
        "F1(wLRCL-D) 98.24% 98.40% 98.75%",
        "Table 4",
        f"F1 {wu.HEADLINE_F1:.2f} with windows of 24 rows.",
        f"The weighted F1 of wLRCL-D is at least {MIN_HEADLINE_F1}.",
        ["wLRCL-D"],
        measure_headline_f1,
        lengths="first",
    ),
    3: ClaimRule(
        "The nine methods rank as in Table 3",
        "wLRCL-D outperforms other baseline methods",
        "Abstract",
        _format_reported_f1(["wLRCL-D", "LRCL-D", "LRCL"]),
        "In weighted F1, wLRCL-D leads the best of the other eight methods, and our ranking has a "
        f"rank correlation of at least {MIN_RANK_CORRELATION} with that of Table 3.",
        list(wu.SCORES.index),
        measure_ranking,
    ),
    4: ClaimRule(
        "Under-sampling beats SMOTE, which beats weights",
        "random under-sampling policy has more positive effects than SMOTE-based over-sampling "
        "policy … sampling-based methods perform better than weighted cost-sensitive methods",
        "Section 4.2",
        _format_reported_f1(_REMEDIES),
        "In weighted F1, LRCL-D leads LRCL-O, and LRCL-O leads wLRCL.",
        _REMEDIES,
        partial(measure_leads, pairs=list(pairwise(_REMEDIES))),
    ),
    5: ClaimRule(
        "Weights help the rarest faults",
        "wLRCL-D performs better than LRCL-D on faults (class type 1–5) classifications, "
        "especially on fault types 4 and 5",
        "Section 4.2",
        "Shown in Fig. 8; the text gives no number.",
        "On each of the two rarest faults, wLRCL-D has a higher recall than LRCL-D.",
        ["LRCL-D", "wLRCL-D"],
        measure_recall_gains,
    ),
    6: ClaimRule(
        "The outer LSTM helps",
        "LRCL is better than DeepConvLSTM and CNN on feature representation learning",
        "Section 4.2",
        _format_reported_f1(_ARCHITECTURES),
        "In weighted F1, LRCL-D leads both DeepConvLSTM-D and CNN-D.",
        _ARCHITECTURES,
        partial(measure_leads, pairs=[("LRCL-D", rival) for rival in _ARCHITECTURES[1:]]),
    ),
    7: ClaimRule(
        "wLRCL-D depends less on window length",
        "the performance is more robust for wLRCL-D than wLRCL with different window lengths",
        "Section 4.2",
        f"Over the lengths, F1 has a range of {_REPORTED_RANGES['wLRCL']:.1f} points for wLRCL and "
        f"{_REPORTED_RANGES['wLRCL-D']:.1f} for wLRCL-D.",
        "The range of weighted F1, from the worst length to the best, is larger for wLRCL than for "
        "wLRCL-D.",
        plans.LENGTH_COMPARISON_METHODS,
        measure_length_sensitivity,
        lengths="compared",
    ),
    8: ClaimRule(
        "With sampling, networks beat trees",
        "deep learning methods achieve better classification performance than the non-deep "
        "learning method based on sampling policies",
        "Section 4.2",
        _format_reported_f1([*SAMPLED_NETWORKS, "Easy-SMT"]),
        "In weighted F1, each of the four networks that the paper names leads Easy-SMT.",
        [*SAMPLED_NETWORKS, "Easy-SMT"],
        partial(measure_leads, pairs=[(method, "Easy-SMT") for method in SAMPLED_NETWORKS]),
    ),
}


def plan_claim_runs(config: plans.GridConfig, methods: Sequence[str]) -> list[FaultRun]:
    """Return the runs of every claim that is about some of `methods` and no others."""
    rules = [rule for rule in RULES.values() if set(rule.methods) <= set(methods)]
    return [
        run for rule in rules for split in ("paper", "weeks") for run in rule.plan(config, split)
    ]


def judge_claim(number: int, results: pd.DataFrame, config: plans.GridConfig) -> Claim:
    """Answer both questions about a claim, from the `results` of `plan_claim_runs`."""
    rule = RULES[number]
    answers = []
    for protocol in ("paper", "weeks"):
        planned = [run for run in rule.plan(config, protocol) if run.fold == 0]
        runs = grid.select_rows(results, run=planned)
        if len(runs) == len(planned):
            reference = grid.select_rows(results, run=RULES[2].plan(config, protocol))
            runs = grid.align_trainings(runs, reference)
            answers.append(rule.judge(runs, f"fault-claim-{number}"))
        else:
            answers.append(Answer.not_testable("This run lacks a method that the claim is about."))
    return Claim(number, rule.title, rule.quotation, rule.location, rule.reported, *answers)


def judge_class_fractions(row_counts: np.ndarray) -> Claim:
    """Judge claim 1, from plant 1's `row_counts` by class."""
    error = Estimate(100 * np.abs(row_counts / row_counts.sum() - wu.CLASS_FRACTIONS).max())
    replicates = Answer(
        judge_at_most(error, MAX_CLASS_FRACTION_ERROR),
        "A count of all the rows of plant 1.",
        f"Each class's share is within {MAX_CLASS_FRACTION_ERROR} points of Table 1.",
        [f"largest difference, points: {error:.2f}"],
        "wu-table-1",
    )
    return Claim(
        1,
        "The faults are as rare as Table 1 says",
        "each type of fault is at a different imbalance ratio",
        "Section 4.1",
        f"Normal {wu.CLASS_FRACTIONS[0]:.2%}; the rarest fault {wu.CLASS_FRACTIONS.min():.2%}.",
        replicates,
        Answer.not_testable("The claim describes the data, so nothing is trained."),
    )
