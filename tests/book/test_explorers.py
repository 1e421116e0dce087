import json
from itertools import product

import pytest
from playwright.sync_api import expect

SCORES_PAGE = "notebooks/imbalance/explore"
IKASL_PAGE = "notebooks/drift/ikasl"


def test_every_choice_shows_matrix_or_missing_notice(visit):
    page = visit(SCORES_PAGE)
    menus = [
        select.locator("option").evaluate_all("all => all.map(option => option.value)")
        for select in page.locator(".explorer select").all()
    ]
    states = page.evaluate(
        """choices => choices.map((choice) => {
          document.querySelectorAll(".explorer select").forEach((select, index) => {
            select.value = choice[index];
          });
          const explorer = document.querySelector(".explorer");
          explorer.dispatchEvent(new Event("input"));
          return [!!explorer.querySelector(".matrix"), explorer.textContent];
        })""",
        list(map(list, product(*menus))),
    )
    runs = json.loads(page.locator(".explorer").get_attribute("data-values"))["runs"]
    assert 0 < sum(has_matrix for has_matrix, _ in states) == len(runs) < len(states)
    for has_matrix, text in states:
        assert has_matrix != ("no record" in text)
        assert "undefined" not in text and "NaN" not in text


def test_class_name_is_shown_as_text(visit, book, tmp_path):
    html = (book / f"{SCORES_PAGE}.html").read_text(encoding="utf-8")
    html = html.replace("<head>", f'<head><base href="{(book / SCORES_PAGE).as_uri()}">')
    edited_html = html.replace("&quot;normal&quot;", "&quot;&lt;i&gt;normal&lt;/i&gt;&quot;")
    (tmp_path / "page.html").write_text(edited_html, encoding="utf-8")
    expect(visit(tmp_path / "page").locator(".matrix")).to_contain_text("<i>normal</i>")


@pytest.mark.parametrize("name", [SCORES_PAGE, IKASL_PAGE])
def test_explorer_is_picture_without_scripts(visit, name):
    page = visit(name, java_script_enabled=False)
    assert page.locator(".explorer img").bounding_box()["height"] > 200
    assert page.locator(".explorer :is(select, input)").count() == 0


@pytest.mark.parametrize(("name", "control"), [(SCORES_PAGE, "method"), (IKASL_PAGE, "window")])
def test_url_restores_explorer_state(visit, name, control):
    page = visit(name)
    explorer = page.locator(".explorer")
    default_text = explorer.text_content()
    explorer.locator(f"[name={control}]").press("Home")
    expect(explorer).not_to_have_text(default_text)
    changed_text = explorer.text_content()
    changed_url = page.url
    page.reload()
    expect(explorer).to_have_text(changed_text)
    page.go_back()
    expect(explorer).to_have_text(default_text)
    page.goto(changed_url)
    expect(explorer).to_have_text(changed_text)


def test_unknown_choice_in_url_gives_default(visit):
    page = visit(SCORES_PAGE)
    default_text = page.locator(".explorer").text_content()
    page.goto(f"{page.url}?method=unknown")
    expect(page.locator(".explorer")).to_have_text(default_text)
