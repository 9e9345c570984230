"""Follows one cluster in the background, and keeps what is known of it from watches and the answers to our writes."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import NamedTuple, NoReturn

from seatrial.base.errors import SeatrialError
from seatrial.client.client import ApiError, together
from seatrial.client.collection import Collection, Difference
from seatrial.client.discovery import APIResource
from seatrial.client.transport import CutError, SilenceError
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, edited, key_of
from seatrial.multicluster.federate.remote import HUB, MixUpError, Remote
from seatrial.record.minimal import minimal
from seatrial.sim.ports import UnavailableError, Watcher

PROBE_EVERY_SECONDS = 2.0
RETRY_SECONDS = (0.5, 10.0)
"""The first and the longest wait before another try."""
STEADY_SECONDS = 60.0
_WATCH_RETRIES = 3
_NUMEROUS = ("Node", "Pod")


class ClusterListing(NamedTuple):
    number: int
    objects: dict[str, dict[str, Obj]]
    """By kind and key."""


class WatchLost(NamedTuple):
    reason: str


News = ClusterListing | Difference | WatchLost | Exception
"""An exception ends the controller."""


class ClusterWatch:
    """Lists, and then watches. After any doubt it lists again, so what it reports while `following` is whole."""

    def __init__(self, remote: Remote, resources: Sequence[APIResource], report: Callable[[News], None]) -> None:
        self.following: int | None = None
        """The number of the snapshot whose changes are being reported."""
        self._remote = remote
        self._resources = resources
        self._report = report
        self._snapshots = 0
        self._doubt: asyncio.Queue[SeatrialError] = asyncio.Queue()
        self._running = remote.client.start(self._run())

    def close(self) -> None:
        self.following = None
        self._running.cancel()

    def start_afresh(self, snapshot: int, reason: str) -> None:
        """Unless that has been done since this snapshot."""

        async def doubt() -> None:
            if self.following == snapshot:
                self._doubt.put_nowait(UnavailableError(reason))

        self._remote.client.start(doubt())

    async def _run(self) -> None:
        shortest, longest = RETRY_SECONDS
        wait = shortest
        while True:
            answered = -math.inf
            try:
                await self._remote.probe()
                answered = time.monotonic()
                self._doubt = asyncio.Queue()
                await together([self._follow(), self._keep_probing(), self._await_doubt()])
            except Exception as error:
                self.following = None
                if not isinstance(error, SeatrialError) or (isinstance(error, MixUpError) and self._remote.name == HUB):
                    self._report(error)
                    return
                self._report(WatchLost(str(error)))
            # Probes are cheap. Lists are not, so a server that answers and soon fails is asked less and less often.
            wait = min(2 * wait, longest) if time.monotonic() - answered < STEADY_SECONDS else shortest
            await asyncio.sleep(wait)

    async def _keep_probing(self) -> NoReturn:
        while True:
            await asyncio.sleep(PROBE_EVERY_SECONDS)
            await self._remote.probe()

    async def _await_doubt(self) -> NoReturn:
        raise await self._doubt.get()

    async def _follow(self) -> None:
        transport = self._remote.client.transport
        collections = [
            Collection(transport, resource, None, None, _trimmed)
            if resource.kind in _NUMEROUS
            else Collection(transport, resource, None, None, None, with_managers=True)
            for resource in self._resources
        ]
        lists = await together(collection.relist() for collection in collections)
        objects = {
            resource.kind: {key_of(obj): obj for _, obj in listed}
            for resource, listed in zip(self._resources, lists, strict=True)
        }
        self.following = self._snapshots = self._snapshots + 1
        self._report(ClusterListing(self._snapshots, objects))
        await together(self._watch(collection) for collection in collections)

    async def _watch(self, collection: Collection) -> None:
        while True:
            try:
                for _ in range(_WATCH_RETRIES):
                    with suppress(CutError, SilenceError):  # As load balancers do to idle connections.
                        await self._watch_once(collection)
                        break
                else:
                    await self._watch_once(collection)
            except ApiError as error:
                if error.status != 410:
                    raise
                for difference in await collection.relist():
                    self._report(difference)
            await asyncio.sleep(0.1)

    async def _watch_once(self, collection: Collection) -> None:
        async with aclosing(collection.watch(lambda: None)) as differences:
            async for difference in differences:
                self._report(difference)


def _trimmed(obj: Obj) -> Obj:
    """Pods and nodes are most of a member's bytes, and are only asked about free resources."""
    kept = edited(minimal(obj), "status", images=None)
    return edited(kept, "metadata", resourceVersion=obj["metadata"]["resourceVersion"])


class ObjectCache:
    """A watch runs behind our writes. What it says late never takes the cache back."""

    def __init__(self) -> None:
        self._objects: defaultdict[str, dict[str, Obj]] = defaultdict(dict)
        self._watchers: defaultdict[str, list[Watcher]] = defaultdict(list)
        self._removed: set[str] = set()
        """UIDs that have gone, and whose last changes are still to come from a watch."""

    def get(self, kind: str, key: str) -> Obj | None:
        return self._objects[kind].get(key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        return self._objects[kind]

    def watch(self, kind: str, watcher: Watcher) -> None:
        self._watchers[kind].append(watcher)

    def load(self, objects: Mapping[str, Mapping[str, Obj]]) -> None:
        self._removed.clear()
        for kind, listed in objects.items():
            known = self._objects[kind]
            for key in [key for key, obj in known.items() if key not in listed or _uid(listed[key]) != _uid(obj)]:
                self.store(kind, key, None)
            for key, obj in sorted(listed.items(), key=lambda item: item[1]["metadata"].get("creationTimestamp", "")):
                if key not in known or _version(known[key]) != _version(obj):
                    self.store(kind, key, obj)

    def hear(self, obj: Obj) -> Obj:
        """Take note of a version that the server gave, and return the newest."""
        kind, key = kind_of(obj), key_of(obj)
        known = self.get(kind, key)
        if _uid(obj) in self._removed or (known and _version(obj) <= _version(known)):
            return known or obj
        if known and _uid(known) != _uid(obj):
            self.drop(known)
        self.store(kind, key, obj)
        return obj

    def hear_deletion(self, obj: Obj) -> None:
        self.drop(obj)
        self._removed.discard(_uid(obj))

    def drop(self, obj: Obj) -> None:
        """The object has gone, as the server said before its watch did."""
        self._removed.add(_uid(obj))
        kind, key = kind_of(obj), key_of(obj)
        known = self.get(kind, key)
        if known and _uid(known) == _uid(obj):
            self.store(kind, key, None)

    def store(self, kind: str, key: str, new: Obj | None) -> None:
        objects = self._objects[kind]
        old = objects.get(key)
        if new is None:
            del objects[key]
        else:
            objects[key] = new
        for watcher in self._watchers[kind]:
            watcher(key, old, new)


def _uid(obj: Obj) -> str:
    uid: str = obj["metadata"]["uid"]
    return uid


def _version(obj: Obj) -> int:
    return int(obj["metadata"]["resourceVersion"])
