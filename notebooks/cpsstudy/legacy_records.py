"""Records from before fingerprints followed code into cpslib.

Their fingerprints cannot be compared with current ones. Such a record is taken to stand for the
code as it is when the record is first used, and any later edit invalidates it as usual.
"""

import hashlib
from dataclasses import replace

from cpslib.datasets.download import get_cache_directory
from cpslib.serialization.atomic_write import write_text
from cpsstudy.fingerprint import PREFIX
from cpsstudy.records import Record

# The first algorithm's fingerprints of the released experiments. A cache also holds results of
# edits that were tried and undone, and those have other fingerprints.
RELEASED_FINGERPRINTS = frozenset(
    """
    058b2c6acc000dcc 08f1ef929f702ca3 0e1aa8b89e74ee3e 23c27941eebbb2fc 26df326b82e91256
    27813a20c0b26fd9 2fcd92040eb0f6a2 30c25e71a66d14f8 36e43a729b675870 40b4feca3b76358d
    413b0aaab7dbcff2 49de5c5c73699f02 4d5a13d4fb5cd613 564f9331fc076e79 59acdfe287388692
    6458286c7cf8719b 64a99d0308d6b2da 6769b6b7e4bfeadc 68ec7d05d31de8e9 6c55d4dde704dae8
    71158e452cf4fccb 7514418548a01023 756542f2b73cc867 7573d93e995b8489 7a1f21a7939d8f89
    a3f51662919e9abc aa903d121a0deac1 b9233b4b44305c0b bb3594ed18b05ee3 c093f55f0a3793f2
    c12dab1afe3fe745 c226c2da6246a7f8 c4d45f90e37cbe4b c89d89fa7abcabcd cc8d398094e7b5aa
    d38d63ad36126c3d e71a792bc82078ea f8adf57e1d51e3de
    """.split()  # noqa: SIM905
)


def upgrade_fingerprint(record: Record, current_fingerprint: str) -> Record:
    """Return `record` with a comparable fingerprint. Its own file is not changed."""
    if record.code.startswith(PREFIX):
        return record
    key = hashlib.sha256(repr((record.kind, record.config, record.finished)).encode()).hexdigest()
    file = get_cache_directory() / "fingerprints" / f"{key[:16]}.txt"
    if not file.is_file():
        write_text(file, current_fingerprint)
    return replace(record, code=file.read_text("utf-8"))
