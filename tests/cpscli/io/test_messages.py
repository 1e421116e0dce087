import logging

import pytest

from cpscli.io import messages


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give `decimal=','`.", "Give --decimal ','."),
        ("`day_first=True` or `day_first=False`", "--day-first or --month-first"),
        ("`ignore=['a', 'b']`, `columns`", "--ignore 'a' --ignore 'b', --columns"),
        ("`cpslib init` and `other=1`", "`cpslib init` and `other=1`"),
    ],
)
def test_replace_arguments_with_flags(message, expected):
    assert messages.replace_arguments_with_flags(message) == expected


def test_message_log_prints_each_message_once(capsys):
    with messages.MessageLog() as log:
        for text in ("first", "first", "second"):
            logging.getLogger("cpslib.example").info(text)
            log.print_pending()
    logging.getLogger("cpslib.example").info("after")
    assert capsys.readouterr().err == "first\nsecond\n"
    assert log.messages == ["first", "second"]


def test_track_progress_writes_lines_to_a_log(monkeypatch, capsys):
    monkeypatch.setattr(messages, "PROGRESS_INTERVAL_SECONDS", -1)
    assert list(messages.track_progress("ab", 2, "fit")) == ["a", "b"]
    assert capsys.readouterr().err == "At fit 1 of 2.\nAt fit 2 of 2.\n"
