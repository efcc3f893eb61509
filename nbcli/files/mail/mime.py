"""Splitting a message into its parts. The standard library's parser is several times slower."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nbcli.errors import InputError
from nbcli.files.mail.headers import FOLDED_VALUE, header_end, parameter
from nbcli.files.mail.transfer import undone

DEEPEST_NESTING = 50
MOST_PARTS = 10_000

_CONTENT_FIELD = re.compile(
    rb"\ncontent-(type|transfer-encoding|disposition)[ \t]*:(%s)" % FOLDED_VALUE, re.IGNORECASE
)
_MEDIA_TYPE = re.compile(rb'[\s"]*([\w.+-]+/[\w.+-]+)')
_LABEL = re.compile(rb"[\w.:-]+")
_AFTER_BOUNDARY = re.compile(rb"(--)|[ \t]*+(?:\n|\Z)")
_ANY_BOUNDARY = re.compile(rb"\n--(\S{1,200})[ \t]*\ncontent-", re.IGNORECASE)


class Part(NamedTuple):
    """A text, an attachment, or the header of a forwarded message."""

    media_type: bytes
    content: bytes  # empty unless it is text
    charset: bytes
    filename: tuple[bytes, bytes] = (b"", b"")  # and the name's own charset


FORWARDED = b"message/rfc822"


def parts_of(message: bytes) -> list[Part]:
    parts: list[Part] = []
    _collect(parts, message, 0, len(message), 0, b"text/plain")
    return parts


def _collect(
    parts: list[Part], data: bytes, start: int, end: int, depth: int, default_type: bytes
) -> None:
    """Add the entity at data[start:end]. Offsets spare each level a copy of its body."""
    if depth > DEEPEST_NESTING or len(parts) >= MOST_PARTS:
        raise InputError(f"over the limit of {DEEPEST_NESTING} levels or {MOST_PARTS:,} parts.")
    head_end, body = header_end(data, start, end)
    found = _CONTENT_FIELD.findall(b"\n" + data[start:head_end])
    fields = {name.lower(): value for name, value in reversed(found)}
    content_type = fields.get(b"type", b"")
    declared = _MEDIA_TYPE.match(content_type)
    media_type = declared[1].lower() if declared else default_type
    transfer_encoding = fields.get(b"transfer-encoding", b"").lower()

    if media_type.startswith(b"multipart/"):
        inner_default = FORWARDED if media_type == b"multipart/digest" else b"text/plain"
        before = len(parts)
        for span in _spans(data, body, end, parameter(content_type, b"boundary")[0]):
            _collect(parts, data, *span, depth + 1, inner_default)
        if len(parts) > before:
            return
        media_type = b"text/plain"

    filename = parameter(fields.get(b"disposition", b""), b"filename")
    filename = filename if filename[0] else parameter(content_type, b"name")
    if media_type in (FORWARDED, b"message/global"):
        if b"base64" in transfer_encoding or b"quoted" in transfer_encoding:
            data = undone(data[body:end], transfer_encoding).replace(b"\r\n", b"\n")
            body, end = 0, len(data)
        if data.startswith(b"From ", body):
            body = data.find(b"\n", body, end) + 1 or end
        parts.append(Part(FORWARDED, data[body : header_end(data, body, end)[0]], b"", filename))
        _collect(parts, data, body, end, depth + 1, b"text/plain")
    elif media_type.startswith(b"text/"):
        content = undone(data[body:end], transfer_encoding)
        if parameter(content_type, b"delsp")[0].lower() == b"yes":  # RFC 3676's soft breaks
            content = content.replace(b" \n", b"")
        label = _LABEL.search(parameter(content_type, b"charset")[0].lower())
        parts.append(Part(media_type, content, label[0] if label else b"", filename))
    else:
        parts.append(Part(media_type, b"", b"", filename))


def _spans(data: bytes, body: int, end: int, boundary: bytes) -> Iterator[tuple[int, int]]:
    """Each part's start and end. If the declared boundary never appears, the one in use counts."""
    position = max(0, body - 1)
    if not boundary or data.find(b"\n--" + boundary, position, end) < 0:
        used = _ANY_BOUNDARY.search(data, position, end)
        if used is None:
            return
        boundary = used[1]
    delimiter = b"\n--" + boundary
    start = None
    while (found := data.find(delimiter, position, end)) >= 0:
        position = found + len(delimiter)
        if after := _AFTER_BOUNDARY.match(data, position, end):
            if start is not None:
                yield min(start, found), found
            if after[1]:
                return
            start = after.end()
    if start is not None:
        yield start, end
