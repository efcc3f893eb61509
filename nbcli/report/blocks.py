"""What a view is made of. One view is drawn both on a terminal and as a page.

Blocks hold plain text and numbers. The two renderers do all the escaping.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Tone = Literal["plain", "strong", "faint", "for", "against"]


class Toned(NamedTuple):
    text: str
    tone: Tone


class Bar(NamedTuple):
    """A bar's share of its full length, from -1 to 1. Negative bars have the opposing colour."""

    share: float


Cell = str | int | float | Toned | Bar | None


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str
    tone: Tone = "plain"


class Facts(NamedTuple):
    pairs: Sequence[tuple[str, Cell]]


class Table(NamedTuple):
    """Rows may stream. A table too wide for a terminal is split, repeating its first `keys`."""

    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]
    keys: int = 1


class Aligned(NamedTuple):
    """Named rows whose items line up one under the other, wrapping together."""

    rows: Sequence[tuple[str, Sequence[str]]]


class Series(NamedTuple):
    name: str
    x: Sequence[float]
    y: Sequence[float]


class Chart(NamedTuple):
    """Pages only. `marks` are named vertical lines; `diagonal` draws y = x for reference."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    style: Literal["lines", "points", "bars"] = "lines"
    marks: Sequence[tuple[str, float]] = ()
    diagonal: bool = False


class Graph(NamedTuple):
    """Pages only. Directed edges are (from, to, label); loops and cycles are allowed."""

    nodes: Sequence[str]
    edges: Sequence[tuple[str, str, str]]


class Shaded(NamedTuple):
    """Pages only. Running text in pieces, each with its shade from -1 (against) to 1 (for)."""

    pieces: Sequence[tuple[str, float]]


Block = Heading | Paragraph | Facts | Table | Aligned | Chart | Graph | Shaded


def shown(value: str | int | float | None) -> str:
    """A value as people read it. Machine formats carry the full precision."""
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if value and not 5e-4 <= abs(value) < 1e9:
        return f"{value:.1e}" if abs(value) < 1 else f"{value:.3e}"
    return f"{value:,.4f}" if abs(value) < 1000 else f"{value:,.2f}"
