"""Render the ledger of claims from the chapters that judge them."""

import re
from html import escape

from cpscli.report.chapters import Chapters
from cpsstudy.claims import QUESTIONS, Answer, Claim, Verdict, format_tally
from cpsstudy.papers import PAPERS, PaperExhibit

_COLUMNS = ("Claim", *QUESTIONS.values())
_CSS_CLASSES = {
    Verdict.YES: "held",
    Verdict.PARTLY: "partly",
    Verdict.NO: "failed",
    Verdict.TOO_CLOSE: "close",
    Verdict.NOT_TESTABLE: "untested",
}
_INTERVAL_PATTERN = re.compile(r"\([−+\d][^()]*\)")


def render_ledger(chapters: Chapters) -> str:
    """Return Markdown with a heading, a tally and an HTML table of claims for each paper."""
    header = "".join(f'<th scope="col">{name}</th>' for name in _COLUMNS)
    blocks = []
    for paper_key, paper in PAPERS.items():
        claims = _load_claims(paper_key, chapters)
        rows = "".join(_render_row(paper_key, claim, chapters) for claim in claims)
        chapter_path = f"../{chapters[paper.claims].notebook.page}.ipynb"
        blocks += [
            f"## {paper.heading}",
            f"{format_tally(claims)} [The rules in code]({chapter_path}).",
            f'<table class="ledger"><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>',
        ]
    return "\n\n".join(blocks)


def render_verdict_list(chapters: Chapters) -> str:
    """Return HTML that lists each claim's verdicts, and links to its row of the ledger."""
    sections = []
    for paper_key, paper in PAPERS.items():
        items = "".join(_render_item(paper_key, c) for c in _load_claims(paper_key, chapters))
        sections.append(f"<div><p><strong>{paper.heading}</strong></p><ol>{items}</ol></div>")
    return f'<div class="pair verdicts">{"".join(sections)}</div>'


def _load_claims(paper_key: str, chapters: Chapters) -> list[Claim]:
    chapter = chapters[PAPERS[paper_key].claims]
    return [Claim.from_json(fields) for fields in chapter.get_glued_json("claims")]


def _render_item(paper_key: str, claim: Claim) -> str:
    link = f'<a href="ledger.html#{_format_row_id(paper_key, claim)}">{escape(claim.title)}</a>'
    replicates = _render_badge(claim.replicates.verdict, "Replicates: ")
    generalises = _render_badge(claim.generalises.verdict, "Unseen data: ")
    return f"<li>{link} {replicates} {generalises}</li>"


def _render_row(paper_key: str, claim: Claim, chapters: Chapters) -> str:
    statement = (
        f"<strong>{claim.number}. {escape(claim.title)}</strong>"
        f"<div><q>{escape(claim.quotation)}</q> ({escape(claim.location)})</div>"
        f"<small>Reported: {escape(claim.reported)}</small>"
    )
    contents = [statement, *(_render_answer(answer, chapters) for answer in claim.answers.values())]
    cells = "".join(
        f'<td data-column="{column}">{content}</td>'
        for column, content in zip(_COLUMNS, contents, strict=True)
    )
    return f'<tr id="{_format_row_id(paper_key, claim)}">{cells}</tr>'


def _render_answer(answer: Answer, chapters: Chapters) -> str:
    html = _render_badge(answer.verdict)
    for measurement in answer.measurements:
        text = _INTERVAL_PATTERN.sub(r'<span class="interval">\g<0></span>', escape(measurement))
        html += f'<div class="measurement">{text}</div>'
    if not answer.rule:
        return f"{html}<small>{escape(answer.experiment)}</small>"
    html += f"<small>Experiment: {escape(answer.experiment)}</small>"
    html += f"<small>Rule: {escape(answer.rule)}</small>"
    if answer.evidence:
        paper_exhibit = PaperExhibit.from_label(answer.evidence)
        text = f"Evidence: {paper_exhibit.name}" if paper_exhibit else "Evidence"
        html += f'<small><a href="{chapters.get_exhibit(answer.evidence).url}">{text}</a></small>'
    return html


def _render_badge(verdict: Verdict, prefix: str = "") -> str:
    return f'<span class="verdict {_CSS_CLASSES[verdict]}">{prefix}{verdict}</span>'


def _format_row_id(paper_key: str, claim: Claim) -> str:
    return f"{paper_key}-claim-{claim.number}"
