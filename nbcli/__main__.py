"""Set the process up, run one command, and turn its errors into messages and exit codes."""

import atexit
import os
import sys
from contextlib import suppress

from nbcli.cli import stderr
from nbcli.cli.signals import handle_signals, unwrap_stops
from nbcli.common.errors import ExitCode, NbcliError
from nbcli.common.process import tune_process
from nbcli.delivery.passthrough import pass_on


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit code."""
    # An option before the command is a mistake, but there is a message to look after even so.
    is_filter = "filter" in arguments and (arguments[0] == "filter" or arguments[0][:1] == "-")
    if is_filter and not (sys.stdin and sys.stdin.isatty()):
        return _run_filter(arguments)
    return _run(arguments)


def _run_filter(arguments: list[str]) -> int:
    """Run the filter. On any failure, pass the mail on unchanged and ask for another try."""
    try:
        if _run(arguments) == ExitCode.DONE:
            return ExitCode.DONE
    except (Exception, SystemExit) as error:
        stderr.Log().error(f"the filter failed: {error!r}")
    with suppress(OSError, AttributeError):  # Either stream may be full or closed.
        pass_on()
    return ExitCode.TRY_LATER


def _run(arguments: list[str]) -> int:
    with stderr.open_log() as log:
        try:
            with unwrap_stops():
                from nbcli.cli.app import run_command

                code = run_command(arguments)
        except KeyboardInterrupt:
            return ExitCode.INTERRUPTED
        except BrokenPipeError:
            return ExitCode.CLOSED_PIPE
        except NbcliError as error:
            log.error(stderr.describe(error))
            return error.exit_code
        except OSError as error:
            log.error(f"{error.filename or 'input or output'}: {error.strerror or error}.")
            return ExitCode.FAILED
        except MemoryError:
            log.error("out of memory. Try less input at a time, or fewer jobs.")
            return ExitCode.FAILED
        return ExitCode.SKIPPED if log.skipped and not code else code


def main() -> None:
    """Run the process's command line, and exit."""
    codes: list[int] = []
    atexit.register(_leave, codes)  # Registered first, it runs after every library's own clean-up.
    with suppress(MemoryError):  # The command reports that, in its own way.
        tune_process()
    handle_signals()
    code = run(sys.argv[1:])
    if code in (ExitCode.CLOSED_PIPE, ExitCode.FAILED, ExitCode.TRY_LATER):
        # Python flushes stdout once more as it exits, and would complain if that fails again.
        with suppress(OSError):
            sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    codes.append(code)
    sys.exit(code)


def _leave(codes: list[int]) -> None:
    """End the process without freeing its objects one by one, which is a tenth of a short run."""
    with suppress(OSError, ValueError, AttributeError, IndexError):  # Then Python ends it as usual.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0])


if __name__ == "__main__":
    main()
