"""Columns of counts, such as how often each of several words occurs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nbcli.common.arrays import Floats, Indices
from nbcli.common.names import column_key
from nbcli.naive_bayes import likelihoods
from nbcli.naive_bayes.fields.base import (
    Arrays,
    Factor,
    Reason,
    Reasons,
    Values,
    make_complement,
    make_fraction,
    require_shape,
)
from nbcli.naive_bayes.fields.categorical import MultinomialField
from nbcli.naive_bayes.schema import Column, Schema


class CountColumnsField(MultinomialField):
    """Several columns that together are one multinomial. A batch's values are [n, columns]."""

    def __init__(self, columns: Sequence[Column], schema: Schema, class_count: int) -> None:
        super().__init__(columns, schema, class_count)
        self.table = np.zeros((class_count, len(columns)))

    def count(self, values: Values, classes: Indices, sign: int) -> None:
        sums = [np.bincount(classes, cells, self.class_count) for cells in np.nan_to_num(values).T]
        self.table = self.table + sign * np.stack(sums, axis=1)

    def add(self, other: Self, sign: int) -> None:
        positions = {column_key(column.name): at for at, column in enumerate(other.columns)}
        order = [positions[column_key(column.name)] for column in self.columns]
        self.table = self.table + sign * other.table[:, order]

    def name_code(self, code: int) -> tuple[str, str]:
        return self.columns[code].name, self.columns[code].name

    def _compute_weights(self) -> Floats:
        """Return what a count of 1 in each column adds to each class's score, [K, columns]."""
        formula = likelihoods.complement if self.kind == "complement" else likelihoods.multinomial
        return formula(self.table, self.table.sum(axis=1, keepdims=True), self.size, self.alpha)

    def log_likelihoods(self, values: Values) -> Floats:
        # Unlike a matrix product, this rounds each row in the same way, wherever it is in a batch.
        counts = np.ascontiguousarray(np.nan_to_num(values))
        scores: Floats = np.einsum("kc,nc->kn", self._compute_weights(), counts)
        return scores

    def explain(self, value: Values, winner: int, rival: int, top: int) -> Reasons:
        weights, counts = self._compute_weights(), value[0]
        log_odds = counts * (weights[winner] - weights[rival])
        reasons = [
            Reason(f"{self.columns[at].name}={counts[at]:.10g}", log_odds[at], self.table[:, at])
            for at in np.flatnonzero(counts > 0)
        ]
        return Reasons(reasons, len(reasons))

    def list_factors(self, value: Values) -> Iterator[Factor]:
        make = make_complement if self.kind == "complement" else make_fraction
        for at in np.flatnonzero(value[0] > 0):
            name, times = self.columns[at].name, value[0, at]
            once = make(name, self.table[:, at], self.table.sum(axis=1), self.size, self.alpha)
            workings = [f"({working})^{times:.10g}" for working in once.workings]
            yield Factor(f"{name}={times:.10g}", times * once.logs, workings)

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"sums": self.table}

    def restore(
        self, header: Mapping[str, Any], arrays: Arrays, documents: NDArray[np.int64]
    ) -> None:
        self.table = require_shape(arrays["sums"], self.class_count, self.size)
