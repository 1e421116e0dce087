"""The index of the papers' exhibits, with thumbnails of the built ones."""

import base64
import io
from html import escape

from PIL import Image

from cpscli.report.chapters import Chapters, LinkedExhibit
from cpslib.formatting import join_words
from cpslib.study.exhibit import Exhibit
from cpsstudy.papers import PAPERS, PaperExhibit, list_paper_exhibits

THUMBNAIL_SIZE = (480, 320)  # pixels: twice the displayed size
_TABLE_SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 400" width="480" height="320">\
<style>table {{ width: 100%; border-collapse: collapse; font: 15px sans-serif; color: #222 }} \
th, td {{ padding: 7px 5px; text-align: left; border-bottom: 1px solid #ccc }}</style>\
<foreignObject x="12" y="8" width="576" height="384">\
<div xmlns="http://www.w3.org/1999/xhtml">{}</div></foreignObject></svg>"""


def render_gallery(chapters: Chapters) -> str:
    exhibits = chapters.get_exhibits()
    sections = []
    for key, paper in PAPERS.items():
        cards = "".join(
            f"<li>{_render_card(original, exhibits.get(original.label))}</li>"
            for original in list_paper_exhibits(key)
        )
        sections += [f"## {paper.heading}", f'<ul class="gallery">{cards}</ul>']
    return "\n\n".join(sections)


def _render_card(original: PaperExhibit, exhibit: LinkedExhibit | None) -> str:
    title = f"<strong>{original.name}</strong> {escape(original.shows)}"
    if not exhibit:
        return f"{title}<small>not drawn with this build's parameters</small>"
    image = f'<img src="{_encode_thumbnail(exhibit)}" alt="Thumbnail of {original.name}">'
    return f'<a href="{exhibit.url}">{image}{title}<small>{_classify_data(exhibit)}</small></a>'


def _classify_data(exhibit: Exhibit) -> str:
    if exhibit.data.startswith("none"):
        return "diagram"
    kinds = {"simulated" if "simulated" in part else "real" for part in exhibit.data.split("; ")}
    return f"{join_words(sorted(kinds))} data"


def _encode_thumbnail(exhibit: Exhibit) -> str:
    """Return a data URL."""
    if exhibit.png:
        image = Image.open(io.BytesIO(base64.b64decode(exhibit.png)))
        image.thumbnail(THUMBNAIL_SIZE)
        buffer = io.BytesIO()
        image.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(buffer, "png")
        return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    svg = _TABLE_SVG.format(exhibit.table).encode()
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
