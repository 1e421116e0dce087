import contextlib
import hashlib
import http.server
import io
import pathlib
import subprocess
import sys
import threading
import time
import types
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from cpslib.datasets import download
from cpslib.datasets.download import DataError, DataSource, compute_sha256
from cpsstudy.data.sources import MultiFileSource

CONTENT = b"1,2\n"
LARGE_CONTENT = bytes(range(256)) * 4096  # half of it exceeds the file's write buffer
TIMEOUT_SECONDS = 60


def hash_bytes(content):
    return hashlib.sha256(content).hexdigest()


SHA256 = hash_bytes(CONTENT)


@pytest.fixture
def server(monkeypatch):
    """Serve `files` by name. Each request first consumes one of that name's `failures`, if any.

    A failure is an HTTP status or "truncate". Responses pause halfway while `resume` is cleared.
    """
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
    state = types.SimpleNamespace(files={"a.csv": CONTENT}, failures={}, requests=[])
    state.resume = threading.Event()
    state.resume.set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            state.requests.append(name)
            failure = state.failures[name].pop(0) if state.failures.get(name) else None
            status = failure if isinstance(failure, int) else 200 if name in state.files else 404
            content = state.files[name] if status == 200 else b""
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            if status == 429:
                self.send_header("Retry-After", "7")
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(content[: len(content) // 2])
                state.resume.wait(TIMEOUT_SECONDS)
                if failure != "truncate":
                    self.wfile.write(content[len(content) // 2 :])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}/"
        yield state
        state.resume.set()
        httpd.shutdown()


def list_cached_files(tmp_path):
    files = filter(pathlib.Path.is_file, (tmp_path / "cache/data").rglob("*"))
    return {file.name: size for file in files if (size := file.stat().st_size)}


def test_fetch_file_downloads_once(server):
    source = DataSource("set/a.csv", server.url + "a.csv", SHA256)
    assert [source.fetch_file().read_bytes() for _ in range(2)] == [CONTENT, CONTENT]
    assert server.requests == ["a.csv"]


def test_fetch_file_names_missing_file_url_and_remedy(server):
    source = DataSource("set/a.csv", server.url + "gone.csv", missing_hint="Simulate.")
    with pytest.raises(DataError, match="set/a.csv.*gone.csv .*HTTP 404.*CPSLIB_DATA.*Simulate"):
        source.fetch_file()
    assert server.requests == ["gone.csv"]


def test_fetch_file_honours_retry_after(server, monkeypatch):
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    server.failures["a.csv"] = [429, 503, "truncate"]
    assert DataSource("a.csv", server.url + "a.csv", SHA256).fetch_file().read_bytes() == CONTENT
    assert delays == [7]
    assert len(server.requests) == 4


@pytest.mark.parametrize(("failure", "message"), [(503, "HTTP 503"), ("truncate", "failed")])
def test_fetch_file_stops_after_max_retries(server, tmp_path, failure, message):
    server.failures["a.csv"] = [failure] * 100
    with pytest.raises(DataError, match=message):
        DataSource("a.csv", server.url + "a.csv").fetch_file()
    assert len(server.requests) == 1 + download.MAX_RETRIES
    assert list_cached_files(tmp_path) == {}


@pytest.mark.parametrize(("name", "sha256"), [("a.csv", SHA256), ("unpinned.zip", None)])
def test_fetch_file_does_not_cache_wrong_content(server, tmp_path, name, sha256):
    server.files[name] = b"<html>Please log in"
    with pytest.raises(DataError, match="gave a damaged or different file"):
        DataSource(name, server.url + name, sha256).fetch_file()
    assert list_cached_files(tmp_path) == {}


def test_fetch_file_accepts_intact_unpinned_zip(server):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CONTENT)
    server.files["a.zip"] = content.getvalue()
    assert DataSource("a.zip", server.url + "a.zip").fetch_file().read_bytes() == content.getvalue()


def test_fetch_file_rejects_damaged_cache(server):
    source = DataSource("a.csv", server.url + "a.csv", SHA256)
    source.fetch_file().write_bytes(b"1,")
    with pytest.raises(DataError, match="a.csv is truncated or the wrong file.*Delete it"):
        source.fetch_file()


def test_fetch_file_prefers_and_verifies_data_directory(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
    (tmp_path / "a.csv").write_bytes(b"1,")
    with pytest.raises(DataError, match="a.csv is truncated or the wrong file"):
        DataSource("a.csv", server.url + "a.csv", SHA256).fetch_file()


def test_fetch_file_restarts_killed_download(server, tmp_path):
    server.files["large"] = LARGE_CONTENT
    server.resume.clear()
    source = DataSource("large", server.url + "large")
    code = f"from cpslib.datasets.download import DataSource; {source!r}.fetch_file()"
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while not list_cached_files(tmp_path) and time.monotonic() < deadline:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert list(list_cached_files(tmp_path)) == [".part"]
    server.resume.set()
    assert source.fetch_file().read_bytes() == LARGE_CONTENT
    assert list_cached_files(tmp_path) == {"large": len(LARGE_CONTENT)}


def test_fetch_file_shares_concurrent_download(server):
    server.resume.clear()
    source = DataSource("a.csv", server.url + "a.csv")
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(source.fetch_file) for _ in range(2)]
        threading.Timer(0.3, server.resume.set).start()
    assert [future.result().read_bytes() for future in futures] == [CONTENT, CONTENT]
    assert server.requests == ["a.csv"]


def test_multi_file_source_keeps_verified_parts_only(server, tmp_path):
    second = b"3,4\n"
    source = MultiFileSource(
        "set.zip",
        server.url,
        hash_bytes(CONTENT + second),
        members="*",
        parts=("a.csv", "sub/b.csv"),
        part_checksums=(SHA256, hash_bytes(second)),
    )
    with pytest.raises(DataError, match="set.zip is missing.*sub/b.csv answered HTTP 404"):
        source.fetch_file()
    server.files["sub/b.csv"] = b"3,5\n"
    with pytest.raises(DataError, match="sub/b.csv gave a damaged or different file"):
        source.fetch_file()
    assert list(list_cached_files(tmp_path)) == [SHA256]
    server.files["sub/b.csv"] = second
    with zipfile.ZipFile(source.fetch_file()) as archive:
        assert archive.read("sub/b.csv") == second
    assert server.requests.count("a.csv") == 1
    assert list(list_cached_files(tmp_path)) == ["set.zip"]


def test_compute_sha256_rereads_file_with_unchanged_timestamps(tmp_path, monkeypatch):
    (file := tmp_path / "a.csv").write_bytes(b"3,4\n")
    status = file.stat()
    with monkeypatch.context() as patch:
        patch.setattr(pathlib.Path, "stat", lambda *_, **__: status)
        patch.setattr(time, "time", lambda: status.st_ctime)
        first = compute_sha256(file)
        file.write_bytes(CONTENT)
        second = compute_sha256(file)
    assert first != second == SHA256


def test_verify_checksum_covers_zip_members_only(tmp_path):
    source = DataSource("a.zip", None, SHA256, "*.txt")
    with zipfile.ZipFile(file := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", CONTENT)
        archive.writestr("readme.md", "repacked")
    assert source.verify_checksum(file) == SHA256
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(DataError, match="truncated or not a zip"):
        source.verify_checksum(file)


def test_verify_checksum_ignores_line_endings_on_request(tmp_path):
    with zipfile.ZipFile(file := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "1,2\r\n")
    lenient = DataSource("a.zip", None, SHA256, "*", ignore_line_endings=True)
    assert lenient.verify_checksum(file) == SHA256
    with pytest.raises(DataError, match="the wrong file"):
        DataSource("a.zip", None, SHA256, "*").verify_checksum(file)
