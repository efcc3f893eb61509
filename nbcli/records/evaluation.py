"""How well a classifier did on labelled documents."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    """The lowest threshold that keeps false positives within a rate, and the recall there."""

    label: str
    false_positive_rate: float
    threshold: float | None  # None if no threshold does
    recall: float
    reliable: bool  # whether there were enough negatives to tell


@dataclass(frozen=True, slots=True)
class Mistake:
    id: str
    label: str
    predicted: str
    probability: float


class Curves(NamedTuple):
    """Of the positive class's probability or, for more than two classes, the winner's."""

    of: str | None
    roc: tuple[list[float], list[float]] | None
    reliability: tuple[list[float], list[float]]
    histograms: dict[str, list[int]]  # equal bins from 0 to 1


@dataclass(frozen=True, slots=True)
class Evaluation:
    documents: int
    accuracy: float
    macro_f1: float
    log_loss: float
    auc: float | None  # for two classes
    classes: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]  # [true label][predicted label]
    thresholds: dict[str, float]
    verdicts: dict[str, dict[str, int]]  # as `confusion`, under the thresholds: "unsure" too
    operating_points: list[OperatingPoint]
    mistakes: list[Mistake]  # the most confident
    _curves: Curves = field(repr=False)
