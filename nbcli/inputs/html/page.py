"""Split HTML into tags and text as the standard does, and return the text and links that show."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import compress, count
from typing import NamedTuple

from nbcli.inputs.html.elements import BLOCKS, OpenElements
from nbcli.inputs.html.styles import PLAIN, Style, Stylesheet

MOST_TAGS = 50_000

_SPACE = r"\t\n\f\r "
_NAME_END = rf"(?=[{_SPACE}/>])"
_VALUE = rf"""[{_SPACE}]*+=[{_SPACE}]*+("[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+)"""
_ATTRIBUTE = rf"([^{_SPACE}/>][^{_SPACE}/>=]*+)(?:{_VALUE})?+"
# Only a quoted value can hold a >, so a tag with no quote takes the quick way. Anything left open
# runs to the end, as in a browser, so no match is ever tried twice.
_UNCAPTURED_ATTRIBUTE = re.sub(r"\((?!\?)", "(?:", _ATTRIBUTE)
_ATTRIBUTES = rf"""(?:[^>"']*+(?=>)|(?:[{_SPACE}/]++|{_UNCAPTURED_ATTRIBUTE})*+)"""
_HREF = rf"(?i:href)(?![^{_SPACE}/>=])"
_UP_TO_HREF = rf"(?:[{_SPACE}/]++|(?!{_HREF}){_UNCAPTURED_ATTRIBUTE})*+{_HREF}{_VALUE}"
_MARKUP = (
    rf"(/?[a-zA-Z][^{_SPACE}/>]*+)({_ATTRIBUTES})>?"
    r"|!--(?:-?>|.*?(?:--!?>|\Z))"
    r"|[!?/][^>]*+>?"
)
# Elements whose content never shows. One that holds its own start tag is left to the slow way.
_UNSEEN_ELEMENT = "|".join(
    rf"{name}{_NAME_END}{_ATTRIBUTES}(?:[^<]++|<(?!/?{name}{_NAME_END}))*+(?=</|\Z)"
    for name in ("title", "style", "script", "iframe")
)
_RAW_TEXT = frozenset(
    ["iframe", "noembed", "noframes", "plaintext", "script", "style", "textarea", "title", "xmp"]
)
_RARE_TAGS = _RAW_TEXT | {"template", "svg", "math"}
# The other signs that a page needs its elements followed. Each starts with a literal, which makes
# it quick to seek. The last is a tag in mid-word, which splits the word only if a browser heeds it.
_SIGNS = (
    *(rf"{name}\s*+[:/]" for name in ("display", "visibility", "opacity", "overflow")),
    r"hidden(?<=[\s\"'/]hidden)(?<!=[\"']hidden)",
    r"font(?:-size)?\s*+:\s*+[0.+-]",
    r"<(?<=[a-z]<)(?:/\w+|t[dhr])>[a-z]",
)
_FRAGMENT_TAG = (
    r"</?(a|b|blockquote|br|code|div|em|font|h[1-6]|hr|i|img|li|ol|p|pre|small|span|strong|sub|sup"
    r"""|table|td|th|tr|u|ul)(?:\s++[\w-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]++))*+\s*+/?>"""
)
_SNIFFED_CHARACTERS = 2000


class Page(NamedTuple):
    """What a reader sees of some HTML."""

    text: str
    links: list[tuple[str, str]]  # each one's address and text
    has_hidden_text: bool = False


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, since most mail has no HTML."""
    return re.compile(pattern, re.DOTALL | re.ASCII)


def read_page(markup: str) -> Page:
    """Return what a browser would show, up to MOST_TAGS tags.

    >>> read_page("<p>Cheap wat<b hidden>zq</b>ches").text.split()
    ['Cheap', 'watches']
    """
    lower = (markup := markup.replace("\0", "")).lower()
    is_simple = not any(_compile(sign).search(lower) for sign in _SIGNS)
    return (is_simple and _strip_tags(markup)) or follow_elements(markup)


def follow_elements(markup: str) -> Page:
    """Read any page, a tag at a time."""
    elements, stylesheet, position = OpenElements(), Stylesheet(), 0
    anchors: list[tuple[str | None, int]] = []  # at each <a> and </a>: its address, and the piece
    find_markup = _compile(f"<(?:{_MARKUP})").search
    may_matter = _compile("(?i)style|class|id\\b|hidden|size|href").search
    for _ in range(MOST_TAGS):
        match = find_markup(markup, position)
        if text := markup[position : match.start() if match else None]:
            elements.add_text(decode_entities(text))
        if match is None:
            break
        name, position = (match[1] or "").lower(), match.end()
        attributes: Mapping[str, str] = {}
        if name.startswith("/"):
            elements.end(name[1:])
        elif name:
            is_raw = name in _RAW_TEXT and not elements.is_foreign
            if may_matter(match[2]):
                attributes = _parse_attributes(match[2])
            style = _find_style(stylesheet, attributes, match[2]) if attributes else PLAIN
            elements.start(name, style, match[2].endswith("/"))
            if is_raw:
                text = markup[position : (position := _find_raw_end(markup, position, name))]
                elements.add_text(decode_entities(text) if name == "textarea" else text)
                stylesheet.add(text if name == "style" else "")
        elif elements.is_foreign and match[0].startswith("<![CDATA["):
            end = (markup.find("]]>", match.start()) + 1 or len(markup) + 1) - 1
            elements.add_text(markup[match.start() + len("<![CDATA[") : end])
            position = end + len("]]>")
        if name in ("a", "/a", "area"):
            anchors.append((attributes.get("href"), len(elements.pieces)))
    pieces = elements.pieces
    return Page("".join(pieces), _list_links(anchors, pieces), elements.has_hidden_text)


def _find_style(stylesheet: Stylesheet, attributes: Mapping[str, str], written: str) -> Style:
    if "&" in written:
        attributes = {name: decode_entities(value) for name, value in attributes.items()}
    return stylesheet.find_style(attributes)


def _strip_tags(markup: str) -> Page | None:
    """Read a page on which everything shows, unless it has a rare tag. One split does it."""
    parts = _compile(f"<(?:(?=[sStTiI])(?i:{_UNSEEN_ELEMENT})|{_MARKUP})").split(markup, MOST_TAGS)
    if len(parts) > 3 * MOST_TAGS:
        parts[-1] = ""
    names, attributes = parts[1::3], parts[2::3]
    lowered = {name: (name or "").lower() for name in set(names)}
    if not _RARE_TAGS.isdisjoint(lowered.values()):
        return None
    gaps = {name: _GAPS.get(lower, "") for name, lower in lowered.items()}
    link_tags = {name for name, lower in lowered.items() if lower in ("a", "/a", "area")}
    places = list(compress(count(), map(link_tags.__contains__, names)))
    hrefs = map(_compile(_UP_TO_HREF).match, map(attributes.__getitem__, places))
    anchors = [
        (_unquote(href[1]) if href else None, 2 * at + 1)
        for at, href in zip(places, hrefs, strict=True)
    ]
    del parts[2::3]
    parts[1::2] = map(gaps.__getitem__, names)
    links = [(address, decode_entities(text)) for address, text in _list_links(anchors, parts)]
    return Page(decode_entities("".join(parts)), links)


_GAPS = {slash + name: " " for name in BLOCKS for slash in ("", "/")}


def _parse_attributes(text: str) -> dict[str, str]:
    """Return a tag's attributes, with their entities. Of two with one name, the first stands."""
    pairs = reversed(_compile(_ATTRIBUTE).findall(text))
    return {name.lower(): _unquote(value) for name, value in pairs}


def _unquote(value: str) -> str:
    return value[1:-1] if value[:1] in "\"'" else value


def _find_raw_end(markup: str, start: int, name: str) -> int:
    """Find the end tag of an element whose content is not markup."""
    if name == "plaintext":
        return len(markup)
    # A script's comment may hold a whole script of its own, with an end tag that ends only that.
    marks = rf"(?i)</{name}{_NAME_END}" + (f"|<script{_NAME_END}|<!(?=--)|-->" * (name == "script"))
    is_escaped = is_nested = False
    for mark in _compile(marks).finditer(markup, start):
        if mark[0][1] == "/" and not is_nested:
            return mark.start()
        is_escaped = mark[0] == "<!" or (is_escaped and mark[0] != "-->")
        is_nested = is_escaped and (mark[0][1] in "sS" or (is_nested and mark[0] == "<!"))
    return len(markup)


def _list_links(anchors: list[tuple[str | None, int]], pieces: list[str]) -> list[tuple[str, str]]:
    ends = [start for _, start in anchors[1:]] + [len(pieces)]
    return [
        (decode_entities(address), "".join(pieces[start:end]))
        for (address, start), end in zip(anchors, ends, strict=False)
        if address
    ]


def decode_entities(text: str) -> str:
    """Turn &amp; and its like into the characters that they stand for."""
    if "&" not in text or "&" not in (text := text.replace("&nbsp;", " ")):
        return text
    import html

    # Python refuses to read a number of thousands of digits, and none is a character.
    if "&#" in text:
        text = _compile(r"&#(?=\d{10})0*+(\d{0,9})\d*").sub(r"&#0\1", text)
    return html.unescape(text)


def looks_like_html(text: str) -> bool:
    """Say whether a text is a whole page, and doesn't just mention a tag."""
    start = text[:_SNIFFED_CHARACTERS].lstrip().lower()
    return start.startswith("<") and ("<html" in start or "<body" in start)


def strip_fragments(text: str) -> str:
    """Remove the common tags and entities that scraping leaves in a text, and nothing else.

    >>> strip_fragments("Fine &amp; dandy<br />if a<b, mail <ada@example.org>")
    'Fine & dandy if a<b, mail <ada@example.org>'
    """
    if "<" in text:
        text = _compile(f"(?i){_FRAGMENT_TAG}").sub(lambda tag: _GAPS.get(tag[1].lower(), ""), text)
    if "&" in text:
        text = _compile(r"&#?\w{1,10};").sub(lambda entity: decode_entities(entity[0]), text)
    return text
