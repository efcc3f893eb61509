"""bogofilter's commands, with its default settings and database."""

import shlex
import shutil
from pathlib import Path

from benchmarks.measuring import Command


def _shell(database: Path, *runs: str) -> Command:
    if not shutil.which("bogofilter"):
        raise SystemExit("This benchmark needs bogofilter: apt-get install bogofilter")
    return ["sh", "-c", " && ".join(runs).replace("BOGO", f"bogofilter -C -d {_word(database)} -M")]


def _word(path: Path) -> str:
    return shlex.quote(str(path))


def train(mboxes: Path, database: Path) -> Command:
    """From ham.mbox and spam.mbox, into a new database."""
    ham, spam = _word(mboxes / "ham.mbox"), _word(mboxes / "spam.mbox")
    fresh = f"rm -rf {_word(database)} && mkdir {_word(database)}"
    return _shell(database, fresh, f"BOGO -n -I {ham}", f"BOGO -s -I {spam}")


def predict(mboxes: Path, database: Path) -> Command:
    """Prints a score a line, ham first. Exit codes below 3 are verdicts."""
    paths = (_word(mboxes / f"{label}.mbox") for label in ("ham", "spam"))
    return _shell(database, *(f"{{ BOGO -TT -I {path}; [ $? -lt 3 ]; }}" for path in paths))
