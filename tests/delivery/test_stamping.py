import email
import re

import pytest
from hypothesis import given, settings

from nbcli.inputs.mail.stamp import drop_fields, quote_word, stamp_message
from nbcli.inputs.streams import BLOCK_BYTES
from tests.delivery.mails import SEPARATOR, mails, odd, odd_unforged

FIELDS = {"X-Nbcli": "spam"}
STAMP = b"X-Nbcli: spam\n"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"", STAMP),
        (b"no header", STAMP + b"no header"),
        (b"\nX-Nbcli: in the body\n", STAMP + b"\nX-Nbcli: in the body\n"),
        (b"A: b\nX-Nbcli: ham", STAMP + b"A: b\n"),
        (b"A: b\rX-Nbcli: ham\r\rc\r", b"X-Nbcli: spam\rA: b\r\rc\r"),
        (b"From : a@example.com\n", STAMP + b"From : a@example.com\n"),
        (SEPARATOR + b">From b\nA: b\n", SEPARATOR + b">From b\n" + STAMP + b"A: b\n"),
        (b"\xef\xbb\xbfX-Nbcli: ham\nA: b\n", STAMP + b"A: b\n"),
        # procmail looks for a field at the start of a line.
        (b"\xef\xbb\xbfA: b\n", STAMP + b"\xef\xbb\xbfA: b\n"),
        (b" indented\nA: b\n", b" indented\n" + STAMP + b"A: b\n"),
        (b"A: b\nbroken\nX-Nbcli: ham\n\n", STAMP + b"A: b\nbroken\n\n"),
        (b"A: b\n\r\nX-Nbcli: ham\n\n", STAMP + b"A: b\n\r\n\n"),
        (b"A: b\nC: d\r\n\r\nX-Nbcli: x\r\n", STAMP + b"A: b\nC: d\r\n\r\n"),
    ],
)
def test_odd_messages(raw, expected):
    assert stamp_message(raw, FIELDS) == expected


@pytest.mark.parametrize("rest", [b"\n", b"X-Nbcli: mid-line\n"])
def test_a_line_longer_than_a_block_is_still_one_line(rest):
    long = b"A: ".ljust(BLOCK_BYTES, b"a") + rest
    forged = b"X-Nbcli: ".ljust(BLOCK_BYTES, b"a") + rest
    assert stamp_message(long + forged + b"\nbody", FIELDS) == STAMP + long + b"\nbody"


@settings(max_examples=150)
@given(mails())
def test_only_the_stamp_is_added_and_only_forgeries_go(mail):
    before, honest, forged, newline = mail
    result = stamp_message(before + forged, FIELDS)
    assert result == before + b"X-Nbcli: spam" + newline + honest
    assert email.message_from_bytes(result).get_all("X-Nbcli") == ["spam"]


@settings(max_examples=150)
@given(mails())
def test_dropping_a_field_leaves_the_honest_mail(mail):
    before, honest, forged, _ = mail
    assert drop_fields(before + forged, FIELDS) == before + honest


@settings(max_examples=300)
@given(odd_unforged)
def test_any_bytes_survive(raw):
    result = stamp_message(raw, FIELDS)
    at = result.index(b"X-Nbcli: spam")
    assert re.match(rb"\r?\n|\r", result[at + 13 :])
    assert raw in (result[:at] + result[at + size :] for size in (14, 15))


@settings(max_examples=300)
@given(odd)
def test_stamping_again_only_changes_the_verdict(raw):
    assert stamp_message(stamp_message(raw, {"X-Nbcli": "unsure"}), FIELDS) == stamp_message(
        raw, FIELDS
    )


def test_a_label_cannot_break_out_of_its_field():
    assert quote_word("a b;\r\nBcc: 垃,") == "a%20b%3B%0D%0ABcc:%20%E5%9E%83%2C"
