"""The promise about stored files: an older format is upgraded, and only a newer one is refused."""


class NewerFormatError(ValueError):
    """Something was stored by a later cpslib than this one. It is not damaged."""


def check_format_version(subject: str, stored_version: int, current_version: int) -> None:
    """Refuse a format that this release cannot read.

    Args:
        subject: What was stored, as the subject of the error message.
        stored_version: The format in which it was stored.
        current_version: The latest format that this release reads.

    Raises:
        NewerFormatError: If `stored_version` is greater than `current_version`.
    """
    if stored_version > current_version:
        raise NewerFormatError(
            f"{subject} has format {stored_version}: upgrade cpslib to open it. It was saved by a "
            f"newer release, and this one reads formats up to {current_version}."
        )
