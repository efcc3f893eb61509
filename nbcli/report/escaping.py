"""Users' text stays text, in a terminal, a spreadsheet or a line of JSON."""

import re

# Control characters, line separators, the marks that reorder a line, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def printable(text: str) -> str:
    r"""`text` on one line, with anything that a terminal would obey spelt as \n, \x1b and so on."""
    return text if text.isprintable() else _UNPRINTABLE.sub(_spelt, text)


def tsv_cell(text: str) -> str:
    text = _not_a_formula(printable(text.replace("\\", "\\\\")))
    # CSV readers and spreadsheets take a leading quote as the start of a quoted cell.
    return _in_quotes(text) if text.startswith('"') else text


def csv_cell(text: str) -> str:
    text = _not_a_formula(printable(text))
    return _in_quotes(text) if '"' in text or "," in text or ";" in text else text


def json_line(text: str) -> str:
    """Encoded JSON, with the unprintable characters that JSON allows escaped as well."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _spelt(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def _not_a_formula(text: str) -> str:
    start = text.lstrip()
    if start.startswith(("=", "+", "-", "@")) and start != "-" and not _NUMBER.fullmatch(start):
        return "'" + text
    return text


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
