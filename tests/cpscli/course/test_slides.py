import jupytext
import pytest
from nbformat.v4 import new_output

from cpscli.course.exercises import make_book_version
from cpscli.course.slides import build_slides, extract_key_points, render_slides

LESSON = """# %% [markdown]
# # 1. Doubling
#
# An introduction.
#
# - a goal

# %% tags=["parameters"]
seed = 0

# %% [markdown]
# ## Twice
#
# Some context. To **double** $x$ is to add it to itself.

# %%
import math

print(1 < 2)

# %% tags=["hide-input"]
plot()

# %% [markdown]
# A comment on the figure.
#
# ### Exercise 1: double
#
# Write it.
#
# <details><summary>Hint</summary>
#
# Multiply.
#
# </details>

# %% tags=["exercise"]
def double(x):
    # BEGIN SOLUTION
    return 2 * x
    # END SOLUTION

# %% [markdown]
# ## Quiz
#
# **1.** What is twice two?

# %% [markdown] tags=["answer"]
# Four.
"""


@pytest.fixture
def cells():
    cells = make_book_version(jupytext.reads(LESSON, "py:percent")).cells
    exhibit = {"png": "AAAA", "alt": "A line.", "table": "", "caption": "1 < 2.", "data": "none"}
    cells[3].outputs = [new_output("stream", name="stdout", text="<True>\n")]
    cells[4].outputs = [new_output("display_data", {}, metadata={"exhibit": exhibit})]
    return cells


def test_build_slides_follows_the_lesson_and_gives_every_slide_notes(cells):
    slides = build_slides(cells)
    assert [slide.title for slide in slides] == [
        "1. Doubling",
        *["Twice"] * 3,
        "Exercise 1: double",
        "Exercise 1: double (solution)",
        "Quiz",
        "Quiz: answer",
    ]
    assert all(any(slide.notes) for slide in slides)
    _, points, code, figure, *_ = slides
    assert "double" in points.body and "Some context" not in points.body
    assert "&lt;True&gt;" in code.body and "import" not in code.body
    assert 'base64,AAAA" alt="A line."' in figure.body and "1 &lt; 2." in figure.body
    assert figure.notes[-1] == "A comment on the figure."


def test_build_slides_keeps_hint_solution_and_answer_off_the_question(cells):
    *_, exercise, solution, question, answer = build_slides(cells)
    assert "NotImplementedError" in exercise.body
    assert "return" not in exercise.body and "return" in solution.body
    assert "Multiply." not in exercise.body and "Multiply." in exercise.notes[0]
    assert "Four." not in question.body and "Four." in answer.body


def test_render_slides_marks_up_equations_for_mathjax(cells):
    assert r"\(x\)" in render_slides(cells)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Plain. A **term** is\ndefined. Plain.", ["A **term** is defined."]),
        ("Wu et al. Define a **term**. Plain.", ["Wu et al. Define a **term**."]),
        ("It says “no”. A **term**.", ["A **term**."]),
        ("Plain. *Set it to 3. What changes?*", ["*Set it to 3. What changes?*"]),
        ("Plain. It equals\n\n$$x$$\n\nPlain.", ["It equals", "$$x$$"]),
        ("- one\n- two", ["- one\n- two"]),
        ("Only *emphasis* here.", []),
    ],
)
def test_extract_key_points(text, expected):
    assert extract_key_points(text) == expected
