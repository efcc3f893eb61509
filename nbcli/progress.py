"""Long work reports here after each batch. Nobody listens unless the command line does."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[int, str], None] | None] = ContextVar("listener", default=None)


def advance(amount: int, unit: str) -> None:
    """Say that `amount` more of `unit` ("documents", "iterations") are done."""
    if callback := listener.get():
        callback(amount, unit)
