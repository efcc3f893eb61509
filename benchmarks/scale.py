"""Two jobs beside one, and how memory grows with the mails and with their features."""

import os
import random
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks.corpora import class_mboxes, unpacked, write_mbox
from benchmarks.measuring import NBCLI, compare, measure, print_table
from nbcli import Classifier
from nbcli.__main__ import run as run_nbcli

MESSAGES = 60_460


def run(data: Path, scratch: Path) -> None:
    corpus = unpacked(data, "spamassassin", scratch)
    _cores(corpus, scratch)
    _vocabulary(corpus, scratch)
    _memory(scratch)


def _cores(corpus: Path, scratch: Path) -> None:
    mboxes = class_mboxes(corpus, scratch / "mail", copies=10)
    rows = []
    for action in ("train", "predict"):
        command = [NBCLI, action, mboxes, "-m", scratch / "mail.nb", "-j"]
        # Two separate one-job runs share no work, so they show the best that two cores can do.
        twice = ["sh", "-c", '"$@" & "$@" && wait $!', "sh", *command, 1]
        one, two, both = compare([*command, 1], [*command, 2], twice, runs=3)
        ratios = [two.wall / one.wall, both.wall / 2 / one.wall]
        rates = [f"{MESSAGES / seconds:,.0f}" for seconds in (one.wall, _own_seconds(command))]
        rows.append([action, one.wall, two.wall, *ratios, *rates])
    columns = ["-j 1, wall s", "-j 2, wall s", "ratio", "machine's best"]
    columns += ["mails/s, one job", "mails/s, client alone"]
    print_table(f"Cores: {MESSAGES:,} mails in two mboxes", ["job", *columns], rows)


def _own_seconds(command: list) -> float:
    """The CPU time of the command's own process while two workers do the rest."""
    start = time.process_time()
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        if code := run_nbcli([*map(str, command[1:]), "2"]):
            raise RuntimeError(f"{command} ended with {code}")
    return time.process_time() - start


def _vocabulary(corpus: Path, scratch: Path) -> None:
    files = sorted(corpus.glob("*/*/*"))
    random.Random(0).shuffle(files)
    mails, features = [len(files) // share for share in (8, 4, 2, 1)], []
    for count in mails:
        mbox = write_mbox(files[:count], scratch / "some.mbox")
        half = [(mbox, "mail"), ("another class", "other")]
        features.append(Classifier.train(half).summary().features)
    exponent = np.polyfit(np.log(mails), np.log(features), 1)[0]
    rows = [[f"{count:,}", f"{size:,}"] for count, size in zip(mails, features, strict=True)]
    print_table(f"Features grow as mails to the power {exponent:.2f}", ["mails", "features"], rows)


def _memory(scratch: Path) -> None:
    """Made-up mails, so that their number and their features can grow one at a time."""
    rows = []
    for mails, new_words in ((20_000, 0), (1_000_000, 0), (20_000, 250)):
        letters = np.random.default_rng(0).integers(97, 123, (mails, new_words, 9), np.uint8)
        letters[..., -1] = ord(" ")
        mbox, model = scratch / "made-up.mbox", scratch / "made-up.nb"
        with mbox.open("wb") as file:
            for number, words in enumerate(letters):
                file.write(b"From a@example.com Tue Mar  5 10:00:00 2024\nFrom: a@example.com\n")
                file.write(b"Message-ID: <%d@x>\n\nhello %s\n\n" % (number, words.tobytes()))
        cost = measure([NBCLI, "train", "--spam", mbox, "-m", model, "-j", 1])
        features = Classifier.load(model).summary().features
        sizes = [f"{cost.megabytes:,.0f}", f"{model.stat().st_size / 1e6:,.0f}"]
        rows.append([f"{mails:,}", f"{features:,}", *sizes])
    print_table("Training memory", ["mails", "features", "peak MB", "model MB"], rows)
