"""Making every way to write a word the same."""

import re
import unicodedata
from functools import cache


@cache
def _invisible() -> re.Pattern[str]:
    """Format characters, fillers and variation selectors, which split a word but don't show."""
    return re.compile(
        "[\xad\u034f\u0600-\u0605\u061c\u06dd\u070f\u115f\u1160\u17b4\u17b5\u180b-\u180f"
        "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
        "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
    )


def folded(text: str) -> str:
    """NFKC, in lower case and without invisible characters."""
    text = _invisible().sub("", text.replace("\xa0", " "))
    # In slices, since a long run of combining marks takes quadratic time. Most need no change.
    slices = re.findall(r"(?s).{1,256}\S{0,64}", text) if not text.isascii() else [text]
    return "".join([unicodedata.normalize("NFKC", piece) for piece in slices]).lower()


def is_unspaced(character: str) -> bool:
    """Whether its script runs words together, so that each character is a token."""
    return (
        "\u2e80" <= character <= "\u9fff"  # Chinese and kana
        or "\uac00" <= character <= "\ud7af"  # Hangul, whose words carry their particles
        or "\u0e00" <= character <= "\u0eff"  # Thai and Lao
        or "\u1000" <= character <= "\u109f"  # Myanmar
        or "\u1780" <= character <= "\u17ff"  # Khmer
        or "\uf900" <= character <= "\ufaff"
        or "\U00020000" <= character <= "\U0003ffff"
    ) and unicodedata.category(character)[0] in "LM"
