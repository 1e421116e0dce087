import pytest

from cpsstudy.plain_markdown import convert_to_plain_markdown, remove_page_links


@pytest.mark.parametrize(
    ("myst", "expected"),
    [
        ("{glue:text}`f1:.1%` of {glue:text}`../a.ipynb::f1:.2f`", "12.5% of 0.12"),
        ("{glue:text}`name`", r"&lt;b&gt;\*x\*"),
        ("{cite:t}`wu2018` {cite:p}`street2001`", "Wu et al. (2018) (Street and Kim, 2001)"),
        ("{doc}`/book/glossary`, {doc}`the terms <glossary>`", "“Glossary”, the terms"),
        ("{term}`F1`", "F1"),
        ("[a](b.md#c), [`d`](e.ipynb), [f](https://g.org)", "a, `d`, [f](https://g.org)"),
        ("`x[0](y)`", "`x[0](y)`"),
        ("Ages\n: How long.", "**Ages.** How long."),
        ("```{note}\nSee {term}`F1`.\n```", "> **Note**\n>\n> See F1."),
        (":::{dropdown} Hint\nAdd.\n:::", "<details><summary>Hint</summary>\n\nAdd.\n\n</details>"),
        ("```python\nf[0](x)  # {doc}`a`\n```", "```python\nf[0](x)  # {doc}`a`\n```"),
    ],
)
def test_convert_to_plain_markdown(myst, expected):
    assert (
        convert_to_plain_markdown(myst, lambda key: "<b>*x*" if key == "name" else 0.125)
        == expected
    )


def test_remove_page_links_keeps_other_markup():
    unchanged = " {glue:text}`x` [c](https://d.org)\n```python\nf[0](x)\n```"
    assert (
        remove_page_links("{doc}`/book/glossary` [a](b.ipynb)" + unchanged)
        == "“Glossary” a" + unchanged
    )
