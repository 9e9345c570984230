"""A cluster's objects at one moment, and then every change to them."""

import asyncio
import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, aclosing
from dataclasses import dataclass
from typing import NamedTuple

from seatrial.client.client import ApiClient, ApiError, cancelled
from seatrial.client.collection import Action, Collection, Difference, Transform
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.client.exec_plugin import ExecPluginError
from seatrial.client.transport import SilenceError
from seatrial.kube.objects import Obj
from seatrial.sim.ports import UnavailableError

MAX_QUEUED_CHANGES = 20_000
"""While this many wait to be taken, the watches are not read."""
FIRST_BACKOFF_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 5.0
HEALTHY_SECONDS = 0.5
"""A watch that has lasted this long has been accepted: a refusal comes as its first event."""
REFUSALS_BELIEVED = 8
"""A server that is starting refuses for a moment what it will allow."""
REFUSED_SECONDS = 30.0
"""How long to wait before asking again for a kind that is unreadable."""
_REFUSED = (403, 404, 405)


class WatchEvent(NamedTuple):
    time: int
    """When it was received, in nanoseconds since the Unix epoch. It never goes back."""
    action: Action
    obj: Obj
    """A Delete that was found by listing has only the name, namespace and UID, and is not transformed."""


@dataclass
class Interruption:
    """A time in which some kind was not followed. What changed in it comes late, and may come merged."""

    start: int
    reason: str
    end: int | None = None


class Reflector(AbstractContextManager["Reflector"]):
    """`label_selector` is for all resources, or by kind. `transform` runs in the client's thread."""

    def __init__(
        self,
        client: ApiClient,
        resources: Iterable[APIResource],
        *,
        namespaces: Sequence[str] = (),
        label_selector: str | Mapping[str, str] | None = None,
        transform: Transform | None = None,
    ) -> None:
        self.resources = list({resource.kind: resource for resource in resources}.values())
        self.interruptions: list[Interruption] = []
        """Oldest first. A reader that runs for long removes those that it has dealt with."""
        self._interruption: Interruption | None = None
        self._client = client
        self._namespaces = list(dict.fromkeys(namespaces))
        self._selector = label_selector
        self._transform = transform
        self._collections: list[Collection] = []
        self._watches: list[asyncio.Task[None]] = []
        self._behind: set[Collection] = set()
        self._refused: dict[Collection, str] = {}
        self._queue: list[WatchEvent] = []
        self._arrived = threading.Condition()
        self._failure: Exception | None = None
        self._latest_time = 0

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._watches:
            self._client.run(self._stop())

    @property
    def unreadable(self) -> dict[str, str]:
        """Why each kind cannot be listed or watched at present, in all namespaces or in some."""
        return {each.resource.kind: reason for each, reason in self._refused.copy().items()}

    def snapshot(self) -> list[Obj]:
        """All objects, in the order of the resources. `changes` goes on from here, and drops what it had before."""
        return self._client.run(self._snapshot())

    def changes(self, timeout: float) -> list[WatchEvent]:
        """All that have come since the last call, waiting up to `timeout` seconds for the first."""
        if self._collections and not self._watches:
            self._client.run(self._start())
        with self._arrived:
            self._arrived.wait_for(lambda: self._queue or self._failure, timeout)
            if self._failure and not self._queue:
                raise self._failure
            changes, self._queue = self._queue, []
        return changes

    async def _snapshot(self) -> list[Obj]:
        objects: list[Obj] = []
        collections, refused, pinned = self._new_collections(), {}, ""
        for collection in collections:
            kind = collection.resource.kind
            try:
                listed = await _listed(collection, pinned)
            except ApiError as error:
                if error.status not in _REFUSED and (kind in BUILT_IN or error.status < 500):
                    raise
                refused[collection] = str(error)
                continue
            objects += [obj for _, obj in listed]
            if kind in BUILT_IN:
                pinned = collection.version
        await self._stop()
        self._collections, self._refused, self._queue = collections, refused, []
        return objects

    def _new_collections(self) -> list[Collection]:
        collections = []
        for resource in self.resources:
            selector = self._selector.get(resource.kind) if isinstance(self._selector, Mapping) else self._selector
            for namespace in self._namespaces if self._namespaces and resource.namespaced else [None]:
                collections.append(Collection(self._client.transport, resource, namespace, selector, self._transform))
        return collections

    async def _start(self) -> None:
        self._watches = [asyncio.create_task(self._guarded(collection)) for collection in self._collections]

    async def _stop(self) -> None:
        await cancelled(self._watches)
        self._watches = []
        for collection in list(self._behind):
            self._stop_waiting_for(collection)

    async def _guarded(self, collection: Collection) -> None:
        try:
            await self._follow(collection)
        except Exception as error:
            with self._arrived:
                self._failure = error
                self._arrived.notify()

    async def _follow(self, collection: Collection) -> None:
        failures = refusals = 0
        needs_list = collection in self._refused

        def healthy() -> None:
            nonlocal failures, refusals
            failures = refusals = 0
            self._refused.pop(collection, None)
            self._stop_waiting_for(collection)

        while True:
            await asyncio.sleep(REFUSED_SECONDS if collection in self._refused else _backoff(failures))
            failures += 1
            try:
                if needs_list or (collection in self._behind and await _went_back(collection)):
                    await self._deliver(await collection.relist())
                    needs_list = False
                await self._watch(collection, healthy)
            except (ApiError, UnavailableError, ExecPluginError) as error:
                status = error.status if isinstance(error, ApiError) else None
                needs_list = needs_list or status in (404, 410) or "too large resource version" in str(error).lower()
                refusals = refusals + 1 if status in _REFUSED else 0
                if refusals >= REFUSALS_BELIEVED:
                    self._refused[collection] = str(error)
                    self._stop_waiting_for(collection)
                elif collection not in self._refused:
                    self._fell_behind(collection, error)

    async def _watch(self, collection: Collection, healthy: Callable[[], None]) -> None:
        timers = []

        def opened() -> None:
            timers.append(asyncio.get_running_loop().call_later(HEALTHY_SECONDS, healthy))

        try:
            async with aclosing(collection.watch(opened)) as differences:
                async for difference in differences:
                    await self._deliver([difference])
        finally:
            for timer in timers:
                timer.cancel()

    async def _deliver(self, differences: list[Difference]) -> None:
        """Together, so that what one list found is of one instant."""
        while len(self._queue) >= MAX_QUEUED_CHANGES:
            await asyncio.sleep(0.02)
        with self._arrived:
            now = self._now()
            self._queue += [WatchEvent(now, action, obj) for action, obj in differences]
            self._arrived.notify()

    def _fell_behind(self, collection: Collection, error: Exception) -> None:
        if self._interruption is None:
            start = collection.heard if isinstance(error, SilenceError) else self._now()
            self._interruption = Interruption(start, str(error))
            self.interruptions.append(self._interruption)
        self._behind.add(collection)

    def _stop_waiting_for(self, collection: Collection) -> None:
        self._behind.discard(collection)
        if self._interruption and not self._behind:
            self._interruption.end, self._interruption = self._now(), None

    def _now(self) -> int:
        self._latest_time = max(self._latest_time + 1, time.time_ns())
        return self._latest_time


def _backoff(failures: int) -> float:
    longest = min(FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 1, 16), MAX_BACKOFF_SECONDS)
    return longest * random.uniform(0.5, 1) if failures else 0


async def _listed(collection: Collection, pinned: str) -> list[Difference]:
    # Events often live in an etcd of their own, which counts its own versions.
    if pinned and collection.resource.plural != "events":
        try:
            return await collection.list_at(pinned)
        except ApiError as error:
            if error.status in (401, *_REFUSED):
                raise
    return await collection.relist()


async def _went_back(collection: Collection) -> bool:
    """A cluster that was restored or rebuilt would accept a watch from its future, and say nothing."""
    latest = await collection.latest_version()
    return latest.isdecimal() and collection.version.isdecimal() and int(latest) < int(collection.version)
