"""The lessons' slides, opened from disk in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

LESSONS = sorted(path.stem for path in Path(__file__).parents[2].glob("notebooks/course/lesson_*"))
FIND_OVERFLOWING_SLIDES = """() => slides.flatMap((slide, index) => {
  showSlide(index);
  const content = slide.querySelector(".slide");
  const fits = content.scrollHeight <= content.clientHeight;
  return fits && content.scrollWidth <= content.clientWidth ? [] : [index + 1];
})"""


@pytest.mark.parametrize("lesson", LESSONS)
def test_slides_have_every_exhibit_and_notes_and_fit_the_screen(visit, book, lesson):
    page = visit(f"_static/slides/{lesson}")
    expect(page.locator(".math:not(:has(mjx-container))")).to_have_count(0)
    lesson_html = (book / f"notebooks/course/{lesson}.html").read_text("utf-8")
    assert page.locator("figure").count() == lesson_html.count('<figure class="exhibit')
    assert page.locator("mjx-merror, aside:empty").count() == 0
    assert page.evaluate(FIND_OVERFLOWING_SLIDES) == []


def test_slides_open_from_lesson_and_speaker_window_stays_in_step(visit):
    page = visit(f"notebooks/course/{LESSONS[0]}")
    page.get_by_role("link", name="Slides", exact=True).click()
    expect(page.locator(".current h1")).to_contain_text("Why accuracy misleads")
    expect(page.locator(".current aside")).to_be_hidden()
    with page.expect_popup() as popup:
        page.keyboard.press("s")
    speaker = popup.value
    expect(speaker.locator(".current aside")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(speaker.locator("#position")).to_contain_text("2 /")
    speaker.get_by_role("button", name="Next").click()
    expect(page.locator("#position")).to_contain_text("3 /")
    page.reload()
    expect(page.locator("#position")).to_contain_text("3 /")
