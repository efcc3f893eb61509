"""Naive Bayes and hidden Markov models are networks, so three engines must give one answer."""

import json
import random
from pathlib import Path

import pytest


def write_spec(path, kind, **sections):
    Path(path).write_text(json.dumps({"nbcli": kind, **sections}))  # JSON is YAML too.


@pytest.mark.parametrize("smoothing", [["--smoothing", "laplace"], ["--alpha", "0.3"]])
def test_a_network_shaped_as_naive_bayes_gives_the_classifiers_posteriors(
    nbcli, samples, smoothing
):
    table = samples / "tables" / "outings.csv"
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    graph = {column: {"parents": ["activity"]} for column in header} | {"activity": {}}
    write_spec("graph.yaml", "bn/1", variables=graph)
    nbcli("bn", "fit", table, "--from", "graph.yaml", "-o", "net.yaml", *smoothing)
    nbcli("train", table, "--target", "activity", "--kind", "categorical", *smoothing)
    chance = random.Random(0)
    rows += [[chance.choice([cell, cell, "?", "unseen"]) for cell in row] for row in rows]
    Path("new.csv").write_text("\n".join(map(",".join, [header, *rows])))
    ours = nbcli(
        "bn", "predict", "net.yaml", "new.csv", "--target", "activity", "--format", "jsonl"
    )
    theirs = nbcli("predict", "new.csv", "--format", "jsonl")
    assert len(ours.records) == len(rows)
    for one, other in zip(ours.records, theirs.records, strict=True):
        assert (one.keys(), one["id"]) == (other.keys(), other["id"])
        assert one["probabilities"] == pytest.approx(other["probabilities"], abs=1e-12)


def test_an_unrolled_hmm_gives_the_posteriors_of_hmm_posterior(nbcli):
    start = {"a": 0.5, "b": 0.3, "c": 0.2}
    moves = {
        "a": {"a": 0.7, "b": 0.3},
        "b": {"a": 0.1, "b": 0.5, "c": 0.4},
        "c": {"a": 0.6, "c": 0.4},
    }
    shows = {"a": {"x": 0.9, "y": 0.1}, "b": {"x": 0.4, "y": 0.6}, "c": {"y": 1}}
    symbols = "xyy?yxxy?yyx"
    write_spec(
        "hmm.yaml",
        "hmm/1",
        states=list(start),
        start=start,
        transitions={f"from {state}": row for state, row in moves.items()},
        emissions={"type": "categorical", "symbols": ["x", "y"]}
        | {f"given {state}": row for state, row in shows.items()},
    )

    def child(states, parent, rows):
        table = [{"when": {parent: state}, "p": row} for state, row in rows.items()]
        return {"states": list(states), "parents": [parent], "table": table}

    steps = range(len(symbols))
    variables = {"h0": {"states": list(start), "p": start}}
    variables |= {f"h{at}": child(start, f"h{at - 1}", moves) for at in steps[1:]}
    variables |= {f"o{at}": child("xy", f"h{at}", shows) for at in steps}
    write_spec("net.yaml", "bn/1", variables=variables)
    given = [f"--given=o{at}={symbols[at]}" for at in steps if symbols[at] != "?"]
    (ours,) = nbcli("bn", "query", "net.yaml", *given, "--format", "jsonl").records
    posteriors, (score,) = (
        nbcli("hmm", command, "hmm.yaml", "--format", "jsonl", stdin=" ".join(symbols)).records
        for command in ("posterior", "score")
    )
    assert ours["log_evidence"] == pytest.approx(score["log_likelihood"], abs=1e-12)
    for at, record in zip(steps, posteriors, strict=True):
        assert ours["marginals"][f"h{at}"] == pytest.approx(record["probabilities"], abs=1e-12)
