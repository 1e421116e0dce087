"""The benchmarks' sources: a commit on GitHub, and the files that sources.sha256 pins.

book/data.md says who made and labelled each data set, and under which terms.
"""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from cpslib.datasets.download import DataSource, read_checksums

_PART_SHA256 = read_checksums(Path(__file__).with_suffix(".sha256"))
_HYDRAULIC_SLOW = ("CE", "CP", "SE", "TS1", "TS2", "TS3", "TS4", "VS1")
_HYDRAULIC_FAST = ("EPS1", "FS1", "FS2", "PS1", "PS2", "PS3", "PS4", "PS5", "PS6")
HYDRAULIC_SENSORS = {name: f"data/{name}.txt" for name in _HYDRAULIC_SLOW} | {
    name: f"data_compressed_1hz/{name}_normalized.csv" for name in _HYDRAULIC_FAST
}
TEP_CLASSES = range(22)


@dataclass(frozen=True)
class MultiFileSource(DataSource):
    """A zip that is assembled from separate downloads. Verified ones survive a failed attempt.

    Attributes:
        parts: The members' paths, relative to `url`.
        part_checksums: The SHA-256 of each of `parts`.
    """

    parts: tuple[str, ...] = ()
    part_checksums: tuple[str, ...] = ()

    def _write_content(self, file: Path) -> None:
        directory = file.with_name(".parts")
        pins = dict(zip(self.parts, self.part_checksums, strict=True))
        for name, checksum in tqdm(pins.items(), unit="file", leave=False):
            if not (directory / checksum).is_file():
                DataSource(name, f"{self.url}{name}", checksum).download_to(directory / checksum)
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, checksum in pins.items():
                archive.write(directory / checksum, name)
        shutil.rmtree(directory)


def _make_github_source(name: str, commit: str, sha256: str) -> MultiFileSource:
    """`sha256` covers the concatenated files, so that it also verifies a user's own zip."""
    paths = sorted(path for path in _PART_SHA256 if path.startswith(f"{name}/"))
    return MultiFileSource(
        f"{name}/{name}.zip",
        f"https://raw.githubusercontent.com/{commit}/",
        sha256,
        members="*",
        parts=tuple(path.removeprefix(f"{name}/") for path in paths),
        part_checksums=tuple(_PART_SHA256[path] for path in paths),
    )


SKAB = _make_github_source(
    "skab",
    "waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2",
    "64ecf31bd3353ba7faedcc39b5ac4dbf2ccc8be76691bef082be067a3fd4da21",
)
HYDRAULIC = _make_github_source(
    "hydraulic",
    "Machine-Learning-FGA/Hydraulic-systems/7d2af1342f5d10a604979ebb46f9f8b8aeb6f729",
    "e1411266ba6f1d3ab045263babde8fba6633e32c89208b12421e2f843606fc24",
)
TEP = _make_github_source(
    "tep",
    "camaramm/tennessee-eastman-profBraatz/0643318858ce7c87292bd59820b459e12a13d009",
    "f1df2998f0417cf934a4fcc998a5bb86ab1baf6c66779eea20a6ada5bf91a72f",
)
TSSB = _make_github_source(
    "tssb",
    "ermshaua/time-series-segmentation-benchmark/e0c7a1f6cee6874e60cbacd3b8601f2de259606e",
    "520c109df35edc4541905115a5cf52ce9acb46f2eebbcc48b7ed98d11420dcad",
)
RTT = _make_github_source(
    "rtt",
    "WenqinSHAO/rtt/d090227f1e6deb158ac0d5c06966318d5e163d83",
    "7f89d754409be8dfea803503c0b9771a1db3a521a16d840c71617433a55a7c65",
)
HASC = _make_github_source(
    "hasc",
    "OctoberChang/klcpd_code/b3a32ee4ce5a950cefa2319535d2b2f521e7176f",
    "fbf18bd301e618da5070ec4315e4a227c0a40da09f2e65d264bd11979878161b",
)
