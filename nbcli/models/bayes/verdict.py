"""The verdict on one message in delivery, as the filter and the server both give it."""

from typing import NamedTuple

from nbcli.errors import InputError, ModelError, note
from nbcli.files.mail.stamping import header_word
from nbcli.files.messages import Message, content_of
from nbcli.models.bayes import scoring
from nbcli.models.bayes.batches import Batch, objects
from nbcli.models.bayes.counts import Counts
from nbcli.records.prediction import UNSURE, Prediction

HEADER = "X-Nbcli"


class Verdict(NamedTuple):
    prediction: Prediction | None  # None for a message past the limits

    def fields(self) -> dict[str, str]:
        if self.prediction is None:
            return {HEADER: UNSURE}
        label = header_word(self.prediction.label)
        return {HEADER: f"{label}; probability={self.prediction.probability:.4f}"}


def verdict_on(raw: bytes, counts: Counts, threshold: scoring.Threshold) -> Verdict:
    if not counts.schema.reads_text:
        raise ModelError("this model reads a table's columns, not mail. Name another with -m.")
    least = scoring.thresholds_for(counts.labels, threshold, for_mail=True)
    try:
        document = delivered(raw).document()
    except InputError as error:
        note(f"{error} It is passed on as {UNSURE}.")
        return Verdict(None)
    scored = scoring.score(counts, Batch(["-"], [], [objects([document])]))
    return Verdict(next(scoring.predictions(scored, counts.labels, least)))


def delivered(raw: bytes) -> Message:
    return Message("message", None, content_of(raw, "message"))
