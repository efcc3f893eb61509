"""HTML to the text that it shows, in one pass.

Building a tree, as a browser's parser does, takes time quadratic in the depth of nesting.
"""

import re
from functools import cache

_BLOCKS = (
    "address article aside blockquote body br button caption center dd details dir div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main "
    "menu nav ol option p pre section select summary table tbody td textarea tfoot th thead title "
    "tr ul"
)
_SNIFFED_CHARACTERS = 2000


def looks_like_html(text: str) -> bool:
    start = text[:_SNIFFED_CHARACTERS]
    return "<" in start and ("<html" in (start := start.lower()) or "<body" in start)


class _Gaps(dict[str | None, str]):
    """What a tag leaves behind, by its name: block tags separate words, and all others join."""

    def __missing__(self, name: str | None) -> str:
        self[name] = " " if name and name.lower() in _BLOCKS.split() else ""
        return self[name]


@cache
def _markup() -> re.Pattern[str]:
    # Anything left open runs to the end, as in a browser, so no match is ever tried twice.
    return re.compile(
        r"""<(?:
            (?![sS](?i:cript|tyle)\b) /? ([a-zA-Z][^\s/>]*+)
                [^>=]*+ (?: = (?: \s*+"[^"]*+" | \s*+'[^']*+' )? [^>=]*+ )*+ >?
          | !-- (?: -?> | .*? (?: --!?> | \Z ) )
          | (?i: script .*? (?: </script[^>]*+>? | \Z ) | style .*? (?: </style[^>]*+>? | \Z ) )
          | [!?/] [^>]*+ >?
        )""",
        re.VERBOSE | re.DOTALL | re.ASCII,
    )


def visible_text(markup: str) -> str:
    pieces = _markup().split(markup)
    pieces[1::2] = map(_Gaps().__getitem__, pieces[1::2])
    text = "".join(pieces).replace("&nbsp;", " ")
    if "&" not in text:
        return text
    import html

    # Python refuses to read a number of thousands of digits, and none is a character.
    return html.unescape(re.sub(r"&#0*+(\d{0,9})\d*", r"&#\1", text) if "&#" in text else text)
