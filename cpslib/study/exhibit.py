"""A figure or a table with its caption."""

from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Exhibit:
    """An exhibit's content. The book's ledger, gallery and search read these fields too.

    Attributes:
        label: HTML id, and the stem of the exhibit's exported files.
        caption: Plain text.
        data: Description of the data shown, completing "Data: ...".
        png: A figure, base64-encoded.
        alt: Alternative text of the figure.
        table: A table, as HTML.
        explorer_json: Data for the script that replaces the figure with controls.
        title: Bold text before the caption.
    """

    label: str
    caption: str
    data: str
    png: str = ""
    alt: str = ""
    table: str = ""
    explorer_json: str = ""
    title: str = ""

    def render_html(self, note_html: str) -> str:
        """Return a `<figure>` element whose caption ends with `note_html`."""
        body = f'<img src="data:image/png;base64,{self.png}" alt="{escape(self.alt)}">'
        if self.table:
            body = f'<div class="scroll" tabindex="0">{self.table}</div>'
        elif self.explorer_json:
            body = f'<div class="explorer" data-values="{escape(self.explorer_json)}">{body}</div>'
        title = f"<strong>{escape(self.title)}</strong> " if self.title else ""
        return (
            f'<figure class="exhibit tex2jax_ignore mathjax_ignore" id="{escape(self.label)}">'
            f'{body}<figcaption>{title}{escape(self.caption)} <span class="provenance">'
            f"Data: {escape(self.data)}. {note_html}</span></figcaption></figure>"
        )
