"""A signal stops a command even if it arrives in a finaliser, where Python drops exceptions."""

import signal
import subprocess
import sys

import pytest

from tests.delivery.sorting.people import MaildirUser, furnish

# Runs a command. At its first progress, several finalisers in a row run, and the first has a fault.
FINALISING = """
import signal
from nbcli.__main__ import main
from nbcli.cli.stderr import Log
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
class Faulty:
    def __del__(self):
        {fault}
class Sound:
    def __del__(self):
        pass
def advance(*_):
    if garbage:
        garbage.clear()
garbage = [Sound(), Sound(), Faulty()]
Log.advance = advance
main()
"""
PREDICT = ["predict", "--input-format", "lines", "--format", "jsonl"]


def start(fault, arguments):
    command = [sys.executable, "-c", FINALISING.format(fault=fault), *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, bufsize=0, **pipes)


@pytest.mark.parametrize(
    ("arguments", "number", "code"),
    [
        (PREDICT, signal.SIGTERM, 143),
        (PREDICT, signal.SIGINT, 130),
        (["sort", "Maildir", "--watch"], signal.SIGTERM, 0),
        (["sort", "Maildir", "--watch"], signal.SIGINT, 130),
    ],
)
def test_a_signal_in_a_finaliser_stops_a_command_that_would_wait_for_ever(
    mail_model, arguments, number, code
):
    furnish(MaildirUser())
    with start(f"signal.raise_signal({number})", arguments) as process:
        try:
            process.stdin.write(b"win a prize\n")
            assert (process.wait(30), process.stderr.read().strip()) == (code, b"")
        finally:
            process.kill()


def test_any_other_fault_in_a_finaliser_is_shown_and_stops_nothing(mail_model):
    with start("1 / 0", PREDICT) as process:
        rows, errors = process.communicate(b"win a prize\nsee you at lunch\n")
    assert (process.returncode, rows.count(b"\n")) == (0, 2)
    assert b"ZeroDivisionError" in errors
