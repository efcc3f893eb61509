"""Putting verdict fields into a message, and changing no other byte."""

import re
from collections.abc import Mapping
from urllib.parse import quote

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:From (?! *:).*\n)?")
_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
_FOLDED_LINES = re.compile(rb"(?:[ \t].*\n)*+")
_SAFE_IN_A_VALUE = "!#$&'()*+-./:<=>?@[]^_{|}~"


def stamped(raw: bytes, fields: Mapping[str, str]) -> bytes:
    """The message with these fields first in its header, and no others of the same names."""
    opening = _OPENING.match(raw)
    start = opening.end() if opening else 0
    first_line = raw[start : raw.find(b"\n", start) + 1]
    newline = b"\r\n" if first_line.endswith(b"\r\n") else b"\n"
    # In a message of LFs, a line of just CR doesn't end the header for procmail.
    blank = re.compile(b"^\n", re.MULTILINE) if newline == b"\n" else _BLANK_LINE
    found = blank.search(raw, start)
    end = found.start() if found else len(raw)
    names = "|".join(map(re.escape, fields)).encode()
    head = re.sub(rb"(?im)^(?:%s)[ \t]*:.*\n?(?:[ \t].*\n?)*+" % names, b"", raw[start:end])
    # Indented lines at the very top would otherwise read as part of the verdict.
    indented = _FOLDED_LINES.match(head)
    split = indented.end() if indented else 0
    added = b"".join(f"{name}: {value}".encode() + newline for name, value in fields.items())
    return b"".join([raw[:start], head[:split], added, head[split:], raw[end:]])


def header_word(text: str) -> str:
    """Users' text as one word of a header field: spaces, semicolons and non-ASCII become %XX."""
    return quote(text, _SAFE_IN_A_VALUE, errors="replace")
