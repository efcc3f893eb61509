"""A message as it was sent, without what mail servers and other filters have added.

Tokeniser 2 reads and digests only this. So a verdict is never learnt, and two copies with one
digest always have the same features, which keeps unlearning exact.
"""

import re
from typing import NamedTuple

from nbcli.inputs.mail.digest import canonical, compile_fields, hash_message
from nbcli.inputs.mail.headers import FOLDED_VALUE, find_header_end
from nbcli.inputs.mail.mime import find_spans, parse_content

_EXIM_FIELDS = ("return-path", "envelope-to", "delivery-date")
_SUBJECT_TAG = re.compile(
    rb"(\n[Ss](?i:ubject):)(?:\s*+[*\[{(]{1,8} ?(?i:(?:possible |probable |suspected )?spam)\??"
    rb"(?:[ :(]{1,2}[\d.]{1,6}\)?)? ?[*\]})]{1,8}:?)++"
)
_SENDER_AND_SUBJECT = re.compile(rb"\n(?i:from|subject):(%s)" % FOLDED_VALUE)
_WRAPPED = b"x-spam-type=original"
_LONGEST_REPORT = 1 << 15


class Original(NamedTuple):
    """A message as it was sent."""

    header: bytes  # Each field follows a line break.
    data: bytes  # which holds the body
    body: int  # where that starts


def find_original(message: bytes | Original) -> Original:
    """Find the original in a canonical message, unless that has been done."""
    if isinstance(message, Original):
        return message
    header, body = _split(message)
    if b"multipart/mixed" in header and _WRAPPED in message[body : body + _LONGEST_REPORT]:
        spans = list(find_spans(message, body, len(message), parse_content(header).boundary))
        if len(spans) == 2:
            end, start = find_header_end(message, *spans[1])
            inner = canonical(message[start : spans[1][1]])
            inner_header, inner_body = _split(inner)
            # Otherwise spam could pass by wrapping itself around someone's good mail.
            if _WRAPPED in message[spans[1][0] : end] and _name(inner_header) == _name(header):
                return Original(inner_header, inner, inner_body)
    return Original(header, message, body)


def digest_mail(message: bytes | Original) -> int:
    """Return 64 bits that are the same for a canonical message wherever it was delivered."""
    header, data, body = find_original(message)
    return hash_message(header, memoryview(data)[body:])


def _split(message: bytes) -> tuple[bytes, int]:
    end, body = find_header_end(message, 0, len(message))
    header = compile_fields(*_EXIM_FIELDS).sub(b"", b"\n" + message[:end])
    return _SUBJECT_TAG.sub(lambda tag: tag[1], header), body


def _name(header: bytes) -> list[list[bytes]]:
    return sorted(value.split() for value in _SENDER_AND_SUBJECT.findall(header) if value.strip())
