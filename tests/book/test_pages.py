import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
UNRENDERED_OUTPUT = (
    r"\{(glue|cite|doc|term)|\{\{\w|gathered:|\bnan\b|it/s\]|Traceback|\w+Warning\b|Matplotlib is"
)
PRINT_WIDTH = 688  # pixels of an A4 page, between print.css's margins
GET_PROSE = """() => {
  const article = document.querySelector("article").cloneNode(true);
  article.querySelectorAll("pre, code, mjx-container").forEach((element) => element.remove());
  return article.textContent;
}"""

# Scrolls element table from end to end, and returns what is wrong: a cell that is readable although
# partly covered, a column that is never fully visible, or hidden columns without a visible control.
CHECK_TABLE_SCROLLING = """async () => {
  const waitForFrame = () => new Promise(requestAnimationFrame);
  const errors = [];
  for (const container of document.querySelectorAll(".exhibit > .scroll:has(.columns)")) {
    if (container.scrollWidth <= container.clientWidth + 4) continue;
    const id = container.closest("figure").id;
    const cells = [...container.querySelector("tbody tr").cells].filter((cell) => cell.offsetWidth);
    const neverVisible = new Set(cells);
    const [, nextButton] = container.previousElementSibling.children;
    cells[0].scrollIntoView({ block: "center", behavior: "instant" });
    for (let step = 0; step <= cells.length; step++) {
      await waitForFrame();
      await waitForFrame();
      if (!step && !nextButton.checkVisibility()) errors.push(`${id}: no control`);
      for (const cell of cells) {
        const { left, right, top } = cell.getBoundingClientRect();
        const isObscured = cell.matches(".obscured");
        const inset = isObscured ? 3 : 5; // on either side of the script's tolerance of 4 pixels
        const xs = [left + inset, right - inset];
        const edges = xs.map((x) => document.elementFromPoint(x, top + 5));
        const isVisible = edges.every((element) => cell.contains(element));
        if (isVisible === isObscured) errors.push(`${id}: ${cell.dataset.column}`);
        if (isVisible) neverVisible.delete(cell);
      }
      if (nextButton.disabled) break;
      nextButton.click();
    }
    errors.push(...[...neverVisible].map((cell) => `${id}: never ${cell.dataset.column}`));
  }
  return errors;
}"""


class LinkParser(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.ids = Counter()
        self.targets = set()
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.ids.update(value for name, value in attributes if name == "id")
        self.targets.update(value for name, value in attributes if name in ("href", "src"))


@pytest.fixture(scope="module")
def parsed_pages(book):
    return {file: LinkParser(file) for file in book.rglob("*.html") if "_static" not in file.parts}


def test_toc_lists_every_source_page():
    notebooks = (
        file
        for file in ROOT.glob("notebooks/*/*.py")
        if file.parent.name not in ("cpsstudy", "your_data")
    )
    sources = [*ROOT.glob("book/*.md"), *notebooks]
    assert {file.relative_to(ROOT).with_suffix("").as_posix() for file in sources} == set(PAGES)


def test_each_paper_exhibit_appears_once(parsed_pages):
    ids = sum((page.ids for page in parsed_pages.values()), Counter())
    counts = {
        label: ids[label] for label in ids if re.fullmatch(r"(wu|jayaratne)-(fig|table)-\d+", label)
    }
    totals = {"wu-fig": 9, "wu-table": 4, "jayaratne-fig": 10, "jayaratne-table": 4}
    assert counts == {
        f"{kind}-{index + 1}": 1 for kind, total in totals.items() for index in range(total)
    }


def test_every_link_and_anchor_resolves(parsed_pages, book):
    broken_links = []
    for file, page in parsed_pages.items():
        for url in (url for url in map(urlsplit, page.targets) if not url.scheme):
            target = (file.parent / unquote(url.path)).resolve() if url.path else file
            exists = target.is_file() and target.is_relative_to(book.resolve())
            if not exists or (
                url.fragment and unquote(url.fragment) not in parsed_pages[target].ids
            ):
                broken_links.append(f"{file.name}: {url.geturl()}")
    assert broken_links == []


def test_no_file_contains_local_path(book):
    local_path = re.compile(rf"{re.escape(str(ROOT))}/|site-packages|/tmp/|/home/|/root/|/Users/")
    files = [*book.rglob("*.html"), *book.rglob("*.ipynb"), book / "searchindex.js"]
    assert [
        file.name for file in files if local_path.search(file.read_text(encoding="utf-8"))
    ] == []


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_offline_on_phone(visit, name):
    page = visit(name, "phone", color_scheme="dark")
    expect(page.locator(".math:not(:has(mjx-container))")).to_have_count(0, timeout=30_000)
    assert page.locator("mjx-merror, .problematic, .stderr, .traceback").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)")
    assert page.locator(".exhibit").count() == page.locator(".exhibit .provenance").count()
    exhibit_count = page.locator(".cell .exhibit").count()
    assert page.locator(".exhibit .files a").count() == 2 * exhibit_count
    prose = page.evaluate(GET_PROSE)
    outputs = "\n".join(page.locator(".cell:not(.tag_source) .cell_output").all_inner_texts())
    assert not re.search(UNRENDERED_OUTPUT, prose + outputs)
    assert not re.search(
        r"\bNone\b|<NA>", " ".join(page.locator("td:not(:has(p))").all_inner_texts())
    )
    assert page.evaluate(CHECK_TABLE_SCROLLING) == []
    assert not re.search(r"\$|\\frac|`|\*\*|\]\(", prose), "markup that was not rendered"
    page.set_viewport_size({"width": PRINT_WIDTH, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= PRINT_WIDTH


def test_gallery_links_every_exhibit(visit):
    page = visit("book/exhibits")
    thumbnails = page.locator(".gallery a img").evaluate_all(
        "all => all.map(element => element.src)"
    )
    assert len(set(thumbnails)) == 27
    page.get_by_role("link", name="Scores of nine methods").click()
    expect(page.locator("#wu-table-3")).to_be_in_viewport()


def test_search_finds_page_and_shows_context(visit):
    page = visit("book/index")
    page.locator("button.search-button-field:visible").click()
    page.locator("input[name=q]:visible").fill("Sammon")
    page.keyboard.press("Enter")
    result = page.locator('#search-results li:has(a[href*="drift/activity"])').first
    expect(result.locator(".context")).to_contain_text("Sammon")
    result.locator("a").click()
    expect(page.locator("#jayaratne-fig-8")).to_be_attached()


def test_search_lists_paper_exhibits_first(visit):
    page = visit("search")
    page.goto(f"{page.url}?q=Table+3")
    links = page.locator("#search-results li a")
    expect(links.nth(0)).to_have_attribute("href", re.compile("#wu-table-3$"))
    expect(links.nth(1)).to_have_attribute("href", re.compile("#jayaratne-table-3$"))


def test_printing_opens_dropdowns_in_light_theme_and_restores_both(visit):
    page = visit("notebooks/course/lesson_1_accuracy", color_scheme="dark")
    get_state = """() => [document.documentElement.dataset.theme,
      document.querySelectorAll("article details:not([open])").length]"""
    screen_state = page.evaluate(get_state)
    page.evaluate(f"addEventListener('beforeprint', () => window.printState = ({get_state})())")
    page.pdf()
    assert page.evaluate("printState") == ["light", 0]
    assert page.evaluate(get_state) == screen_state
    assert screen_state[0] == "dark"


def test_phone_menu_opens(visit):
    page = visit("book/index", "phone")
    page.locator("button.primary-toggle:visible").click()
    page.get_by_role("link", name="References").last.click()
    expect(page).to_have_url(re.compile("references.html$"))


@pytest.mark.parametrize("name", ["book/index", "book/ledger", "book/exhibits"])
def test_page_without_sections_has_no_contents_button(visit, name):
    expect(visit(name, "phone").locator("button.secondary-toggle:visible")).to_have_count(0)


def test_contents_button_opens_sections(visit):
    page = visit("notebooks/course/lesson_1_accuracy", "phone")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Quiz").click()
    expect(page).to_have_url(re.compile("#quiz$"))


def test_wide_prose_table_has_cards_on_phone(visit):
    cells = visit("book/choose", "phone").locator("table.table tbody tr").first.locator("td")
    assert cells.first.get_attribute("data-column")
    assert all(cell.bounding_box()["width"] > 300 for cell in cells.all())
