"""pyAgrum on one thread: agrum.py marginals|query|rows|search ARGUMENT...

Its memory and time are capped, because some of these jobs would take all of a machine's.
"""

import csv
import json
import resource
import signal
import sys
import time

import pyagrum

MOST_BYTES = 4_000_000_000
MOST_SECONDS = 15


def all_marginals(network, evidence):
    inference = pyagrum.LazyPropagation(network)
    inference.setEvidence(evidence)
    inference.makeInference()
    return {name: inference.posterior(name) for name in network.names() if name not in evidence}


def marginals(path, evidence):
    """The least CPU time of up to 50 runs, without loading."""
    network, seconds = pyagrum.loadBN(path), []
    while len(seconds) < 50 and sum(seconds) < 0.3:
        start = time.process_time()
        all_marginals(network, json.loads(evidence))
        seconds.append(time.process_time() - start)
    return min(seconds)


def query(path, evidence):
    network = pyagrum.loadBN(path)
    found = all_marginals(network, json.loads(evidence))
    return {name: posterior.tolist() for name, posterior in found.items()}


def rows(path, table, target, most_seconds):
    """One engine, aimed at the target, and new evidence for each row until the time is up."""
    network = pyagrum.loadBN(path)
    inference = pyagrum.LazyPropagation(network)
    inference.addTarget(target)
    start, posteriors = time.process_time(), []
    with open(table, newline="") as file:  # noqa: PTH123
        for row in csv.DictReader(file):
            inference.setEvidence({name: state for name, state in row.items() if state})
            posteriors.append(inference.posterior(target).tolist())
            if time.process_time() - start > float(most_seconds):
                break
    return {"posteriors": posteriors, "seconds": time.process_time() - start}


def search(table, algorithm):
    learner = pyagrum.BNLearner(table)
    learner.setNumberOfThreads(1)
    if algorithm == "miic":
        learner.useMIIC()
    else:
        learner.useGreedyHillClimbing()
        learner.useScoreBIC()
    return [[learner.nameFromId(end) for end in arc] for arc in learner.learnDAG().arcs()]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.alarm(MOST_SECONDS)  # A CPU limit would coarsen the CPU clock to whole ticks.
    pyagrum.setNumberOfThreads(1)
    job = {one.__name__: one for one in (marginals, query, rows, search)}[sys.argv[1]]
    try:
        print(json.dumps(job(*sys.argv[2:])))
    except Exception as error:
        if not isinstance(error, MemoryError) and "bad_alloc" not in str(error):
            raise
        print("null")
