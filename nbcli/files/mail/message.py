"""One message, from its bytes to a Document, and the digest by which it is known."""

import hashlib
import re
from contextlib import suppress

from nbcli.files.mail.charsets import decoded, encoding_of
from nbcli.files.mail.headers import FOLDED_VALUE, header_end, with_words_decoded
from nbcli.files.mail.markup import looks_like_html, visible_text
from nbcli.files.mail.mime import FORWARDED, Part, parts_of
from nbcli.files.streams import is_plain_ascii
from nbcli.records.document import ATTACHMENT, FIELDS, HEADERS, SUBJECT, Document

LARGEST_MESSAGE = 64 << 20

_RECEIVED = FIELDS.index("received")
_POSITIONS = {name: FIELDS.index(name) for name in HEADERS}
_READ_FIELD = re.compile(
    rf"\n({'|'.join(HEADERS)})[ \t]*:({FOLDED_VALUE.decode()})", re.IGNORECASE | re.ASCII
)
# What filters, mailboxes and mail programs add. None of it is ever a feature. Changing this list
# changes digests, so that stored models would no longer know their messages.
_DELIVERY_FIELD = re.compile(
    rb"\n(?:x-(?:nbcli|spam|bogosity|rspam|dspam|crm114|virus|status|keywords|label|uid|imap"
    rb"|mozilla|gmail-labels|gm-|evolution|tuid|offlineimap|original-to)[\w-]*+"
    rb"|status|content-length|lines|delivered-to)[ \t]*:" + FOLDED_VALUE,
    re.IGNORECASE,
)
_BEFORE_HEADER = re.compile(rb"(?:\xef\xbb\xbf|\n|>?From (?! *:).*)++")
_QUOTED_FROM = re.compile(rb"\n>++From ")


def canonical(raw: bytes) -> bytes:
    """The message as it was before a mailbox stored it: no separator, quoting or CRs."""
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\n")
    elif b"\r" in raw:  # Twice, since converting line ends doubles a CR that was there already.
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n")
    if start := _BEFORE_HEADER.match(raw):
        raw = raw[start.end() :]
    if b">From " in raw:
        raw = _QUOTED_FROM.sub(b"\nFrom ", raw)
    return raw.rstrip(b"\r\n")


def mail_digest(message: bytes) -> int:
    """64 bits that are the same for a canonical message wherever it was delivered."""
    end, body = header_end(message, 0, len(message))
    digest = hashlib.sha256(_DELIVERY_FIELD.sub(b"", b"\n" + message[:end]).rstrip(b"\n") + b"\0")
    digest.update(memoryview(message)[body:])
    return int.from_bytes(digest.digest()[:8])


def text_digest(text: str) -> int:
    lines = text.replace("\r\n", "\n").strip()
    return int.from_bytes(hashlib.sha256(lines.encode(errors="replace")).digest()[:8])


def mail_time(message: bytes) -> float | None:
    """When it arrived, by its last Received field. Spam's own Date is often false."""
    from email.utils import mktime_tz, parsedate_tz

    head = b"\n" + message[: header_end(message, 0, len(message))[0]]
    for name in (b"received", b"date"):
        for value in re.findall(rb"(?i)\n%s:(%s)" % (name, FOLDED_VALUE), head):
            with suppress(ValueError, OverflowError):
                if parsed := parsedate_tz(value.rsplit(b";", 1)[-1][:200].decode("latin1")):
                    return mktime_tz(parsed)
    return None


def text_document(text: str) -> Document:
    return Document(visible_text(text) if looks_like_html(text) else text)


def mail_document(message: bytes) -> Document:
    """What a person would see of a canonical message."""
    parts = parts_of(message)
    fields, values = _header_fields(message[: header_end(message, 0, len(message))[0]], parts)
    texts = [values[fields.index(SUBJECT)].strip()] if SUBJECT in fields else []
    for number, part in enumerate(parts, 1):
        if part.media_type == FORWARDED:
            inner = zip(*_header_fields(part.content, parts[number : number + 1]), strict=True)
            texts += [value for field, value in inner if field == SUBJECT]
        elif part.content:
            text = decoded(part.content, part.charset)
            is_html = part.media_type == b"text/html" or looks_like_html(text)
            texts.append(visible_text(text) if is_html else text)
        name, charset = part.filename
        if name:
            fields.append(ATTACHMENT)
            values.append(with_words_decoded(decoded(name, charset or parts[0].charset)))
    return Document("\n\n".join(texts), fields, values)


def _header_fields(head: bytes, parts: list[Part]) -> tuple[list[int], list[str]]:
    text = _header_text(b"\n" + head, parts)
    found = _READ_FIELD.findall(text)
    fields = [_POSITIONS[name.lower()] for name, _ in found]
    # A Received field ends in a date, which says when and not what.
    values = [
        value.rsplit(";", 1)[0] if field == _RECEIVED else value
        for field, (_, value) in zip(fields, found, strict=True)
    ]
    return fields, list(map(with_words_decoded, values)) if "=?" in text else values


def _header_text(head: bytes, parts: list[Part]) -> str:
    """Raw 8-bit headers are in the charset of the first text part."""
    if is_plain_ascii(head):
        return head.decode("ascii")
    head = _DELIVERY_FIELD.sub(b"", head)  # What a filter added must not sway the choice.
    first = next((part for part in parts if part.media_type.startswith(b"text/")), None)
    if first is None or b"\0" in first.content:
        return decoded(head, b"")
    return head.decode(encoding_of(head, first.charset, first.content), "replace")
