"""Training and predicting on mail, beside bogofilter and scikit-learn."""

import sys
from pathlib import Path

from benchmarks import bogofilter
from benchmarks.corpora import class_mboxes, unpacked
from benchmarks.measuring import NBCLI, compare, peer, print_table

SIZES = [("1x", 1, False, 7), ("10x", 10, False, 3), ("10x, new words", 10, True, 1)]


def run(data: Path, scratch: Path) -> None:
    corpus = unpacked(data, "spamassassin", scratch)
    database, pickled = scratch / "bogofilter", scratch / "sklearn.joblib"
    rows = []
    for size, copies, new_words, runs in SIZES:
        mboxes = class_mboxes(corpus, scratch / size, copies, new_words)
        model = scratch / f"{size}.nb"
        for action, theirs in (("train", bogofilter.train), ("predict", bogofilter.predict)):
            commands = [[NBCLI, action, mboxes, "-m", model, "-j", 1], theirs(mboxes, database)]
            if copies == 1:
                commands.append(peer("sklearn_mail.py", action, mboxes, pickled))
            ours, bogo, *sklearn = compare(*commands, runs=runs)
            rows.append(
                [
                    f"{action} {size}",
                    ours.cpu,
                    ours.cpu / bogo.cpu,
                    ours.cpu / sklearn[0].cpu if sklearn else "",
                    " / ".join(f"{one.megabytes:.0f}" for one in (ours, bogo, *sklearn)),
                    f"{model.stat().st_size / 1e6:.0f}",
                ]
            )
    columns = ["CPU s", "over bogofilter", "over scikit-learn", "peak MB, each", "model MB"]
    print_table("Mail: 6,046 messages as mboxes, one job", ["job", *columns], rows)

    message = min((corpus / "test" / "ham").iterdir())
    ours, start_up = compare(
        [NBCLI, "predict", message, "-m", scratch / "1x.nb"],
        [sys.executable, "-c", "import numpy, typer"],
        runs=41,
    )
    row = ["predict one message", ours.wall, ours.cpu / start_up.cpu, ours.wall / start_up.wall]
    print_table("Over `import numpy, typer`", ["job", "wall s", "CPU", "wall"], [row])
