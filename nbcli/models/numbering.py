"""Categories, symbols and labels as numbers, so that arrays can count them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray


def numbered(items: Iterable[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """Every item's number, and the distinct items in the order of their numbers."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, items), np.intp)
    return codes, list(numbers)
