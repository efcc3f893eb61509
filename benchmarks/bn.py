"""Bayesian networks beside pyAgrum: all marginals, batches of rows, and learning."""

import csv
import gzip
import json
import signal
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.graphs import structural_distance
from benchmarks.measuring import NBCLI, Command, Cost, compare, measure, peer, print_table
from nbcli import Network

NETWORKS = ["alarm", "hepar2", "andes", "pigs", "munin", "link", "barley"]
ROWS = 10_000
# pyAgrum's loop would take hours on some, so it is stopped, and the rows left are timed pro rata.
LOOP_SECONDS = 1.5
CAPPED = "over 4 GB or 15 s"


def run(data: Path, scratch: Path) -> None:
    folder = data / "networks"
    answers = [json.loads(line) for line in (folder / "answers.jsonl").read_text().splitlines()]
    cases = {name: [case for case in answers if case["network"] == name] for name in NETWORKS}
    evidence = {name: [case["evidence"] for case in cases[name]] for name in NETWORKS}
    for name in [*NETWORKS, "insurance"]:
        packed = (folder / f"{name}.bif.gz").read_bytes()
        (scratch / f"{name}.bif").write_bytes(gzip.decompress(packed))
    all_marginals(evidence, scratch)
    whole_process(evidence, scratch)
    batches(cases, scratch)
    searches(folder, scratch)
    classifiers(data / "tables", scratch)


def answer_of(command: Command, scratch: Path) -> tuple[Any, Cost]:
    """What the command printed, or None if it reached a cap, and its cost."""
    cost = measure(command, scratch / "answer.json", codes=(0, -signal.SIGALRM))
    return json.loads((scratch / "answer.json").read_text() or "null"), cost


def all_marginals(evidence: dict[str, list[dict[str, str]]], scratch: Path) -> None:
    rows = []
    for name in NETWORKS:
        network = Network.load(path := scratch / f"{name}.bif")
        for given in evidence[name]:
            seconds: list[float] = []
            while len(seconds) < 50 and sum(seconds) < 0.3:
                start = time.process_time()
                network.query(given=given)  # It keeps no plan: each run starts afresh.
                seconds.append(time.process_time() - start)
            theirs, _ = answer_of(peer("agrum.py", "marginals", path, json.dumps(given)), scratch)
            compared = (
                [theirs * 1000, min(seconds) / theirs] if theirs is not None else [CAPPED, "-"]
            )
            rows.append([name, len(given), min(seconds) * 1000, *compared])
    columns = ["Network", "Findings", "nbcli", "pyAgrum", "Ratio"]
    print_table("All marginals, in process (CPU ms)", columns, rows)


def whole_process(evidence: dict[str, list[dict[str, str]]], scratch: Path) -> None:
    rows = []
    for given in evidence["munin"]:
        flags = [f"--given={name}={state}" for name, state in given.items()]
        ours, theirs = compare(
            [NBCLI, "bn", "query", scratch / "munin.bif", *flags],
            peer("agrum.py", "query", scratch / "munin.bif", json.dumps(given)),
            runs=3,
        )
        ratio = ours.cpu / theirs.cpu
        rows.append(["munin", len(given), ours.cpu, theirs.cpu, ratio, round(ours.megabytes)])
    ours = measure([NBCLI, "bn", "query", scratch / "link.bif"])
    rows.append(["link", 0, ours.cpu, "-", "-", round(ours.megabytes)])
    columns = ["Network", "Findings", "nbcli", "pyAgrum", "Ratio", "nbcli MB"]
    print_table("All marginals from BIF, whole process (CPU s)", columns, rows)


def batches(cases: dict[str, list[dict[str, Any]]], scratch: Path) -> None:
    """The target and the few columns are those of the reference query with a tenth observed."""
    rows = []
    for name in NETWORKS:
        network = Network.load(scratch / f"{name}.bif")
        few = list(cases[name][1]["evidence"])
        target = next(iter(cases[name][1]["marginals"]))
        drawn = np.array([list(row.values()) for row in network.sample(ROWS)], object)
        for columns in few, [one for one in network.variables if one != target]:
            for blank in 0, 0.1:
                cells = drawn[:, [network.variables.index(one) for one in columns]]
                cells[np.random.default_rng(0).random(cells.shape) < blank] = ""
                write_table(scratch / "rows.csv", columns, cells.tolist())
                rows.append([name, len(columns), f"{blank:.0%}", *batch(name, target, scratch)])
    titles = ["Network", "Columns", "Blank", "nbcli", "pyAgrum", "Its rows run", "Times faster"]
    print_table(f"Predicting {ROWS:,} rows, whole process (CPU s)", titles, rows)


def batch(name: str, target: str, scratch: Path) -> list[object]:
    net, table, results = scratch / f"{name}.bif", scratch / "rows.csv", scratch / "results.tsv"
    predict = [NBCLI, "bn", "predict", net, table, "--target", target]
    if (ours := measure(predict, results)).cpu < 1:  # One run this short is too noisy.
        (ours,) = compare(predict, runs=3)
    theirs, cost = answer_of(peer("agrum.py", "rows", net, table, target, LOOP_SECONDS), scratch)
    if theirs is None:
        return [ours.cpu, CAPPED, "-", "-"]
    lines = [line.split("\t") for line in results.read_text().splitlines()[1:]]
    # A row that is blank throughout is no row to nbcli, so it is left out of the check.
    done = len(theirs["posteriors"])
    with table.open(newline="") as file:
        filled = [any(row) for row in csv.reader(file)][1 : done + 1]
    expected = np.array(theirs["posteriors"])[filled]
    found = np.array([cells[3:] for cells in lines[: len(expected)]], float)
    np.testing.assert_allclose(found, expected, atol=1e-4)  # pyAgrum reads BIF as float32.
    total = cost.cpu + theirs["seconds"] * (ROWS - done) / done
    return [ours.cpu, total, done, f"{total / ours.cpu:.1f}"]


def searches(folder: Path, scratch: Path) -> None:
    rows, table = [], scratch / "rows.csv"
    for name in "alarm", "insurance", "hepar2":
        network = Network.load(scratch / f"{name}.bif")
        if name == "alarm":
            table.write_bytes(gzip.decompress((folder / "alarm-10k.csv.gz").read_bytes()))
        else:
            write_table(table, network.variables, (row.values() for row in network.sample(ROWS)))
        true = network.inspect().edges
        fit = [NBCLI, "bn", "fit", table, "-o", scratch / "net.yaml", "--format", "jsonl"]
        record, cost = answer_of(fit, scratch)
        row = [name, len(true), f"{structural_distance(record['edges'], true)} ({cost.cpu:.1f} s)"]
        for algorithm in "miic", "climbing":
            edges, cost = answer_of(peer("agrum.py", "search", table, algorithm), scratch)
            row.append(f"{structural_distance(edges, true)} ({cost.cpu:.1f} s)")
        rows.append(row)
    columns = ["Network", "Edges", "nbcli", "pyAgrum MIIC", "pyAgrum hill climbing"]
    print_table(
        f"Structure from {ROWS:,} rows: SHD from the true network (CPU time)", columns, rows
    )


def classifiers(folder: Path, scratch: Path) -> None:
    rows = []
    for name in "mushroom", "house-votes-84":
        with (folder / f"{name}.csv").open(newline="") as file:
            records = list(csv.DictReader(file))
        label, *features = records[0]
        train = [record for at, record in enumerate(records) if at % 10 >= 3]
        test = [record for at, record in enumerate(records) if at % 10 < 3]
        graph = {label: {}} | {feature: {"parents": [label]} for feature in features}
        (naive := scratch / "naive.yaml").write_text(
            json.dumps({"nbcli": "bn/1", "variables": graph})
        )
        row = [name]
        for network, _ in Network.fit(train, target=label), Network.fit(train, start=naive):
            results = zip(network.predict(test, target=label), test, strict=True)
            row.append(f"{np.mean([one.label == record[label] for one, record in results]):.2%}")
        rows.append(row)
    print_table("Accuracy on the test rows", ["Table", "TAN", "Naive Bayes"], rows)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
