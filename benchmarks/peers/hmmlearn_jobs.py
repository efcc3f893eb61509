"""hmmlearn_jobs.py score|decode|fit MODEL.json SEQUENCES: nbcli's jobs, text in and text out."""

import json
import sys
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM


def model_of(start, transitions, emissions):
    model = CategoricalHMM(
        len(start), n_iter=10, tol=-np.inf, init_params="", implementation="scaling"
    )
    model.startprob_, model.transmat_, model.emissionprob_ = map(
        np.array, (start, transitions, emissions)
    )
    model.n_features = model.emissionprob_.shape[1]
    return model


def main(job, model_file, sequence_file):
    model = model_of(*json.loads(Path(model_file).read_text()))
    index = {f"o{at}": at for at in range(model.n_features)}
    sequences = [
        np.fromiter(map(index.__getitem__, line.split()), np.intp)[:, None]
        for line in Path(sequence_file).read_text().splitlines()
    ]
    names = np.array([f"s{at}" for at in range(model.n_components)], object)
    if job == "fit":
        joined, lengths = np.concatenate(sequences), list(map(len, sequences))
        model.fit(joined, lengths)
        tables = model.startprob_, model.transmat_, model.emissionprob_
        print(json.dumps([table.tolist() for table in tables]))
        print(model.score(joined, lengths))
        return
    # One call for all would be quicker, but gives only the total of their scores.
    for sequence in sequences:
        if job == "score":
            print(model.score(sequence))
        else:
            total, path = model.decode(sequence)
            print(" ".join(names[path].tolist()), total, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
