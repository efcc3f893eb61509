"""Blocks drawn for a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from nbcli.report import blocks
from nbcli.report.blocks import Bar, Block, Cell, Toned, shown
from nbcli.report.escaping import printable

_STYLES = {"plain": "", "strong": "bold", "faint": "dim", "for": "red", "against": "blue"}
_BAR_CELLS = 12
_WIDEST_CELL = 36
_GAP = 2
_ROWS_AT_ONCE = 500


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def draw(view: Iterable[Block], stream: TextIO, before_writing: Callable[[], None]) -> None:
    console = _Console(file=stream, highlight=False, force_terminal=stream.isatty())
    previous: Block | None = None
    for block in view:
        if isinstance(block, blocks.Chart | blocks.Graph | blocks.Shaded):
            continue
        needs_space = previous is not None and not isinstance(previous, blocks.Heading)
        for lines in _drawn(block, console):
            before_writing()
            console.print(Text("\n" * needs_space) + Text("\n").join(lines), soft_wrap=True)
            needs_space = False
        previous = block


def _drawn(block: Block, console: Console) -> Iterator[list[Text]]:
    """The block's lines, in groups that can be written at once."""
    match block:
        case blocks.Heading(text):
            yield [_text(Toned(text, "strong"))]
        case blocks.Paragraph(text, tone):
            yield list(_text(Toned(text, tone)).wrap(console, console.width))
        case blocks.Facts(pairs):
            yield list(_facts(pairs, console))
        case blocks.Table():
            yield from _table(block, console.width)
        case blocks.Aligned(rows):
            yield list(_aligned(rows, console.width))


def _text(cell: Cell) -> Text:
    if isinstance(cell, Toned):
        return Text.assemble((printable(cell.text), _STYLES[cell.tone]))
    if isinstance(cell, Bar):
        whole, eighths = divmod(round(min(abs(cell.share), 1) * _BAR_CELLS * 8), 8)
        # Another fill, so that the side shows without colour too.
        if cell.share < 0:
            return Text.assemble(("░" * max(1, whole + eighths // 4), _STYLES["against"]))
        return Text.assemble(("█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip(), _STYLES["for"]))
    return Text(printable(shown(cell)))


def _line(cells: Iterable[Text], widths: Sequence[int], right: Sequence[bool]) -> Text:
    line = Text()
    for number, (cell, width, to_right) in enumerate(zip(cells, widths, right, strict=True), 1):
        if number < len(widths) and not to_right and cell.cell_len > width >= _WIDEST_CELL:
            cell = cell.copy()
            cell.truncate(width, overflow="ellipsis")
        padding = " " * (width - cell.cell_len)
        line.append(padding if to_right else "").append_text(cell)
        line.append(("" if to_right else padding) + " " * _GAP)
    line.rstrip()
    return line


def _facts(pairs: Sequence[tuple[str, Cell]], console: Console) -> Iterator[Text]:
    width = min(max((cell_len(name) for name, _ in pairs), default=0), _WIDEST_CELL)
    for name, value in pairs:
        text = _text(value)
        # A path must stay in one piece, to be copied.
        parts = text.wrap(console, max(20, console.width - width - _GAP)) if " " in text else [text]
        for number, part in enumerate(parts):
            label = _text(Toned("" if number else name, "faint"))
            yield _line([label, part], [width, 0], [False, False])


def _table(table: blocks.Table, screen: int) -> Iterator[list[Text]]:
    rows = iter(table.rows)
    header = [_text(Toned(name, "faint")) for name in table.columns]
    page = list(islice(rows, _ROWS_AT_ONCE))
    right = [any(isinstance(row[at], int | float) for row in page) for at in range(len(header))]
    widths = [
        min(max([name.cell_len, *(_text(row[at]).cell_len for row in page)]), _WIDEST_CELL)
        for at, name in enumerate(header)
    ]
    if not right[-1] and page and not isinstance(page[0][-1], Bar):
        widths[-1] = 0  # Closing text, such as a path, runs on past the edge and is never cut.
    groups = _column_groups(widths, table.keys, screen)
    with_header = True
    while page or with_header:
        texts = [header] * with_header + [[_text(cell) for cell in row] for row in page]
        for group in groups:
            layout = [widths[at] for at in group], [right[at] for at in group]
            lines = [_line((row[at] for at in group), *layout) for row in texts]
            yield lines if group is groups[0] else [Text(), *lines]
        page = list(islice(rows, _ROWS_AT_ONCE))
        with_header = bool(page) and len(groups) > 1


def _column_groups(widths: Sequence[int], keys: int, screen: int) -> list[list[int]]:
    groups = [list(range(min(keys, len(widths))))]
    for column in range(keys, len(widths)):
        needed = sum(widths[at] + _GAP for at in groups[-1]) + widths[column]
        if needed > screen and widths[column] and len(groups[-1]) > keys:
            groups.append(list(range(keys)))
        groups[-1].append(column)
    return groups


def _aligned(rows: Sequence[tuple[str, Sequence[str]]], screen: int) -> Iterator[Text]:
    texts = [[_text(Toned(name, "faint")), *map(_text, items)] for name, items in rows]
    widths = [max(text.cell_len for text in column) for column in zip(*texts, strict=True)]
    for number, group in enumerate(_column_groups(widths, 1, screen)):
        if number:
            yield Text()
        for row in texts:
            yield _line(
                (row[at] for at in group), [widths[at] for at in group], [False] * len(group)
            )
