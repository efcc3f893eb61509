"""Read one message as a Document: its subject, the text of its parts, and some header fields."""

import re
from functools import lru_cache

from nbcli.inputs.charset import COLOUR_CODE, MessageDecoder, is_plain_ascii
from nbcli.inputs.document import ATTACHMENT, FIELDS, HEADERS, SUBJECT, VALUE_END, Document
from nbcli.inputs.html.page import looks_like_html, read_page, strip_fragments
from nbcli.inputs.mail.digest import canonical, compile_fields
from nbcli.inputs.mail.headers import FOLDED_VALUE, decode_words, match_any_case
from nbcli.inputs.mail.links import describe_links
from nbcli.inputs.mail.mime import HEADER, LONGEST_HEADER, Part, PartReader, parse_content
from nbcli.inputs.mail.original import Original, find_original

LARGEST_MESSAGE = 64 << 20
TOO_LARGE = f"over the limit of {LARGEST_MESSAGE >> 20} MB for one message."
START_OF_HUGE_MAIL = 8 << 20  # A larger mail is judged by this many of its bytes.
MOST_CHARACTERS = 1 << 20
SUMMARY_FIELDS = ("from", "to", "subject", "date")
HIDDEN_TEXT = "html:hidden"

_FIELD = re.compile(rf"\n({match_any_case(HEADERS)})[ \t]*+:({FOLDED_VALUE.decode()})", re.ASCII)
_SUMMARY_FIELD = re.compile(rb"(?i)\n(from|to|subject|date)[ \t]*+:(%s)" % FOLDED_VALUE)
_POSITIONS = {name: FIELDS.index(name) for name in HEADERS}
_RECEIVED = FIELDS.index("received")
_FIELD_NAME = re.compile(r"\n(?!x-)([a-z][a-z0-9-]{0,39}+):")
_name_mark = lru_cache(maxsize=1024)("header:".__add__)  # The same object is hashed only once.
_AUTHENTICATION = re.compile(rf"\nauthentication-results:({FOLDED_VALUE.decode()})")
_COMMENT = re.compile(r'\([^()]*+\)|"[^"]*+"')
_RESULT = re.compile(r"(?:^|;)\s*+(spf|dkim|dmarc)\s*+=\s*+([a-z]{1,12})\b")
_WHOLE_MAIL = re.compile(
    r"(?i)(?:from \S.*\n)?(?=(?:.+\n)*?(?:message-id|received|mime-version|content-type):)"
    r"(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+){3,}+\r?\n"
)


def read_text(text: str) -> Document:
    """Return what a person would see of a text, which may be a page or a whole raw mail."""
    text = text.replace("\r\n", "\n").strip()  # as its digest does, or its length would differ
    if ":" in text[:100] and "\n" in text and _WHOLE_MAIL.match(text, 0, 1 << 16):
        return read_mail(canonical(text.encode(errors="replace")), "utf-8")
    if "<" in text and looks_like_html(text):
        return Document(read_page(text).text)
    return Document(strip_fragments(re.sub(COLOUR_CODE, "", text) if "\x1b" in text else text))


def read_mail(message: bytes | Original, charset: str = "") -> Document:
    """Parse a mail, as `digest.canonical` returns it, into its visible text, fields and marks.

    >>> read_mail(b'Subject: Hi\\nContent-Type: text/html\\n\\n<a href="//a.example">Go</a>').marks
    ('header:subject', 'header:content-type', 'link:a.example')
    """
    header, data, body = find_original(message)
    reader, decoder = PartReader(charset), MessageDecoder()
    reader.read_message(header, data, (body, len(data)))
    parts = reader.parts
    marks = _describe_header(parts[0].content)
    # The texts come before any header, which is too short to tell a missing charset by.
    bodies = [_read_part(part, decoder, marks) for part in parts]
    fields, values = read_header(parts, 0, decoder)
    texts = [values[fields.index(SUBJECT)].strip()] if SUBJECT in fields else []
    for number, part in enumerate(parts[1:], 1):
        if part.media_type == HEADER:
            forwarded = zip(*read_header(parts, number, decoder), strict=True)
            texts += [value for field, value in forwarded if field == SUBJECT]
        elif part.content:
            texts.append(bodies[number])
        if part.filename:
            name = decoder.decode(part.filename, part.filename_charset or parts[1].charset)
            fields.append(ATTACHMENT)
            values.append(name := decode_value(name, decoder))
            if "." in name:
                marks.append(f"attachment:.{name.rpartition('.')[2].strip().lower()}")
    text = "\n\n".join(texts)[:MOST_CHARACTERS]
    return Document(text, bytes(fields), VALUE_END.join([*values, ""]), tuple(dict.fromkeys(marks)))


def _describe_header(header: bytes) -> list[str]:
    """List a header's marks: its fields' names, and its topmost SPF, DKIM and DMARC results."""
    text = header.decode("latin1").lower()
    marks = list(map(_name_mark, _FIELD_NAME.findall(text)))
    if "header:authentication-results" in marks and (topmost := _AUTHENTICATION.search(text)):
        results = _RESULT.findall(_COMMENT.sub("", topmost[1]))
        marks += [f"auth:{method}={result}" for method, result in results]
    return marks


def _read_part(part: Part, decoder: MessageDecoder, marks: list[str]) -> str:
    """Return the text that a part shows, and add its marks to the list."""
    if part.is_attachment:
        marks.append(f"attachment:{part.media_type.decode()}")
    if part.media_type == HEADER or not part.content:
        return ""
    text = decoder.decode_part(part.content, part.charset)
    if part.media_type != b"text/html":
        marks += describe_links(text, ())
        return text
    page = read_page(text)
    marks += [*describe_links(page.text, page.links), *[HIDDEN_TEXT] * page.has_hidden_text]
    return page.text


def read_header(
    parts: list[Part], number: int, decoder: MessageDecoder
) -> tuple[list[int], list[str]]:
    """Return the position in FIELDS, and the value, of each field that we read in a header part."""
    header = parts[number].content
    if is_plain := is_plain_ascii(header):
        text = "\n" + header.decode("ascii")
    else:
        text = _decode_raw_header(header, parts[number : number + 9], decoder)
    pieces = _FIELD.split(text)
    fields, values = [_POSITIONS[name.lower()] for name in pieces[1::3]], pieces[2::3]
    for position, field in enumerate(fields):
        if field == _RECEIVED:  # It ends in a queue id and a date, which never come again.
            values[position] = values[position].rsplit(";", 1)[0].partition(" id ")[0]
    if is_plain and "=?" not in text:
        return fields, values
    return fields, [decode_value(value, decoder) for value in values]


def decode_value(value: str, decoder: MessageDecoder) -> str:
    """Return the text of a field's value."""
    return decode_words(value, decoder).replace(VALUE_END, " ")


def _decode_raw_header(header: bytes, parts: list[Part], decoder: MessageDecoder) -> str:
    """Decode an 8-bit header. It has no label, but senders write it as they write the text."""
    header = compile_fields().sub(
        b"", b"\n" + header
    )  # What a filter added must not sway the choice.
    text = next((part for part in parts if part.media_type.startswith(b"text/")), None)
    if text is None or b"\0" in text.content:  # A header is never in UTF-16.
        return MessageDecoder().decode(header)
    if (
        is_plain_ascii(text.content)
        and not header.isascii()
        and "\ufffd" not in (utf8 := header.decode("utf-8", "replace"))
    ):
        return utf8  # RFC 6532 allows this, whatever the text's label.
    return decoder.decode(header, text.charset)


def summarise_header(message: bytes) -> dict[str, str]:
    """Return a canonical message's From, To, Subject and Date, as a mail program lists them.

    >>> summarise_header(b"Subject: =?utf-8?q?caf=C3=A9?=\\n noir\\n\\nHello")["subject"]
    'café noir'
    """
    header, decoder = find_original(message).header[:LONGEST_HEADER], MessageDecoder()
    summary = dict.fromkeys(SUMMARY_FIELDS, "")
    for name, value in reversed(_SUMMARY_FIELD.findall(header)):
        text = decode_words(decoder.decode(value, parse_content(header).charset), decoder)
        summary[name.decode().lower()] = " ".join(text.split())
    return summary
