"""Why a document got its label."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one feature adds to the log odds, and its counts in training."""

    feature: str
    contribution: float
    counts: dict[str, float]


@dataclass(frozen=True, slots=True)
class Explanation:
    """base + the features' contributions + rest = log_odds, of `label` over `against`."""

    id: str
    label: str
    probability: float
    probabilities: dict[str, float]
    against: str
    log_odds: float
    base: float
    features: list[Contribution]
    rest: float
    known_features: int
    # For a page: gives the document's text in pieces, each with what it contributed.
    _passages: Callable[[], Iterable[tuple[str, float]]] = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Tokens:
    id: str
    tokens: list[str]
