"""Workers on a Dask cluster. Dask schedules, and reruns the tasks of a worker that dies."""

import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import nbcli
from nbcli.errors import BusyError, NbcliError, UsageError

_CONNECT_SECONDS = 10


@contextmanager
def cluster_pool(
    address: str, shared: object, paths: list[str], run: Callable[..., Any]
) -> Iterator[tuple[int, Callable[..., Any]]]:
    """The number of workers, and a function that submits `run(function, shared, task)`."""
    try:
        import distributed
    except ImportError:
        raise NbcliError(
            '--cluster needs Dask. In nbcli\'s source folder, run: pip install ".[cluster]"'
        ) from None
    with _connected(distributed, address) as client:
        workers = _checked_workers(client, address, paths)
        # Every worker gets a copy, so that it outlives any one of them.
        [held] = client.scatter([shared], broadcast=True, hash=False)

        def submit(function: object, task: object) -> Any:
            # As bytes, or Dask would search the task, item by item, for keys of its own.
            return client.submit(_run_packed, run, function, held, pickle.dumps(task), pure=False)

        try:
            yield workers, submit
        except (distributed.KilledWorker, CancelledError) as error:
            raise BusyError(
                f"{address}: the cluster lost its scheduler or too many workers. Nothing was "
                "changed. See its logs, and try again."
            ) from error


def _run_packed(run: Callable[..., Any], function: object, shared: object, task: bytes) -> Any:
    return run(function, shared, pickle.loads(task))


def _connected(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"--cluster {address}: give an address like tcp://host:8786.") from error
    except OSError as error:
        raise BusyError(
            f"{address}: no Dask scheduler answered in {_CONNECT_SECONDS} s. "
            "Check the address, and that dask scheduler is running."
        ) from error


def _checked_workers(client: Any, address: str, paths: list[str]) -> int:
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError:
        raise BusyError(f"{address}: the cluster has no workers. Start dask worker.") from None

    # Defined in here so that it travels as code: the worker may have no nbcli to find it in.
    def survey(paths: list[str]) -> tuple[str, list[str]]:
        try:
            version = "nbcli " + __import__("nbcli").__version__
        except (ImportError, AttributeError):
            version = "no nbcli"
        return version, [path for path in paths if not os.access(path, os.R_OK)]

    answers = client.run(survey, paths)
    for worker, (version, unseen) in answers.items():
        if version != f"nbcli {nbcli.__version__}":
            raise NbcliError(
                f"worker {worker} has {version}, and this is nbcli {nbcli.__version__}. "
                "Install the same version on every worker."
            )
        if unseen:
            raise NbcliError(
                f"{unseen[0]}: worker {worker} can't read it. Workers must share the files, "
                "under the same paths."
            )
    return len(answers)
