"""Making mail, and reading models back, for tests."""

import random
from pathlib import Path

from nbcli import Classifier

SEPARATOR = b"From ada@example.com Tue Mar  5 10:00:00 2024\n"
WORDS = "offer free win meeting lunch notes 优惠 会议 買 x86 2024 $ ! café".split()  # noqa: SIM905


def mail(body="Hello", subject="Note", *headers):
    lines = [f"Subject: {subject}", "From: Ada <ada@example.com>", *headers, "", ""]
    return "\n".join(lines).encode() + (body.encode() if isinstance(body, str) else body) + b"\n"


def random_mails(count, seed=0):
    rng = random.Random(seed)
    return [
        mail(" ".join([*rng.choices(WORDS, k=12), f"only{seed}n{n}"]), rng.choice(WORDS))
        for n in range(count)
    ]


def mbox(mails):
    return b"".join(SEPARATOR + one + b"\n" for one in mails)


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def counts_of(model):
    """Everything that a model has counted."""
    classifier = model if isinstance(model, Classifier) else Classifier.load(model)
    features = {one.feature: one.counts for one in classifier.inspect(top=0)}
    return classifier.summary().classes, features


def words_in(raw):
    return set(next(Classifier().tokens(raw)).tokens)
