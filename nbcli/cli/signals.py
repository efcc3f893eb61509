"""Make Ctrl-C and SIGTERM stop a command quietly, whatever code is running when they come.

Each becomes an exception, here called a stop. As it unwinds the stack, it ends the workers and
removes temporary files, which dying on the spot would not.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_STOPS = (KeyboardInterrupt, SystemExit)


def handle_signals() -> None:
    """Set the process up to stop on either signal."""
    sys.unraisablehook = _raise_lost_stop
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


@contextmanager
def unwrap_stops() -> Iterator[None]:
    """Raise a stop as itself, if the code that it interrupted turned it into another error."""
    try:
        yield
    except BaseException as error:
        if stop := _find_stop(error):
            raise stop from None
        raise


def _find_stop(error: BaseException) -> BaseException | None:
    """Return any stop that an error is, holds as a group, or was raised in answer to."""
    related = [error]
    for each in related:  # The list grows as it is read.
        if isinstance(each, _STOPS):
            return each
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        # A member that is raised again has its own group as its context, which makes a loop.
        related += [one for one in (*members, each.__context__) if one and one not in related]
    return None


def _raise_lost_stop(lost: "sys.UnraisableHookArgs") -> None:
    """Stop after all, if the signal came while a finaliser such as `__del__` was running.

    Python can't raise an exception out of a finaliser. It hands it to this hook and goes on.
    """
    stop = lost.exc_value
    if not isinstance(stop, _STOPS):
        sys.__unraisablehook__(lost)
        return

    def raise_stop(frame: FrameType, *_: object) -> None:
        if frame.f_code is not _raise_lost_stop.__code__:  # Raised here, it would be lost for good.
            raise stop

    # Python calls a profile function at the next call or return, and removes it once it raises.
    sys.setprofile(raise_stop)
