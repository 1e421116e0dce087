"""The front page's figure. It is SVG, so that it follows the page's theme and stays sharp."""

from html import escape
from typing import NamedTuple

from cpscli.report.chapters import Chapters

_BAR_LEFT = 235
_BAR_WIDTH = 155  # for a value of 1
_ROW_HEIGHT = 22


class Bar(NamedTuple):
    label: str
    value: float
    interval: tuple[float, float] | None = None  # only our own results have one


def render_headline(chapters: Chapters) -> str:
    """Return an HTML figure with each paper's main reported score above ours."""
    fault_chapter = chapters["fault_claims"]
    wu = fault_chapter.get_glued_json("claim_2")
    jayaratne = chapters["drift_claims"].get_glued_json("main_claim")

    def make_fault_bar(label: str, protocol: str) -> Bar:
        value, low, high = wu[protocol]
        return Bar(label, value, (low, high))

    panels = _render_panel(
        "wLRCL-D, weighted F1",
        Bar("The paper reports", wu["reported"]),
        make_fault_bar("Ours, the authors' split", "paper"),
        make_fault_bar(f"Ours, {fault_chapter.get_glued_value('held_out')}", "weeks"),
    ) + _render_panel(
        "IKASL, F1",
        Bar("The paper reports more than", jayaratne["paper"]),
        Bar("Ours", jayaratne["ours"], (jayaratne["low"], jayaratne["high"])),
        Bar("Alarms at fixed times", jayaratne["dummy"]),
    )
    return (
        f'<figure class="headline"><div class="pair">{panels}</div><figcaption>'
        "F1 is high only if most faults or changes are found and few alarms are false; 1 is "
        "perfect. Weighted F1 counts each class of fault by its size. Lines are 90% intervals."
        "</figcaption></figure>"
    )


def _render_panel(title: str, *bars: Bar) -> str:
    shapes = [f'<text class="group" y="{_ROW_HEIGHT - 6}">{escape(title)}</text>']
    for row_number, bar in enumerate(bars, 2):
        y = row_number * _ROW_HEIGHT
        css_class = "rerun" if bar.interval else "reported"
        bar_right = _compute_x_position(bar.value)
        shapes.append(
            f'<text y="{y - 6}">{escape(bar.label)}</text>'
            f'<text class="value" x="{_BAR_LEFT - 36}" y="{y - 6}">{bar.value:.2f}</text>'
            f'<rect class="track" x="{_BAR_LEFT}" y="{y - 18}" width="{_BAR_WIDTH}" height="14"/>'
            f'<path class="{css_class}" d="M{_BAR_LEFT} {y - 18}H{bar_right}v14H{_BAR_LEFT}z"/>'
        )
        if bar.interval:
            left, right = map(_compute_x_position, bar.interval)
            shapes.append(f'<path class="interval" d="M{left} {y - 11}H{right}"/>')
    description = f"{title}: " + "; ".join(f"{bar.label} {bar.value:.2f}" for bar in bars)
    view_box = f"0 0 {_BAR_LEFT + _BAR_WIDTH + 5} {(len(bars) + 1) * _ROW_HEIGHT}"
    attributes = f'viewBox="{view_box}" role="img" aria-label="{escape(description)}"'
    return f"<svg {attributes}>{''.join(shapes)}</svg>"


def _compute_x_position(value: float) -> float:
    return round(_BAR_LEFT + _BAR_WIDTH * value, 1)
