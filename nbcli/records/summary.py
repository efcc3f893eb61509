"""What a model holds, and what a change did to it."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Summary:
    documents: int
    classes: dict[str, int]  # documents of each
    columns: dict[str, str]  # the kind of each
    features: int
    settings: dict[str, str | float]


@dataclass(frozen=True, slots=True)
class Feature:
    """For a word, how well it marks `label`. For a column, a probability, mean or deviation."""

    label: str
    feature: str
    score: float
    counts: dict[str, float]
    # For a table's column: its name, and the value or statistic that this is about.
    _column: str | None = field(default=None, repr=False)
    _entry: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Learning:
    learnt: int
    moved: int
    known: int
    skipped: int


@dataclass(frozen=True, slots=True)
class Unlearning:
    unlearnt: int
    unknown: int
    skipped: int


@dataclass(frozen=True, slots=True)
class Pruning:
    features_before: int
    features_after: int
    bytes_before: int
    bytes_after: int
