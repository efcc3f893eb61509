"""Two jobs beside one, on ten copies of the mail corpus."""

from pathlib import Path

from benchmarks.corpora import class_mboxes, unpacked
from benchmarks.measuring import NBCLI, compare, print_table

MESSAGES = 60_460


def run(data: Path, scratch: Path) -> None:
    mboxes = class_mboxes(unpacked(data, "spamassassin", scratch), scratch / "mail", copies=10)
    rows = []
    for action in ("train", "predict"):
        command = [NBCLI, action, mboxes, "-m", scratch / "mail.nb", "-j"]
        one, two = compare([*command, 1], [*command, 2], runs=3)
        rows.append(
            [action, one.wall, two.wall, two.wall / one.wall, f"{MESSAGES / one.wall:,.0f}"]
        )
    columns = ["job", "-j 1, wall s", "-j 2, wall s", "ratio", "mails a second, one job"]
    print_table(f"Cores: {MESSAGES:,} mails in two mboxes", columns, rows)
