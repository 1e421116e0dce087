"""Every figure that the ledger gives for a claim also appears in the exhibit that it links to."""

import re

import pytest

NUMBER_PATTERN = re.compile(r"(?<![\w.])(?<!Fig\. )(?<!Table )\d+(?:[.,:]\d+)*%?")
CLAIM_COUNT = 17


def find_missing_numbers(claimed, evidence):
    return sorted(set(NUMBER_PATTERN.findall(claimed)) - set(NUMBER_PATTERN.findall(evidence)))


def test_find_missing_numbers_compares_all_digits():
    claimed = "F1 0.86 (0.80–0.9) in Fig. 4, and 12% of 1,200"
    assert find_missing_numbers(claimed, "0.862 | 0.80 | 0.9 | 12 | 1,200") == ["0.86", "12%"]


def test_evidence_links_open_exhibits_with_same_numbers(visit):
    ledger = visit("book/ledger")
    page = visit("book/ledger")
    assert ledger.locator(".ledger tbody tr").count() == CLAIM_COUNT
    answers = ledger.locator(".ledger td:has(.measurement):has(a)").all()
    assert len(answers) > CLAIM_COUNT
    for answer in answers:
        claimed = " ".join(answer.locator(".measurement").all_inner_texts())
        page.goto(answer.get_by_role("link", name="Evidence").evaluate("link => link.href"))
        evidence = page.locator(f"figure#{page.url.partition('#')[2]}").inner_text()
        assert find_missing_numbers(claimed, evidence) == [], page.url


def test_ledger_verdicts_match_chapters_and_front_page(visit):
    verdicts = visit("book/ledger").locator(".ledger .verdict").all_inner_texts()
    assert len(verdicts) == 2 * CLAIM_COUNT
    cells = 'td[data-column="Replicates?"], td[data-column="Holds on unseen data?"]'
    in_chapters = []
    for chapter in ("imbalance/fault_claims", "drift/drift_claims"):
        table = visit(f"notebooks/{chapter}").locator("figure.exhibit").first
        in_chapters += table.locator(cells).all_inner_texts()
    assert verdicts == in_chapters
    badges = visit("book/index").locator(".verdicts .verdict").all_inner_texts()
    assert verdicts == [badge.partition(": ")[2] for badge in badges]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_selected_ledger_row_is_outlined_with_enough_contrast(visit, theme):
    page = visit("book/index", color_scheme=theme)
    page.locator(".verdicts a").first.click()
    page.wait_for_url("**/ledger.html#*")  # and for its styles
    row = page.locator(".ledger tr:target")
    assert row.evaluate("row => getComputedStyle(row).outlineStyle") == "solid"
    background, *text_colours = row.evaluate(
        """row => {
          const context = document.createElement("canvas").getContext("2d");
          const elements = [...row.querySelectorAll("*")];
          const textColours = elements.map((each) => getComputedStyle(each).color);
          return [getComputedStyle(row).backgroundColor, ...textColours].map((colour) => {
            context.fillStyle = colour;
            context.fillRect(0, 0, 1, 1);
            return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
          });
        }"""
    )
    assert min(compute_contrast(colour, background) for colour in text_colours) >= 4.5


def compute_contrast(*colours):
    """The ratio that WCAG 2 defines."""

    def compute_luminance(colour):
        channels = [part / 255 for part in colour]
        red, green, blue = (
            x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in channels
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dark, light = sorted(map(compute_luminance, colours))
    return (light + 0.05) / (dark + 0.05)
