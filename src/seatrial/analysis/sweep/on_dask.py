"""Makes runs on a Dask cluster. Tasks name only the standard library, so its scheduler needs no seatrial."""

import asyncio
import logging
import operator
import pickle
import pkgutil
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from seatrial.analysis.processes import in_processes
from seatrial.analysis.sweep.inputs import BUILD, Inputs, packed, scratch_folder, unpack
from seatrial.analysis.sweep.run import Outcome, SweepRun, make_run, outcome_of
from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.version import __version__

CONNECT_SECONDS = 10
_LOOK_UP_SECONDS = 2


def runs_on_dask(
    address: str, inputs: Inputs, folder: Path, runs: Sequence[SweepRun], tell: Callable[[str], None]
) -> Generator[tuple[int, Outcome], None, None]:
    """Each run's number and outcome, as they finish. Dask gives a lost worker's runs to another."""
    with _connected(address) as client:
        _check_workers(client)
        name = f"seatrial-{uuid.uuid4().hex}"
        function = client.submit(pkgutil.resolve_name, f"{__name__}:run_on_worker", key=f"{name}-function")
        # Unlike scattered data, a task's result can be had again when the workers that held it are gone.
        files = client.submit(bytes, packed(folder), key=f"{name}-files")
        done: SimpleQueue[Any] = SimpleQueue()
        futures = {}
        for number, run in enumerate(runs):
            call = BUILD, files, pickle.dumps((inputs, run))
            future = client.submit(operator.call, function, *call, key=f"{name}-{number}", priority=-number)
            future.add_done_callback(done.put)
            futures[future.key] = number, future
        had_workers = True
        while futures:
            try:
                future = done.get(timeout=_LOOK_UP_SECONDS)
            except Empty:
                has_workers = _has_workers(client, address)
                if had_workers and not has_workers:
                    tell(f"the Dask scheduler at {address} has no workers; waiting for one")
                had_workers = has_workers
                continue
            yield futures.pop(future.key)[0], _outcome(client, address, future)


def run_on_worker(wanted: str, files: bytes, call: bytes) -> tuple[Any, ...]:
    """In a process of its own, so that a run that crashes does not take the worker with it."""
    if wanted != BUILD:  # It joined after the check.
        raise SeatrialError(f"it has seatrial {BUILD}, not {wanted}")
    inputs, run = pickle.loads(call)
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with scratch_folder() as folder:
        unpack(files, folder)
        answers = [*in_processes(make_run, [(inputs, folder, run)], 1, is_wanted=lambda: task.state != "cancelled")]
    return tuple(outcome_of(answers[0][1] if answers else SeatrialError("the run was cancelled")))


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError("--dask needs Dask; install it with pip install 'seatrial[dask]'") from None
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):  # They log what is reported here.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        host, port = distributed.comm.get_address_host_port(address)
        if not host or not 0 < port < 2**16:
            raise ValueError("it needs a host and a port")
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"--dask {address} is no address like tcp://HOST:8786: {error}") from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            asyncio.run(asyncio.wait_for(_greet(distributed, address), 2 * CONNECT_SECONDS))
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            text = f"cannot reach a Dask scheduler at {address} ({str(error) or 'no answer'})"
            raise SeatrialError(f"{text}; check the address, and that it is running") from None
        with client:
            yield client


async def _greet(distributed: Any, address: str) -> None:
    """A client that fails to start may hang as it is collected, so a plain connection goes first."""
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, timeout=CONNECT_SECONDS, connection_args=security) as other:
        if (role := (await other.identity())["type"]) != "Scheduler":
            raise OSError(f"a {role} answers there")


def _check_workers(client: Any) -> None:
    for name, ours in (("seatrial:__version__", __version__), (f"{Inputs.__module__}:BUILD", BUILD)):
        for worker, theirs in sorted(client.run(pkgutil.resolve_name, name, on_error="return").items()):
            if isinstance(theirs, OSError) or theirs == ours:  # One that has just died gets no runs.
                continue
            has = f"has seatrial {theirs}" if isinstance(theirs, str) else f"cannot import this seatrial ({theirs})"
            raise SeatrialError(f"the Dask worker {worker} {has}; install seatrial {ours} on every worker")


def _outcome(client: Any, address: str, future: Any) -> Outcome:
    try:
        return Outcome(*future.result())
    except Exception as error:
        _has_workers(client, address)
        return Outcome({}, [], f"the Dask worker failed: {type(error).__name__}: {error}")


def _has_workers(client: Any, address: str) -> bool:
    """Raises if the scheduler itself has gone."""
    with suppress(OSError, AttributeError):
        if client.status == "running":
            return bool(client.nthreads())
    raise SeatrialError(f"lost the Dask scheduler at {address}")
