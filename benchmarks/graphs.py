"""How far a learnt graph is from the true one."""

from collections.abc import Iterable, Sequence
from itertools import combinations

Edges = Iterable[Sequence[str]]


def structural_distance(first: Edges, second: Edges) -> int:
    """SHD between equivalence classes: the pairs of variables that the two link differently."""
    return len({frozenset(edge) for edge in equivalence_class(first) ^ equivalence_class(second)})


def equivalence_class(edges: Edges) -> set[tuple[str, str]]:
    """The edges, with both directions of those that data can't orient (Meek's three rules)."""
    arcs = {(parent, child) for parent, child in edges}
    linked = arcs | {(child, parent) for parent, child in arcs}
    parents = {child: [a for a, b in arcs if b == child] for _, child in arcs}
    fixed = {
        (parent, child)
        for child, its_parents in parents.items()
        for pair in combinations(its_parents, 2)
        if pair not in linked
        for parent in pair
    }

    def follows(a: str, b: str) -> bool:
        into_b = [c for c in parents[b] if (c, b) in fixed]
        beside_a = [c for c in into_b if (a, c) in linked and not {(a, c), (c, a)} & fixed]
        return (
            any((c, a) in fixed and (c, b) not in linked for c in parents.get(a, []))
            or any((a, c) in fixed for c in into_b)
            or any(pair not in linked for pair in combinations(beside_a, 2))
        )

    while new := {arc for arc in arcs - fixed if follows(*arc)}:
        fixed |= new
    return arcs | {(child, parent) for parent, child in arcs - fixed}
