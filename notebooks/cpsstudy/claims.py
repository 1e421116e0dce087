"""A paper's claim, and the two questions that the book answers about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
import pandas as pd

from cpsstudy.estimates import Estimate

# The two `Answer` fields of a `Claim`, and their headings.
QUESTIONS = {"replicates": "Replicates?", "generalises": "Holds on unseen data?"}


class Verdict(StrEnum):
    """The possible answers to either question. book/ledger.md defines them for the reader."""

    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    TOO_CLOSE = "too close to call"
    NOT_TESTABLE = "not testable"


@dataclass(frozen=True)
class Answer:
    """A verdict, with the single experiment and the rule that produced it.

    Attributes:
        verdict: The result of applying `rule` to `experiment`.
        experiment: The data and the protocol, in a few words. If no experiment can test the
            claim, the reason.
        rule: The conditions that the measurements must meet, as a sentence.
        measurements: Our figures, such as ``"F1 0.75 (0.70–0.79)"``, most important first.
        evidence: The id of an exhibit that shows every figure in `measurements`.
    """

    verdict: Verdict
    experiment: str
    rule: str = ""
    measurements: Sequence[str] = ()
    evidence: str = ""

    @classmethod
    def not_testable(cls, reason: str) -> Self:
        """Return the answer for a question that no experiment can decide."""
        return cls(Verdict.NOT_TESTABLE, reason)


@dataclass(frozen=True)
class Claim:
    """One claim of a paper, with our two answers.

    Attributes:
        number: Our number for the claim, from 1 in each paper.
        title: Our short name for the claim.
        quotation: The paper's own words, without quotation marks.
        location: Where the quotation is in the paper, such as ``"Section 5.1"``.
        reported: The paper's figures, or a statement that it gives none.
        replicates: Whether the claim holds on the paper's data, by the paper's protocol.
        generalises: Whether it holds on data that training and tuning never saw.
    """

    number: int
    title: str
    quotation: str
    location: str
    reported: str
    replicates: Answer
    generalises: Answer

    @property
    def answers(self) -> dict[str, Answer]:
        """Both answers, by the heading of their question."""
        return {heading: getattr(self, field) for field, heading in QUESTIONS.items()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """Rebuild a claim from the output of `dataclasses.asdict`, after a JSON round trip."""
        answers: dict[str, Any] = {
            name: Answer(**fields[name] | {"verdict": Verdict(fields[name]["verdict"])})
            for name in QUESTIONS
        }
        return cls(**fields | answers)

    def format_caption(self, evidence: str, with_measurements: bool = True) -> str:
        """Return caption sentences for the answers that rest on the exhibit `evidence`."""
        sentences = [f"Claim {self.number}: “{self.quotation}”."]
        for heading, answer in self.answers.items():
            if answer.evidence == evidence:
                figures = f" — {'; '.join(answer.measurements)}" if with_measurements else ""
                sentences.append(f"{heading} {answer.verdict.capitalize()}{figures}.")
        return " ".join(sentences)


def judge_at_least(estimate: Estimate, threshold: float) -> Verdict:
    """Return YES if the whole interval is >= `threshold`, and NO if all of it is below."""
    if np.isnan(estimate.value):
        return Verdict.NOT_TESTABLE
    if np.nanmin(estimate) >= threshold:
        return Verdict.YES
    return Verdict.NO if np.nanmax(estimate) < threshold else Verdict.TOO_CLOSE


def judge_at_most(estimate: Estimate, threshold: float) -> Verdict:
    """Return YES if the whole interval is <= `threshold`, and NO if all of it is above."""
    negated = Estimate(-estimate.value, -estimate.high, -estimate.low)
    return judge_at_least(negated, -threshold)


def combine_verdicts(*verdicts: Verdict) -> Verdict:
    """Return the verdict on a rule with several conditions, from the verdict on each.

    It is PARTLY if one condition is met and another fails. Otherwise a failed condition gives
    NO, an undecided one leaves the rule undecided, and YES requires every condition.
    """
    distinct = set(verdicts)
    if Verdict.PARTLY in distinct or {Verdict.YES, Verdict.NO} <= distinct:
        return Verdict.PARTLY
    precedence = (Verdict.NO, Verdict.NOT_TESTABLE, Verdict.TOO_CLOSE, Verdict.YES)
    return min(distinct, key=precedence.index)


def format_tally(claims: Sequence[Claim]) -> str:
    """Return two sentences that count the verdicts. Each one's counts sum to `len(claims)`."""

    def format_counts(verdicts: list[Verdict]) -> str:
        counts = Counter(verdicts)
        return ", ".join(f"{counts[verdict]} “{verdict}”" for verdict in Verdict if counts[verdict])

    replicates = format_counts([claim.replicates.verdict for claim in claims])
    generalises = format_counts([claim.generalises.verdict for claim in claims])
    return (
        f"On whether the {len(claims)} claims replicate, our answers are {replicates}. "
        f"On whether they hold on unseen data, they are {generalises}."
    )


def tabulate_claims(claims: Sequence[Claim]) -> pd.DataFrame:
    """Return one row for each claim, with its name, its quotation and both verdicts."""
    return pd.DataFrame(
        {"Claim": f"{claim.number}. {claim.title}", "In the paper's words": f"“{claim.quotation}”"}
        | {heading: str(answer.verdict) for heading, answer in claim.answers.items()}
        for claim in claims
    )


def show_claims(page: Any, label: str, claims: Sequence[Claim], data: Any) -> None:
    """Show the table of verdicts, and glue `claims` for the ledger and `tally` for the prose.

    Args:
        page: The `ChapterPage` of the chapter that `papers.PAPERS` names for these claims.
        label: The table's HTML id.
        claims: All the claims of one paper, in order.
        data: The records behind the answers.
    """
    page.glue_json(claims=claims)
    page.glue(tally=format_tally(claims))
    caption = "Each claim and our two answers. The ledger gives the rule and the figures for each."
    page.table(label, tabulate_claims(claims), caption, data=data, main=QUESTIONS["replicates"])
