"""A synchronous client of an API server, over one event loop in a thread of its own."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from seatrial.client.connection import Connection
from seatrial.client.transport import ApiError, Request, Transport
from seatrial.kube.objects import Obj

__all__ = ["ApiClient", "ApiError", "Request"]

REQUESTS_IN_FLIGHT = 16
_LOOK_UP_SECONDS = 0.5
_T = TypeVar("_T")


class ApiClient(AbstractContextManager["ApiClient"]):
    """Raises ApiError when the server refuses, and UnavailableError when it cannot be reached."""

    def __init__(self, connection: Connection, *, read_only: bool) -> None:
        self.connection = connection
        self.transport = Transport(connection, read_only=read_only)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="seatrial-api", daemon=True)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._loop.is_closed():
            return
        self.run(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        content_type: str | None = None,
    ) -> Obj:
        return self.run(self.transport.ask(Request(method, path, params, body, content_type)))

    def request_all(self, requests: Iterable[Request]) -> list[Obj | ApiError]:
        """The answers, in the order of the requests, of which several are in flight at a time."""
        return self.run(self._ask_all([Request(*request) for request in requests]))

    def version(self) -> Obj:
        return self.request("GET", "/version")

    def start(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        """Leave work running on the client's loop, until it ends or is cancelled."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Wait for work on the client's loop. Ctrl-C cancels it."""
        future = self.start(work)
        try:
            while not future.done():
                with suppress(TimeoutError):  # On Windows, Ctrl-C does not end a wait.
                    future.exception(_LOOK_UP_SECONDS)
            return future.result()
        finally:
            future.cancel()

    async def _ask_all(self, requests: list[Request]) -> list[Obj | ApiError]:
        answers: dict[int, Obj | ApiError] = {}
        waiting = enumerate(requests)

        async def work() -> None:
            for position, request in waiting:
                try:
                    answers[position] = await self.transport.ask(request)
                except ApiError as error:
                    answers[position] = error

        await together(work() for _ in requests[:REQUESTS_IN_FLIGHT])
        return [answers[position] for position in range(len(requests))]

    async def _shut_down(self) -> None:
        await cancelled(asyncio.all_tasks() - {asyncio.current_task()})
        await self.transport.close()
        await self._loop.shutdown_asyncgens()


async def together(works: Iterable[Coroutine[Any, Any, _T]]) -> list[_T]:
    """Like `gather`, but the first failure cancels the rest."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancelled(tasks)


async def cancelled(tasks: Iterable[asyncio.Task[Any]]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
