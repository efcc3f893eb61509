"""What can go wrong. A message says where, what was found and what to do."""

import warnings
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from itertools import islice
from types import UnionType
from typing import Any


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    SKIPPED = 3
    TRY_LATER = 75
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class NbcliError(Exception):
    """The base of every error that nbcli raises. Nothing was changed."""

    exit_code = ExitCode.FAILED


class InputError(NbcliError):
    """Documents, tables, sequences or evidence that can't be used."""


class ModelError(NbcliError):
    """A model or spec that can't be opened, or can't do what was asked."""


class UsageError(NbcliError):
    """Arguments that make no sense, whatever the files hold."""

    exit_code = ExitCode.USAGE


class BusyError(NbcliError):
    """The same call may work later."""

    exit_code = ExitCode.TRY_LATER


class NbcliWarning(UserWarning):
    """Something the user should know. The work goes on."""


class SkippedWarning(NbcliWarning):
    """One input was left out, and the rest of the batch goes on."""


def note(message: str) -> None:
    warnings.warn(message, NbcliWarning, stacklevel=2)


def skip(message: str) -> None:
    if (skips := _skips.get()) is not None:
        skips.append(None)
    warnings.warn(message, SkippedWarning, stacklevel=2)


_skips: ContextVar[list[None] | None] = ContextVar("skips", default=None)


@contextmanager
def skips_counted() -> Iterator[Sized]:
    """Its length is the number of inputs skipped so far in the block."""
    skips: list[None] = []
    token = _skips.set(skips)
    try:
        yield skips
    finally:
        _skips.reset(token)


def at_least(least: int, value: int, flag: str) -> int:
    """For Python's callers, whose numbers the command line hasn't checked."""
    if value < least:
        raise UsageError(f"{flag} {value}: give {least} or more.")
    return value


def iterated(inputs: object, single: type | UnionType) -> Iterable[Any]:
    """The inputs of a method that takes one of the type `single`, or an iterable of them."""
    if isinstance(inputs, single):
        return [inputs]
    if not isinstance(inputs, Iterable):
        raise UsageError(f"can't read a {type(inputs).__name__}. Give a path, or the data itself.")
    return inputs


def quoted(text: str, most: int = 60) -> str:
    """Users' text, short enough for a message."""
    return f'"{text}"' if len(text) <= most else f'"{text[:most]}..."'


def listed(names: Iterable[str], most: int = 20) -> str:
    """The valid choices, few enough for a message."""
    shown = [name if len(name) <= 40 else name[:40] + "..." for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"
