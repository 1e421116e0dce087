"""The lessons on Google Colab, which opens a notebook only from a repository on GitHub.

The publishing workflow names its repository in `CPSLIB_REPOSITORY`, and pushes the lessons'
notebooks to a branch there. A book that is built without that variable has no buttons.
"""

import os
import re
from html import escape

BRANCH = "colab"  # as in .github/workflows/pages.yml
# What the lessons import. They are installed with no versions, and cpslib without the libraries
# that build the book, because Colab breaks if its own IPython or pandas is replaced.
# Its Python is older than the book's, so ruff holds `cpslib` and the lessons to that version.
LIBRARIES = (
    "cycler filelock imbalanced-learn matplotlib numba numpy pandas platformdirs pyyaml river "
    "scikit-learn scipy threadpoolctl torch tqdm xgboost"
)
_INSTALL_TEMPLATE = """\
# On Colab, this installs what the lesson needs. Anywhere else it does nothing.
import sys

if "google.colab" in sys.modules:
    %pip install --quiet {libraries}
    %pip install --quiet --no-deps --ignore-requires-python git+https://github.com/{repository}"""


def get_repository() -> str:
    """Return the published book's repository as OWNER/NAME, or "" if it is not published."""
    name = os.environ.get("CPSLIB_REPOSITORY", "")
    if name and not re.fullmatch(r"[\w.-]+/[\w.-]+", name, re.ASCII):
        raise ValueError(f"CPSLIB_REPOSITORY must be OWNER/NAME, as on GitHub; got {name!r}.")
    return name


def render_install_code() -> str:
    """Return the source of a cell that installs cpslib when it runs on Colab."""
    return _INSTALL_TEMPLATE.format(libraries=LIBRARIES, repository=get_repository())


def render_button(notebook: str) -> str:
    """Return an HTML link that opens the notebook with this file name on Colab."""
    url = f"https://colab.research.google.com/github/{get_repository()}/blob/{BRANCH}/{notebook}"
    return f'<a class="colab" href="{escape(url)}">Open in Colab</a>'
