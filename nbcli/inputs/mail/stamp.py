"""Put verdict fields into a message, and change no other byte."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import BinaryIO
from urllib.parse import quote

from nbcli.inputs.streams import BLOCK_BYTES

_MBOX_SEPARATOR = re.compile(rb"(?:%s)?>?From (?! *:).*\n" % BOM_UTF8)
_SAFE_IN_A_VALUE = "!#$&'()*+-./:<=>?@[]^_{|}~"


def stamp_message(raw: bytes, fields: Mapping[str, str], removed: Collection[str] = ()) -> bytes:
    """Put `fields` first in a header, and drop any others of those names or in `removed`."""
    if b"\n" not in raw and b"\r" in raw:
        return stamp_message(raw.replace(b"\r", b"\n"), fields, removed).replace(b"\n", b"\r")
    return b"".join(stamp_stream(io.BytesIO(raw), fields, removed))


def drop_fields(raw: bytes, names: Collection[str]) -> bytes:
    """Remove the fields of these names. One search shows that most mail has none."""
    lower = raw.lower()
    may_have_some = any(name.lower().encode() in lower for name in names)
    return stamp_message(raw, {}, names) if may_have_some else raw


def stamp_stream(
    source: BinaryIO, fields: Mapping[str, str], removed: Collection[str] = ()
) -> Iterator[bytes]:
    """Do as `stamp_message` does for a stream of any length, holding one block at most."""
    lines = iter(partial(source.readline, BLOCK_BYTES), b"")
    line, newline = next(lines, b""), b"\n"
    while _MBOX_SEPARATOR.match(line):
        yield line
        line, newline = next(lines, b""), _get_line_end(line)
    newline = _get_line_end(line) or newline
    stamp = b"".join(f"{name}: {value}".encode() + newline for name, value in fields.items())
    yield from _stamp_header(chain([line], lines), stamp, newline, [*fields, *removed])
    yield from iter(partial(source.read, BLOCK_BYTES), b"")


def _stamp_header(
    lines: Iterator[bytes], stamp: bytes, newline: bytes, names: list[str]
) -> Iterator[bytes]:
    """Yield the header and its blank line. A line longer than a block comes in several pieces."""
    choices = "|".join(map(re.escape, names)).encode()
    forged = re.compile(rb"(?i)(?:%s)?(?:%s)[ \t]*:" % (BOM_UTF8, choices))
    is_stamped = is_dropped = is_mid_line = False
    last_ending = newline
    for line in lines:
        if not is_mid_line:
            # Indented lines at the very top stay above the stamp, or they would read as part of
            # it. One that the input ends in has no line end for the stamp to follow.
            is_whole = line.endswith(b"\n") or len(line) == BLOCK_BYTES
            is_folded = line.startswith((b" ", b"\t")) and (is_stamped or is_whole)
            is_dropped = is_dropped if is_folded else forged.match(line) is not None
            if not (is_stamped or is_folded or is_dropped):
                yield stamp
                is_stamped, last_ending = True, newline
        if not is_dropped:
            yield line
            # Among LFs, a line of just CR doesn't end the header for procmail.
            if not is_mid_line and line in (b"\n", newline):
                return
            last_ending = _get_line_end(line)
        is_mid_line = not line.endswith(b"\n")
    if not is_stamped:
        yield stamp if last_ending else newline + stamp


def _get_line_end(line: bytes) -> bytes:
    return b"\r\n" if line.endswith(b"\r\n") else b"\n" if line.endswith(b"\n") else b""


def quote_word(text: str) -> str:
    """Make users' text one word of a header field: spaces, semicolons and non-ASCII become %XX."""
    return quote(text, _SAFE_IN_A_VALUE, errors="replace")
