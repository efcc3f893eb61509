"""A sparse table of counts by key and class. Most features occur in only one class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nbcli.common.arrays import Flags, Floats, Indices, Integers, Keys, run_starts


class SparseCounts(NamedTuple):
    """A cell for each (key, class) with a count, sorted by key and then by class."""

    keys: Keys
    classes: Integers
    counts: Integers

    def where(self, chosen: Indices) -> "SparseCounts":
        """Return only these cells."""
        return SparseCounts(
            self.keys.take(chosen), self.classes.take(chosen), self.counts.take(chosen)
        )

    def key_totals(self) -> Integers:
        """Return, for each cell, its key's count over all classes."""
        starts = run_starts(self.keys)
        totals = np.add.reduceat(self.counts, starts, dtype=np.int64)
        return np.repeat(totals, np.diff(starts, append=len(self.keys)))

    def sizes(self, class_count: int) -> tuple[int, Floats]:
        """Return the number of distinct keys, and each class's total count."""
        totals = np.zeros(class_count)
        for start in range(0, len(self.keys), 1 << 16):  # bincount copies what it is given
            block = slice(start, start + (1 << 16))
            totals += np.bincount(self.classes[block], self.counts[block], class_count)
        return len(self.keys) - int(np.count_nonzero(self.keys[1:] == self.keys[:-1])), totals

    def class_counts(self, chosen: int, positions: Indices) -> Floats:
        """Return one class's counts of the keys whose first cells are at `positions`."""
        keys = self.keys[positions]
        places, found = locate(self, keys, np.full(len(keys), chosen))
        return np.where(found, self.counts.take(places, mode="clip"), 0.0)


NO_COUNTS = SparseCounts(np.zeros(0, np.uint64), np.zeros(0, np.uint8), np.zeros(0, np.int32))


def add_counts(tables: Sequence[SparseCounts]) -> SparseCounts:
    """Return the sum of any tables."""
    if len(tables) == 1:
        return tables[0]
    keys, classes, counts = map(np.concatenate, zip(*tables, strict=True))
    cells = SparseCounts(keys, classes, counts).where(np.lexsort((classes, keys)))
    starts = run_starts(cells.keys, cells.classes)
    counts = np.add.reduceat(cells.counts, starts, dtype=counts.dtype)
    return SparseCounts(cells.keys[starts], cells.classes[starts], counts)


def locate(cells: SparseCounts, keys: Keys, classes: Integers) -> tuple[Indices, Flags]:
    """Return where each (key, class) is, or would be inserted, and whether it is there."""
    positions = cells.keys.searchsorted(keys)
    if not len(cells.keys):
        return positions, np.zeros(len(keys), bool)
    same_key = cells.keys.take(positions, mode="clip") == keys
    there = cells.classes.take(positions, mode="clip")
    found = same_key & (there == classes)
    behind = np.flatnonzero(same_key & (there < classes))
    while len(behind):
        positions[behind] += 1
        behind = behind[positions[behind] < len(cells.keys)]
        behind = behind[cells.keys[positions[behind]] == keys[behind]]
        there, wanted = cells.classes[positions[behind]], classes[behind]
        found[behind[there == wanted]] = True
        behind = behind[there < wanted]
    return positions, found


def insert(cells: SparseCounts, new: SparseCounts) -> SparseCounts:
    """Return both tables as one. They must have no (key, class) in common."""
    places = locate(cells, new.keys, new.classes)[0] + np.arange(len(new.keys))
    is_old = np.ones(len(cells.keys) + len(new.keys), bool)
    is_old[places] = False

    def interleave(old: Integers, added: Integers) -> Integers:
        column = np.empty(len(is_old), np.result_type(old, added))
        column[is_old], column[places] = old, added
        return column

    keys = interleave(cells.keys, new.keys).astype(np.uint64, copy=False)
    return SparseCounts(
        keys, interleave(cells.classes, new.classes), interleave(cells.counts, new.counts)
    )


def find_keys(among: Keys, keys: Keys) -> tuple[Indices, Indices]:
    """Return which of the keys are among some sorted ones, and the first position of each."""
    positions = among.searchsorted(keys)
    if not len(among):
        return positions[:0], positions[:0]
    known = np.flatnonzero(among.take(positions, mode="clip") == keys)
    return known, positions.take(known)


def to_dense(cells: SparseCounts, positions: Integers, class_count: int) -> Floats:
    """Return the counts [K, n] of the keys whose first cells are at `positions`."""
    counts, positions = np.zeros(class_count * len(positions)), np.asarray(positions, np.intp)
    size, columns, keys = len(positions), np.arange(len(positions)), cells.keys.take(positions)
    while len(positions):
        places = cells.classes.take(positions).astype(np.intp) * size + columns
        counts[places] = cells.counts.take(positions)
        positions = positions + 1
        has_more = (cells.keys.take(positions, mode="clip") == keys) & (positions < len(cells.keys))
        more = np.flatnonzero(has_more)
        positions, columns, keys = positions.take(more), columns.take(more), keys.take(more)
    return counts.reshape(class_count, size)
