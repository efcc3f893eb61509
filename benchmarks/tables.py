"""Training and predicting on the adult table, beside pandas and scikit-learn."""

from pathlib import Path

from benchmarks.measuring import NBCLI, compare, peer, print_table


def run(data: Path, scratch: Path) -> None:
    model, pickled = scratch / "adult.nb", scratch / "adult.joblib"
    rows = []
    for copies, runs in ((1, 7), (10, 3), (30, 1)):
        for action, split in (("train", "train"), ("predict", "test")):
            header, *lines = (data / "tables" / f"adult-{split}.csv").read_text().splitlines()
            table = scratch / f"{split}.csv"
            table.write_text("\n".join([header, *lines * copies, ""]))
            ours, theirs = compare(
                [NBCLI, action, table, "-m", model, "-j", 1],
                peer("sklearn_table.py", action, table, pickled),
                runs=runs,
            )
            memory = f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}"
            size = f"{len(lines) * copies:,}"
            rows.append([f"{action} {copies}x", size, ours.cpu, ours.cpu / theirs.cpu, memory])
    columns = ["job", "rows", "CPU s", "over the peer", "peak MB, each"]
    print_table("Tables: adult, beside pandas + scikit-learn", columns, rows)
