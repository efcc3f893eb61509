"""A batch of documents as a sparse matrix of features.

The features are every token, the shape of each token with digits, and adjacent pairs.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbcli.records.document import BODY, SHAPE, Document
from nbcli.text.folding import folded
from nbcli.text.hashing import Indices, first_of_each, hash_spans
from nbcli.text.scanning import LONGEST_TOKEN, token_spans
from nbcli.text.vocabulary import FIELD_SHIFT, ID_BITS, Keys, Vocabulary, gathered

# Raise this with any change to which features a document gives: a model's counts depend on it.
TOKENISER_VERSION = 1
PAIRED_TOKENS = 500
BATCH_CHARACTERS = 1 << 20

# An occurrence is [field: 4 bits][first token: 24][second token: 24][document: 12]. One sort of
# these brings a feature's documents together, and puts repeats side by side.
_DOCUMENT_BITS = 12
_BATCH_ID_BITS = 24
_FIRST_SHIFT = _DOCUMENT_BITS + _BATCH_ID_BITS
MOST_DOCUMENTS = 1 << _DOCUMENT_BITS

_PADDING = b" " * LONGEST_TOKEN
_DIGITS_AS_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_LETTERS_AS_A = bytes(byte if byte in b" 9" else ord("a") for byte in range(256))


class FeatureMatrix(NamedTuple):
    """Compressed by feature: feature i is in documents[starts[i] : starts[i + 1]], in order."""

    vocabulary: Vocabulary
    keys: Keys  # sorted
    starts: Indices
    documents: Indices  # A document is listed once for each occurrence, or once in all.

    def columns(self, chosen: Indices) -> tuple[Indices, Indices]:
        """The `starts` and `documents` of only these features."""
        sizes = np.diff(self.starts)
        is_chosen = np.zeros(len(sizes), bool)
        is_chosen[chosen] = True
        starts = np.concatenate([[0], np.cumsum(sizes[chosen])])
        return starts, self.documents[np.repeat(is_chosen, sizes)]


def batches_of(documents: Iterable[Document]) -> Iterator[slice]:
    """Runs of documents to take at once: enough to pay for the calls, few enough for the cache."""
    start = size = end = 0
    for end, document in enumerate(documents, 1):
        size += document.size
        if size >= BATCH_CHARACTERS or end - start == MOST_DOCUMENTS:
            yield slice(start, end)
            start, size = end, 0
    if end > start:
        yield slice(start, end)


def feature_matrix(documents: Sequence[Document], ngrams: int, *, repeats: bool) -> FeatureMatrix:
    vocabulary, found = _occurrences(documents, ngrams)
    found.sort()
    if not repeats:
        found = found[_differs_from_last(found)]
    features = found >> np.uint64(_DOCUMENT_BITS)
    starts = np.flatnonzero(_differs_from_last(features))
    found &= MOST_DOCUMENTS - 1
    return FeatureMatrix(
        vocabulary, _keys(features[starts]), np.append(starts, len(found)), found.view(np.intp)
    )


def feature_names(documents: Sequence[Document], ngrams: int) -> list[list[str]]:
    """Each document's features as text, repeats included: its tokens, then shapes, then pairs."""
    vocabulary, found = _occurrences(documents, ngrams)
    names: list[list[str]] = [[] for _ in documents]
    owners = (found & (MOST_DOCUMENTS - 1)).tolist()
    for owner, name in zip(
        owners, vocabulary.names(_keys(found >> np.uint64(_DOCUMENT_BITS))), strict=True
    ):
        names[owner].append(name)
    return names


def _differs_from_last(values: Keys) -> NDArray[np.bool_]:
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def _keys(features: Keys) -> Keys:
    """From a batch's narrow layout to a model's."""
    mask = (1 << _BATCH_ID_BITS) - 1
    keys = features & np.uint64(mask)
    keys |= (features & mask << _BATCH_ID_BITS) << (ID_BITS - _BATCH_ID_BITS)
    keys |= features >> 2 * _BATCH_ID_BITS << FIELD_SHIFT
    return keys


class _Segments(NamedTuple):
    """All the bodies and then all the header values, end to end."""

    text: bytes
    starts: Indices  # of each segment, and the end of the last
    tags: Keys  # each segment's field and document, placed as in an occurrence


def _segments(documents: Sequence[Document]) -> _Segments:
    bodies, fields, values = zip(*documents, strict=True)
    pieces = [
        (text if text.isascii() else folded(text)).encode(errors="replace")
        for text in chain(bodies, *values)
    ]
    sizes = np.fromiter(map(len, pieces), np.intp, len(pieces))
    numbers = np.arange(len(documents), dtype=np.uint64)
    owners = np.concatenate([numbers, np.repeat(numbers, list(map(len, fields)))])
    all_fields = np.fromiter(chain([BODY] * len(documents), *fields), np.uint64, len(pieces))
    return _Segments(
        b" ".join([b"", *pieces, _PADDING]).lower(),
        np.concatenate([[0], np.cumsum(sizes + 1)]),
        all_fields << FIELD_SHIFT | owners,
    )


def _occurrences(documents: Sequence[Document], ngrams: int) -> tuple[Vocabulary, Keys]:
    assert 0 < len(documents) <= MOST_DOCUMENTS
    text, segment_starts, segment_tags = _segments(documents)
    starts, lengths = token_spans(text, int(segment_starts[len(documents)]))
    first_tokens = starts.searchsorted(segment_starts)
    sizes = np.diff(first_tokens)
    hashes = hash_spans(text, starts, lengths)
    distinct, tokens = first_of_each(hashes)
    vocabulary, ids, paired_ids, shape_ids = _with_digit_forms(
        text, starts[distinct], lengths[distinct]
    )

    tags = np.repeat(segment_tags, sizes)
    found = [tags | (ids << _FIRST_SHIFT)[tokens]]
    shaped = np.flatnonzero((shape_ids != 0)[tokens[: first_tokens[len(documents)]]])
    found.append(tags[shaped] | (SHAPE << FIELD_SHIFT) | shape_ids[tokens[shaped]] << _FIRST_SHIFT)
    if ngrams == 2:
        pairs = np.clip(sizes, 1, PAIRED_TOKENS) - 1
        left = np.repeat(first_tokens[:-1] - (np.cumsum(pairs) - pairs), pairs)
        left += np.arange(len(left))
        first = (paired_ids << _FIRST_SHIFT)[tokens[left]]
        found.append(tags[left] | first | (paired_ids << _DOCUMENT_BITS)[tokens[1:][left]])
    return vocabulary, np.concatenate(found)


def _with_digit_forms(
    text: bytes, starts: Indices, lengths: Indices
) -> tuple[Vocabulary, Keys, Keys, Keys]:
    """The vocabulary and, for each distinct token, the ids of itself, its form in a pair and its
    shape. For "x86" those are "x86", "x99" and "a99". A token without digits has no shape.
    """
    spelt = _spaced(text, starts, lengths)
    spaced_starts = np.cumsum(lengths + 1) - lengths - 1
    is_digit = np.frombuffer(spelt.translate(_DIGITS_AS_NINES), np.uint8) == ord("9")
    has_digit = np.zeros(len(starts), bool)
    has_digit[spaced_starts.searchsorted(np.flatnonzero(is_digit), "right") - 1] = True
    nines = _spaced(text, starts[has_digit], lengths[has_digit]).translate(_DIGITS_AS_NINES)
    shapes = re.sub(b"aa+", b"a", nines.translate(_LETTERS_AS_A))

    forms = spelt + nines + shapes
    ends = np.flatnonzero(np.frombuffer(forms, np.uint8) == ord(" "))
    form_lengths = np.diff(ends, prepend=-1) - 1
    hashes = hash_spans(forms + _PADDING, ends - form_lengths, form_lengths)
    distinct, ranks = first_of_each(hashes)
    order = np.argsort(hashes[distinct])
    distinct = distinct[order]
    vocabulary = gathered(
        np.frombuffer(forms, np.uint8),
        (ends - form_lengths)[distinct],
        form_lengths[distinct],
        hashes[distinct],
    )
    by_rank = np.empty(len(order), np.uint64)
    by_rank[order] = np.arange(1, len(order) + 1)
    ids, digit_ids = np.split(by_rank[ranks], [len(starts)])
    paired_ids, shape_ids = ids.copy(), np.zeros_like(ids)
    paired_ids[has_digit], shape_ids[has_digit] = digit_ids.reshape(2, -1)
    return vocabulary, ids, paired_ids, shape_ids


def _spaced(text: bytes, starts: Indices, lengths: Indices) -> bytes:
    """The tokens, each followed by a space."""
    ends = np.cumsum(lengths + 1)
    sources = np.repeat(starts - (ends - lengths - 1), lengths + 1)
    sources += np.arange(len(sources))
    sources[ends - 1] = 0  # The text starts with a space.
    return np.frombuffer(text, np.uint8)[sources].tobytes()
