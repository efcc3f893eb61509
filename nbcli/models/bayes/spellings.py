"""Labels and categories are one thing however they are spelt, and are shown as most rows do."""

from collections import Counter

from nbcli.files.tables.cells import category_key, tidy


def usual_spellings(uses: Counter[str]) -> dict[str, str]:
    """The commonest spelling for each `category_key`."""
    tidied: Counter[str] = Counter()
    for spelling, count in uses.items():
        tidied[tidy(spelling)] += count
    rarest_first = sorted(tidied, key=lambda spelling: (tidied[spelling], spelling))
    return {category_key(spelling): spelling for spelling in rarest_first}
