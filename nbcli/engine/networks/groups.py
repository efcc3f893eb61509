"""Dividing a batch of rows into pieces that each need one plan.

Observed cells cut a row's network into islands of hidden variables. Rows that have an island in
common are solved together, as one more axis of its tables.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbcli.engine.networks.factors import ROW
from nbcli.engine.networks.graph import BLANK, Codes, Net
from nbcli.engine.networks.plans import FACTOR_COST, Plan, plan_for

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]


class Group(NamedTuple):
    """Variables to sum over in some rows. Where a row has one's value, an indicator says so.

    The plan's inputs are the tables of `families`, then the indicators, then a 1 for each row.
    """

    hidden: frozenset[int]
    families: list[int]
    indicated: list[int]
    rows: Rows
    distinct: Rows  # the rows that differ in the columns that matter
    copies: Rows  # each row's place in `distinct`
    plan: Plan


class Batch:
    """Rows of evidence. A `target` is hidden in every row, and is never summed out."""

    def __init__(self, net: Net, codes: Codes, target: int | None = None) -> None:
        self.net = net
        self.codes = np.asfortranarray(codes)
        self.target = target
        blank = self.codes == BLANK
        # A blank cell with nothing observed below it is barren, and drops out of its row.
        self.needed: Flags = ~blank
        if target is not None:
            self.needed[:, target] = True
        for variable in reversed(net.order):
            for parent in net.parents[variable]:
                self.needed[:, parent] |= self.needed[:, variable]
        # BLANK indexes the last state, which is right when there is only one.
        self.hidden: Flags = self.needed & blank & (np.array(net.sizes) > 1)
        if target is not None:
            self.hidden[:, target] = True
        self._used = self.needed.any(0).tolist()
        self._linked = [0] * len(net.sizes)  # as bits: the variables that share a table with each
        for family, used in zip(net.families, self._used, strict=True):
            bits = sum(1 << member for member in family) * used
            for member in family:
                self._linked[member] |= bits

    def known_rows(self, variable: int) -> Flags:
        """Where the variable's table matters, and is reduced to one number."""
        known: Flags = ~self.hidden[:, self.net.families[variable]].any(1)
        return known & self.needed[:, variable]

    def groups(self, matter: Callable[[list[int]], bool]) -> Iterator[Group]:
        """Groups that cover each hidden cell once, less those whose families don't `matter`."""
        for region in self._islands(_as_bits(self.hidden.any(0)[None])[0]):
            if not matter(self._families(members := _members(region))):
                continue
            if whole := self._whole(members):
                yield whole
                continue
            for island, rows in self._islands_by_row(region).items():
                if matter(self._families(members := _members(island))):
                    yield self._group(members, np.array(rows))

    def _families(self, hidden: Sequence[int]) -> list[int]:
        children = {
            child for one in hidden for child in self.net.children[one] if self._used[child]
        }
        return sorted(children.union(hidden))

    def _whole(self, region: Sequence[int]) -> Group | None:
        """One group for all rows, unless a group for each island promises to be cheaper."""
        whole = self._group(region, np.arange(len(self.codes)))
        patterns = self.hidden[:, region]
        if patterns.all():
            return whole
        if not whole.plan.fits(len(whole.distinct)):
            return None
        overhead = int(patterns[distinct_rows(patterns)[0]].sum()) * FACTOR_COST
        if whole.plan.cost <= overhead:
            return whole
        row = np.argsort(patterns.sum(1), kind="stable")[len(patterns) // 2, None]
        usual = np.array(region)[patterns[row[0]]].tolist()
        arithmetic = self._group(usual, row).plan.cost * len(whole.distinct) if usual else 0
        return whole if whole.plan.cost <= overhead + arithmetic else None

    def _islands_by_row(self, region: int) -> dict[int, list[int]]:
        """Each island in the region, with the rows that have it."""
        patterns: dict[int, list[int]] = {}
        for row, bits in enumerate(self._hidden_bits):
            patterns.setdefault(bits & region, []).append(row)
        islands: dict[int, list[int]] = {}
        for bits, rows in patterns.items():
            for island in self._islands(bits):
                islands.setdefault(island, []).extend(rows)
        return islands

    @cached_property
    def _hidden_bits(self) -> list[int]:
        return _as_bits(self.hidden)

    def _group(self, variables: Sequence[int], rows: Rows) -> Group:
        hidden, families = frozenset(variables), self._families(variables)
        scopes = [
            {member if member in hidden else ROW for member in self.net.families[one]}
            for one in families
        ]
        columns = sorted({member for one in families for member in self.net.families[one]})
        cells = self.codes[rows[:, None], columns]
        seen = dict(zip(columns, (cells != BLANK).any(0).tolist(), strict=True))
        indicated = [variable for variable in variables if seen[variable]]
        first, copies = distinct_rows(cells)
        plan = plan_for(
            [*scopes, *({ROW, variable} for variable in indicated), {ROW}],
            [*self.net.sizes, len(first)],
            {ROW} | (hidden & {self.target}),
        )
        return Group(hidden, families, indicated, rows, rows[first], copies, plan)

    def _islands(self, bits: int) -> Iterator[int]:
        while bits:
            island = edge = bits & -bits
            while edge:
                variable = edge.bit_length() - 1
                new = self._linked[variable] & bits & ~island
                island |= new
                edge ^= new | 1 << variable
            bits ^= island
            yield island


def distinct_rows(cells: NDArray[np.int16 | np.bool_]) -> tuple[Rows, Rows]:
    """Where each different row first stands, and each row's place among those."""
    if len(cells) == 1:
        return np.zeros(1, np.intp), np.zeros(1, np.intp)
    packed = np.ascontiguousarray(cells).view(f"V{cells.shape[1] * cells.itemsize}").ravel()
    _, first, copies = np.unique(packed, return_index=True, return_inverse=True)
    return first, copies


def _as_bits(flags: Flags) -> list[int]:
    packed = np.ascontiguousarray(np.packbits(flags, axis=1, bitorder="little"))
    return [int.from_bytes(row, "little") for row in packed]


def _members(bits: int) -> list[int]:
    members = []
    while bits:
        members.append(bits.bit_length() - 1)
        bits ^= 1 << members[-1]
    return members[::-1]
