"""The Sphinx extension that makes `jupyter-book build` build the book. _config.yml lists it.

It executes the stale notebooks as `cpslib build` does. Sphinx then reads each page's preprocessed
text in place of its file: for a py:percent notebook, the executed notebook as JSON.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy from sphinx.application import Sphinx
lazy from sphinx.config import Config

# Lazy, because cpsstudy finds its study when it is imported, and `setup` must name that first.
lazy from cpscli.book.build import write_marker_files
lazy from cpscli.book.cache import BuildCache
lazy from cpscli.book.notebooks import list_notebooks, read_site_map
lazy from cpscli.book.render import CACHE_VARIABLE, EXCERPT_VARIABLE
lazy from cpscli.book.schedule import execute_notebooks
lazy from cpscli.report.preprocess import preprocess_sources
lazy from cpscli.report.search import get_passage_path, render_passage_script
lazy from cpslib.serialization.atomic_write import write_bytes, write_text
lazy from cpsstudy.options import BuildOptions
lazy from cpsstudy.plain_markdown import read_title

_BUILDERS = ("html", "linkcheck")  # exhibits are HTML, and link to files by relative path
_HASHES_FILE = ".cpslib-hashes.json"  # each generated file of the HTML directory, and its inputs
_EXCERPT_INDEX = """# cpslib: chosen chapters

These pages were made by

    {command}

`cpslib build` without `--only` makes the whole report.

```{{tableofcontents}}
```
"""


def setup(app: Sphinx) -> dict[str, Any]:
    os.environ["CPSLIB_STUDY"] = str(app.srcdir)
    book = _BookSources(app)
    app.connect("config-inited", book.configure_sphinx, priority=400)  # before MyST-NB reads it
    app.connect("builder-inited", book.prepare_pages)
    app.connect("env-get-outdated", book.find_outdated_pages)
    app.connect("source-read", book.replace_source)
    app.connect("html-page-context", book.write_search_passages)
    app.connect("build-finished", book.finish_build)
    return {"parallel_read_safe": True}


class _BookSources:
    """The handlers of one build's Sphinx events, in the order in which they are called."""

    def __init__(self, app: Sphinx) -> None:
        self.study = Path(app.srcdir)
        self.output_directory = Path(app.outdir)
        self.excerpt_command = os.environ.get(EXCERPT_VARIABLE, "")
        self.source_paths: dict[str, Path] = {}  # by page
        self.texts: dict[str, str] = {}  # by page
        self.hashes: dict[str, str] = {}  # by path in the output directory
        self.cleanup = ExitStack()

    def configure_sphinx(self, app: Sphinx, config: Config) -> None:
        """Make exactly the pages of the table of contents Sphinx's sources."""
        self.toc_path = self.study / config.external_toc_path
        with _exit_on_error():
            for page in read_site_map(self.toc_path):
                paths = [self.study / f"{page}{suffix}" for suffix in (".py", ".md", ".ipynb")]
                self.source_paths[page] = next(filter(Path.is_file, paths), paths[1])
        config.include_patterns = [
            f"{page}{path.suffix}" for page, path in self.source_paths.items()
        ]
        config.exclude_patterns = [*config.exclude_patterns, ".*", "**/site-packages"]
        config.nb_custom_formats = {".py": ["nbformat.reads", {"as_version": 4}]}
        if self.excerpt_command:  # it has no glossary for a term to link to
            config.suppress_warnings = [*config.suppress_warnings, "myst.xref_missing", "ref"]

    def prepare_pages(self, app: Sphinx) -> None:
        """Preprocess every page, and write the files that the pages link to."""
        with _exit_on_error():
            if app.builder.name not in _BUILDERS:
                raise ValueError(
                    f"The {app.builder.name} builder is not supported. For a PDF, run "
                    "`cpslib build --pdf`."
                )
            files = self._read_pages(self._update_cache())
            generated = preprocess_sources(self.study, files, bool(self.excerpt_command))
            # Every page's sidebar shows the table of contents, with each page's title.
            titles = [read_title(path) for path in self.source_paths.values() if path.is_file()]
            navigation = self.toc_path.read_bytes() + json.dumps(titles).encode()
            for name, content in generated.items():
                if name in files:
                    page = name.rpartition(".")[0]
                    self.texts[page] = content.decode()
                    self.hashes[f"{page}.html"] = hashlib.sha256(navigation + content).hexdigest()
                    self.hashes[get_passage_path(page)] = ""
                else:
                    write_bytes(self.output_directory / name, content)
                    self.hashes[name] = ""

    def find_outdated_pages(self, app: Sphinx, env: Any, *_: set[str]) -> list[str]:
        """Return the pages whose text differs from Sphinx's cached one, or from the HTML's."""
        cached_hashes = getattr(env, "cpslib_hashes", {})
        output_hashes = self._read_output_hashes()
        env.cpslib_hashes = self.hashes
        outdated = []
        for page, text in self.texts.items():
            name = f"{page}.html"
            is_unchanged = self.hashes[name] == cached_hashes.get(name) == output_hashes.get(name)
            # Sphinx does not track the values that a page glues from another.
            if not is_unchanged or ".py::" in text:
                outdated.append(page)
        return outdated

    def replace_source(self, app: Sphinx, page: str, source: list[str]) -> None:
        source[0] = self.texts.get(page, source[0])

    def write_search_passages(
        self, app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
    ) -> None:
        if page in self.texts:
            script = render_passage_script(page, context["body"])
            write_text(self.output_directory / get_passage_path(page), script)

    def finish_build(self, app: Sphinx, exception: Exception | None) -> None:
        """Delete the files that only an earlier build generated, and release the lock."""
        with self.cleanup:
            if not exception:
                for name in self._read_output_hashes().keys() - self.hashes.keys():
                    (self.output_directory / name).unlink(missing_ok=True)
                write_text(self.output_directory / _HASHES_FILE, json.dumps(self.hashes))

    def _update_cache(self) -> BuildCache:
        if cache_directory := os.environ.get(CACHE_VARIABLE):
            return BuildCache(Path(cache_directory))
        output_directory = self.output_directory.resolve()
        cache = BuildCache.for_output(output_directory.parent / "work", output_directory)
        self.cleanup.enter_context(cache.acquire_lock(output_directory))
        notebooks = list_notebooks(self.study, self.toc_path)
        tasks = cache.select_stale({notebook: {} for notebook in notebooks})
        execute_notebooks(tasks, cache, BuildOptions.current())
        write_marker_files(output_directory, is_full_report=True)
        return cache

    def _read_pages(self, cache: BuildCache) -> dict[str, bytes]:
        """Return the prose pages as PAGE.md, and the executed notebooks as PAGE.ipynb."""
        files = {
            f"{page}.md": path.read_bytes()
            for page, path in self.source_paths.items()
            if path.suffix == ".md" and path.is_file()
        }
        for notebook in list_notebooks(self.study, self.toc_path):
            files[f"{notebook.page}.ipynb"] = cache.get_executed_path(notebook).read_bytes()
        if self.excerpt_command:
            files["book/index.md"] = _EXCERPT_INDEX.format(command=self.excerpt_command).encode()
        return files

    def _read_output_hashes(self) -> dict[str, str]:
        path = self.output_directory / _HASHES_FILE
        return json.loads(path.read_bytes()) if path.is_file() else {}


@contextmanager
def _exit_on_error() -> Iterator[None]:
    """Exit with a message. jupyter-book prints a traceback for any other exception."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
