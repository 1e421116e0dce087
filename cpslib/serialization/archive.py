"""Saved models and states: a zip of JSON and NumPy arrays, which holds data and never code.

A pickle may call any function when it is opened. This format can only name cpslib's own models and
detectors, and give them numbers, strings and arrays as attributes.
"""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from cpslib.serialization.decoder import Decoder
from cpslib.serialization.encoder import Encoder
from cpslib.serialization.migrations import CURRENT_PATHS
from cpslib.serialization.validation import DamagedFileError
from cpslib.serialization.versions import NewerFormatError, check_format_version

FORMAT_VERSION = 3
# Limits on the unpacked sizes, which are checked before anything is unpacked.
MAX_ARCHIVE_BYTES = 1_000_000_000
MAX_JSON_BYTES = 100_000_000

_JSON_NAME = "contents.json"
_DESCRIPTIONS = {
    "Labeller": "a model from `cpslib diagnose --save`",
    "MonitorState": "a state of `cpslib drift`",
}


def serialize_archive(root: object) -> bytes:
    """Return the contents of a file that `load_archive` opens.

    Args:
        root: The model or state. Its attributes may hold plain values, arrays, objects of
            `cpslib.faults` and `cpslib.drift`, and objects of its class's `stored_parts`.

    Raises:
        ValueError: If `root` holds another kind of object, or exceeds the size limits.
    """
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        tree = Encoder(archive, type(root)).encode(root)
        document = {"format": FORMAT_VERSION, "kind": type(root).__name__, "tree": tree}
        with archive.open(_JSON_NAME, "w") as entry:
            entry.write(json.dumps(document).encode())
        _check_unpacked_size(archive)
    return content.getvalue()


def load_archive[T](root_class: type[T], file: Path) -> T:
    """Open a file that `serialize_archive` wrote, in this or an earlier release.

    Args:
        root_class: The class of the object that the file must hold.
        file: The path of the file.

    Returns:
        The object, after its sizes, shapes and indices have been validated.

    Raises:
        ValueError: If the file is missing, holds something else, or is damaged.
        NewerFormatError: If a later release wrote it.
    """
    if not file.is_file():
        raise ValueError(f"There is no file {str(file)!r}.")
    description = _DESCRIPTIONS.get(root_class.__name__, f"a saved {root_class.__name__}")
    message = f"{file} is not {description}, or it is damaged."
    with file.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                document = _read_document(archive)
                check_format_version(str(file), document["format"], FORMAT_VERSION)
                if _get_root_class_name(document) == root_class.__name__:
                    return Decoder(archive, root_class).decode(document["tree"])
        except NewerFormatError:
            raise
        except DamagedFileError as error:
            raise ValueError(f"{message} {error}") from error
        except Exception as error:  # malformed values can raise anything, in any library
            raise ValueError(message) from error
    raise ValueError(message)


def read_archive_kind(file: Path) -> str | None:
    """Return the name of the class that `file` holds, or None if it is not such an archive."""
    try:
        with zipfile.ZipFile(file) as archive:
            return _get_root_class_name(_read_document(archive))
    except (
        zipfile.BadZipFile,
        zlib.error,
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ):
        return None


def _read_document(archive: zipfile.ZipFile) -> dict[str, Any]:
    _check_unpacked_size(archive)
    entry = archive.getinfo(_JSON_NAME)
    with archive.open(entry) as stream:
        return json.loads(stream.read(entry.file_size))


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """The declared sizes can be trusted, because no entry is read past its own."""
    # Only deflate is decompressed in bounded steps.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(entry.compress_type not in methods for entry in archive.filelist):
        raise DamagedFileError("It is compressed by another method than deflate.")
    total_size = sum(entry.file_size for entry in archive.filelist)
    json_size = archive.getinfo(_JSON_NAME).file_size
    if total_size > MAX_ARCHIVE_BYTES or json_size > MAX_JSON_BYTES:
        raise DamagedFileError(
            f"A saved file may unpack to {MAX_ARCHIVE_BYTES:,} bytes, {MAX_JSON_BYTES:,} of them "
            f"JSON; this one has {total_size:,} and {json_size:,}."
        )


def _get_root_class_name(document: dict[str, Any]) -> str:
    tag, path, _ = document["tree"]
    if tag != "object":
        raise ValueError(f"The root must be an object; got the tag {tag!r}.")
    return CURRENT_PATHS.get(path, path).rpartition(".")[2]
