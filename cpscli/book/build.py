"""`cpslib build`: execute the stale notebooks, render the book, and publish it atomically."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cpscli.book.cache import BuildCache
from cpscli.book.directory_swap import recover_directory, replace_directory
from cpscli.book.notebooks import (
    Notebook,
    Parameters,
    assign_overrides,
    list_notebooks,
    parse_overrides,
    select_notebooks,
)
from cpscli.book.render import Excerpt, render_book
from cpscli.book.schedule import execute_notebooks
from cpslib.serialization.atomic_write import write_text
from cpsstudy.options import BuildOptions, format_parameter_flags
from cpsstudy.paths import (
    PACKAGE_DIRECTORY,
    find_study_directory,
    get_record_list_path,
    get_results_directory,
)

_MARKER_FILE = ".cpslib-book"  # marks a directory that a build may replace


def build_book(
    only: Sequence[str], assignments: Sequence[str], out: Path | None, options: BuildOptions
) -> Path:
    """Build the book. On any failure, the previous book stays as it was.

    Args:
        only: Names of the notebooks to execute; if empty, all that are stale.
        assignments: Parameter overrides, each as NAME=VALUE.
        out: The output directory; by default _build/html, or _build/rerun/html with overrides.
        options: How the notebooks obtain their results.

    Returns:
        The path of the front page.
    """
    study = find_study_directory()
    notebooks = list_notebooks(study)
    overrides = parse_overrides(assignments)
    selected = assign_overrides(overrides, select_notebooks(notebooks, only))
    writes_records = options.record or options.keep_records
    if writes_records and study.is_relative_to(PACKAGE_DIRECTORY):
        raise ValueError("Records are kept in a study of your own. `cpslib init DIR` makes one.")
    build_directory = (study if Path.cwd().is_relative_to(study) else Path.cwd()) / "_build"
    work_directory = build_directory / "work"
    out = (out or build_directory / ("rerun/html" if overrides else "html")).resolve()
    _validate_output_directory(out, work_directory, study)
    options = replace(options, study=study)

    cache = BuildCache.for_output(work_directory, out)
    with cache.acquire_lock(out):
        recover_directory(out)
        is_forced = only or options.recompute or writes_records
        tasks = selected if is_forced else cache.select_stale(selected)
        execute_notebooks(tasks, cache, options)
        # A full report is never replaced by an excerpt of itself: its other chapters stay.
        is_excerpt = bool(only) and (bool(overrides) or not _is_full_report(out))
        if only and not is_excerpt:
            missing: dict[Notebook, Parameters] = {
                notebook: {} for notebook in notebooks if not cache.load_manifest(notebook)
            }
            execute_notebooks(missing, cache, replace(options, recompute=None, record=False))
        if options.record and not overrides:
            _write_record_lists(cache, list(tasks))

        print("Rendering the pages", flush=True)
        excerpt = Excerpt(list(selected), _format_command(only, overrides)) if is_excerpt else None
        html_directory = render_book(study, cache, excerpt)
        write_marker_files(html_directory, is_full_report=not is_excerpt and not overrides)
        replace_directory(html_directory, out)
    return out / "index.html"


def write_marker_files(html_directory: Path, is_full_report: bool) -> None:
    write_text(html_directory / _MARKER_FILE, "report" if is_full_report else "other")
    write_text(html_directory / ".nojekyll", "")  # or GitHub Pages drops _static from a branch


def _is_full_report(html_directory: Path) -> bool:
    marker = html_directory / _MARKER_FILE
    return marker.is_file() and marker.read_bytes() == b"report"


def _validate_output_directory(out: Path, work_directory: Path, study: Path) -> None:
    """Refuse an `out` whose replacement would delete anything but an earlier book."""
    if out.exists() and not (out / _MARKER_FILE).exists() and (out.is_file() or any(out.iterdir())):
        raise ValueError(f"{out} holds something other than a built book. Choose another --out.")
    is_inside_inputs = any(map(out.is_relative_to, (work_directory, study / "book")))
    if is_inside_inputs or work_directory.is_relative_to(out):
        raise ValueError(f"{out} overlaps the build's own files. Choose another --out.")


def _format_command(only: Sequence[str], overrides: Mapping[str, object]) -> str:
    only_flags = shlex.join(word for name in only for word in ("--only", name))
    return f"cpslib build {only_flags} {format_parameter_flags(overrides)}"


def _write_record_lists(cache: BuildCache, notebooks: Sequence[Notebook]) -> None:
    """List the records that each notebook shows, for `cpslib verify --only`."""
    results_directory = get_results_directory()
    for notebook in notebooks:
        dependencies = map(Path, cache.list_dependencies(notebook))
        records = sorted(path for path in dependencies if results_directory in path.parents)
        lines = [f"{path.relative_to(results_directory).as_posix()}\n" for path in records]
        write_text(get_record_list_path(notebook.name), "".join(lines))
