"""Find, download and verify data files."""

import hashlib
import os
import time
import zipfile
import zlib
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_dir

# A second write within this time may leave a file's timestamps unchanged.
TIMESTAMP_RESOLUTION_SECONDS = 2
TIMEOUT_SECONDS = 30
MAX_RETRIES = 5
BACKOFF_SECONDS = 1.0  # doubled at each retry
MAX_RETRY_AFTER_SECONDS = 300
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError)


class DataError(ValueError):
    """A data file is missing, truncated or not the expected one."""


def get_cache_directory() -> Path:
    """Return the directory for downloads and uncommitted results: CPSLIB_CACHE, if it is set."""
    return Path(os.environ.get("CPSLIB_CACHE") or user_cache_dir("cpslib")).absolute()


@dataclass(frozen=True)
class DataSource:
    """One data file.

    Attributes:
        path: The file's path relative to CPSLIB_DATA.
        url: Its download address, or None if there is none.
        sha256: Its pinned checksum, or None if there is none.
        members: For a zip, a glob of the members that the checksum covers, in order of name.
            Repacking then does not change the checksum.
        missing_hint: A sentence to append to the error for a missing file.
        ignore_line_endings: Whether to remove carriage returns from `members` before hashing.
    """

    path: str
    url: str | None
    sha256: str | None = None
    members: str | None = None
    missing_hint: str = ""
    ignore_line_endings: bool = False

    def find_local_file(self) -> Path | None:
        """Return the file's path under CPSLIB_DATA or in the cache, or None if it is in neither."""
        directories = filter(None, [os.environ.get("CPSLIB_DATA"), get_cache_directory() / "data"])
        paths = (Path(directory, self.path) for directory in directories)
        return next(filter(Path.is_file, paths), None)

    def fetch_file(self) -> Path:
        """Return the path of a verified local copy, downloading it if necessary."""
        file = self.find_local_file() or self._download_to_cache()
        if self.sha256:
            self.verify_checksum(file)
        return file

    def verify_checksum(self, file: Path) -> str:
        """Return the checksum of `file`. Raise DataError if it differs from `sha256`."""
        remedy = f"Delete it, or replace it with a complete copy of {self.url or self.path}."
        try:
            checksum = compute_sha256(file, self.members, self.ignore_line_endings)
        except _ZIP_ERRORS as error:
            raise DataError(f"{file} is truncated or not a zip ({error}). {remedy}") from None
        if self.sha256 and checksum != self.sha256:
            raise DataError(
                f"{file} is truncated or the wrong file: its sha256 is {checksum[:12]}..., "
                f"not {self.sha256[:12]}.... {remedy}"
            )
        return checksum

    def download_to(self, target: Path) -> None:
        """Create `target` from a complete and verified download, or raise DataError."""
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(".part")  # a fixed name overwrites what a killed process left
        try:
            self._write_content(partial)
            try:
                self.verify_checksum(partial)
                if not self.sha256 and target.suffix == ".zip":
                    compute_sha256(partial, "*")  # reading each member checks its CRC
            except (DataError, *_ZIP_ERRORS):
                raise DataError(f"{self.url} gave a damaged or different file") from None
            with partial.open("ab") as stream:
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def _write_content(self, file: Path) -> None:
        assert self.url
        download_file(self.url, file)

    def _download_to_cache(self) -> Path:
        target = get_cache_directory() / "data" / self.path
        try:
            if not self.url:
                raise DataError("it cannot be downloaded")
            with FileLock(target.with_name(".lock")):
                if not target.is_file():
                    self.download_to(target)
        except DataError as error:
            raise DataError(
                f"The data file {self.path} is missing, and {error}. Put it under the directory "
                f"that CPSLIB_DATA names. {self.missing_hint}".strip()
            ) from None
        return target


def download_file(url: str, file: Path) -> None:
    """Write the content at `url` to `file`, or raise DataError.

    A rate limit, a server error or an interrupted transfer is retried up to MAX_RETRIES times,
    after the delay in the Retry-After header or else with exponential backoff. An unreachable
    host is retried only once, so that working offline fails quickly.
    """
    import requests  # slow to import, and most runs download nothing
    from requests.adapters import HTTPAdapter, Retry
    from tqdm import tqdm

    retry = Retry(
        total=MAX_RETRIES,
        connect=1,
        other=0,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        backoff_factor=BACKOFF_SECONDS,
        retry_after_max=MAX_RETRY_AFTER_SECONDS,
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        for retries_left in reversed(range(MAX_RETRIES + 1)):  # Retry does not cover the body
            response = None
            try:
                response = session.get(url, stream=True, timeout=TIMEOUT_SECONDS)
                if not response.ok:
                    raise DataError(f"{url} answered HTTP {response.status_code} {response.reason}")
                size = int(response.headers.get("Content-Length", 0))
                with (
                    file.open("wb") as stream,
                    tqdm.wrapattr(stream, "write", size, delay=2) as output,
                ):
                    for chunk in response.iter_content(2**16):
                        output.write(chunk)
                return
            except requests.RequestException as error:
                if response is None or not retries_left:
                    raise DataError(f"downloading {url} failed ({type(error).__name__})") from None


def read_checksums(file: Path) -> dict[str, str]:
    """Return the checksums in `file`, which has the format of sha256sum, by file name."""
    lines = file.read_text(encoding="utf-8").splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def compute_sha256(
    file: Path, members: str | None = None, ignore_line_endings: bool = False
) -> str:
    """Hash a file. The result is cached while the file's size and timestamps are unchanged.

    Args:
        file: The file.
        members: For a zip, a glob of the members to hash, in order of name.
        ignore_line_endings: Whether to remove carriage returns from the members.

    Returns:
        The SHA-256 digest, in hexadecimal.
    """
    status = file.stat()
    version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    is_stable = time.time() - max(status.st_ctime, status.st_mtime) > TIMESTAMP_RESOLUTION_SECONDS
    hash_file = _compute_sha256 if is_stable else _compute_sha256.__wrapped__
    return hash_file(file, members, ignore_line_endings, version)


@cache
def _compute_sha256(
    file: Path, members: str | None, ignore_line_endings: bool, _version: tuple[int, ...]
) -> str:
    if members is None:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    digest = hashlib.sha256()
    with zipfile.ZipFile(file) as archive:
        for name in sorted(name for name in archive.namelist() if fnmatch(name, members)):
            content = archive.read(name)
            digest.update(content.replace(b"\r", b"") if ignore_line_endings else content)
    return digest.hexdigest()
