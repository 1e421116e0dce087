"""The two papers, and what each of their 27 figures and tables shows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    authors: str
    year: int
    subject: str
    claims: str  # the notebook that judges them
    figures: tuple[str, ...]
    tables: tuple[str, ...]

    @property
    def heading(self) -> str:
        return f"{self.authors} {self.year}: {self.subject}"


PAPERS = {
    "wu": Paper(
        "Wu et al.",
        2018,
        "imbalanced faults",
        "fault_claims",
        figures=(
            "A signal cut into windows",
            "The pipeline",
            "The network and its shapes",
            "The three parts of a plant's data",
            "Confusion matrices of four networks",
            "What the networks have learnt, by t-SNE",
            "F1 by window length",
            "Recall with and without weights",
            "F1 on the two rarest faults",
        ),
        tables=(
            "The share of each class",
            "What sampling and weights do",
            "Scores of nine methods",
            "Scores by window length",
        ),
    ),
    "jayaratne": Paper(
        "Jayaratne et al.",
        2021,
        "drift without labels",
        "drift_claims",
        figures=(
            "The closed loop",
            "The algorithm",
            "Drifts on SEA",
            "Accuracy with and without retraining",
            "A supervised learner on SEA × 3",
            "Drifts on SEA × 3",
            "Drifts in one person's activity",
            "A map of the nodes, by activity",
            "The framework on electricity",
            "A week and a Sunday of one home",
        ),
        tables=(
            "The delay in each round",
            "Alarms beside the true activities",
            "Scores for each person",
            "Sunday's drifts and their causes",
        ),
    ),
}


@dataclass(frozen=True)
class PaperExhibit:
    label: str  # its HTML id in the book
    authors: str
    name: str
    shows: str

    @staticmethod
    def from_label(label: str) -> PaperExhibit | None:
        """Return the figure or table whose HTML id is `label`, if a paper has one."""
        exhibits = (exhibit for paper_key in PAPERS for exhibit in list_paper_exhibits(paper_key))
        return next((exhibit for exhibit in exhibits if exhibit.label == label), None)


def list_paper_exhibits(paper_key: str) -> list[PaperExhibit]:
    """Return the figures and then the tables of ``PAPERS[paper_key]``."""
    paper = PAPERS[paper_key]
    kinds = [("fig", "Fig.", paper.figures), ("table", "Table", paper.tables)]
    return [
        PaperExhibit(f"{paper_key}-{kind}-{number}", paper.authors, f"{prefix} {number}", subject)
        for kind, prefix, subjects in kinds
        for number, subject in enumerate(subjects, 1)
    ]
