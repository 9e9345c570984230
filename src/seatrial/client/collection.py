"""One list and its watch: a resource in one namespace or in all."""

import random
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Literal, NamedTuple

from seatrial.client.discovery import APIResource
from seatrial.client.transport import ApiError, Request, Transport
from seatrial.kube.objects import Obj, key_of
from seatrial.sim.ports import UnavailableError

PAGE_SIZE = 500
PAGED_ATTEMPTS = 3
"""After this many lists whose pages expired, everything is asked for at once."""
WATCH_SECONDS = 30
"""The server is asked to end a watch after one to two times this. One that outlasts that in silence is dead."""
WATCH_GRACE_SECONDS = 10

Action = Literal["Add", "Update", "Delete"]
Difference = tuple[Action, Obj]
Transform = Callable[[Obj], Obj]


class _Seen(NamedTuple):
    uid: str | None
    version: str | None


class Collection:
    def __init__(
        self,
        transport: Transport,
        resource: APIResource,
        namespace: str | None,
        selector: str | None,
        transform: Transform | None,
        *,
        with_managers: bool = False,
    ) -> None:
        self.resource = resource
        self.version = ""
        self.heard = 0
        """When the server last spoke of it, in nanoseconds since the Unix epoch."""
        self._transport = transport
        self._path = resource.path(namespace)
        self._selector = selector or None
        self._transform = transform
        self._with_managers = with_managers
        self._type_fields = resource.type_fields
        self._seen: dict[str, _Seen] = {}

    async def latest_version(self) -> str:
        return _version_of(await self._transport.ask(Request("GET", self._path, {"limit": 1})))

    async def relist(self) -> list[Difference]:
        """How the present state differs from what has been seen. It starts again when its pages expire."""
        for _ in range(PAGED_ATTEMPTS):
            try:
                return await self._list({"limit": PAGE_SIZE})
            except ApiError as error:
                if error.status != 410:
                    raise
        return await self._list({})

    async def list_at(self, version: str) -> list[Difference]:
        return await self._list({"limit": PAGE_SIZE, "resourceVersion": version, "resourceVersionMatch": "Exact"})

    async def watch(self, opened: Callable[[], None]) -> AsyncGenerator[Difference, None]:
        """Changes since `version`, until the server ends the watch."""
        seconds = random.randint(WATCH_SECONDS, 2 * WATCH_SECONDS)
        params = {
            "watch": True,
            "allowWatchBookmarks": True,
            "resourceVersion": self.version,
            "timeoutSeconds": seconds,
            "labelSelector": self._selector,
        }
        request = Request("GET", self._path, params)
        async with self._transport.open(request, seconds + WATCH_GRACE_SECONDS) as response:
            self.heard = time.time_ns()
            opened()
            async with aclosing(self._transport.lines(response)) as events:
                async for event in events:
                    self.heard = time.time_ns()
                    for difference in self._follow(request, event.get("type"), event.get("object") or {}):
                        yield difference

    async def _list(self, params: Obj) -> list[Difference]:
        """What has been seen changes only once every page has come."""
        seen: dict[str, _Seen] = {}
        differences: list[Difference] = []
        while True:
            page = await self._transport.ask(Request("GET", self._path, {**params, "labelSelector": self._selector}))
            if "items" not in page:
                raise UnavailableError(f"the answer to {self._path} is not a list; check the server's URL")
            for obj in page["items"] or ():
                key = key_of(obj)
                seen[key] = _seen(obj)
                differences += self._differences(key, obj)
            token = page.get("metadata", {}).get("continue")
            if not token:
                break
            params = {"limit": PAGE_SIZE, "continue": token}
        gone = [self._deletion(key) for key in self._seen if key not in seen]
        self._seen, self.version, self.heard = seen, _version_of(page), time.time_ns()
        return gone + differences

    def _follow(self, request: Request, event_type: str | None, obj: Obj) -> list[Difference]:
        if event_type == "ERROR":
            message = obj.get("message", "the watch failed")
            raise ApiError(obj.get("code", 500), obj.get("reason", ""), message).of(request)
        if event_type not in ("ADDED", "MODIFIED", "DELETED", "BOOKMARK"):
            raise ApiError(405, "MethodNotAllowed", "it does not answer a watch with events").of(request)
        self.version = _version_of(obj) or self.version
        if event_type == "BOOKMARK":
            return []
        key = key_of(obj)
        if event_type == "DELETED":
            return [("Delete", self._finished(obj))] if self._seen.pop(key, None) else []
        seen = _seen(obj)
        differences = self._differences(key, obj)
        self._seen[key] = seen
        return differences

    def _differences(self, key: str, obj: Obj) -> list[Difference]:
        before, now = self._seen.get(key), _seen(obj)
        if before is None:
            return [("Add", self._finished(obj))]
        if before.uid != now.uid:
            return [self._deletion(key), ("Add", self._finished(obj))]
        return [] if before == now else [("Update", self._finished(obj))]

    def _deletion(self, key: str) -> Difference:
        namespace, _, name = key.rpartition("/")
        meta = {"name": name, "namespace": namespace, "uid": self._seen[key].uid}
        return "Delete", {**self._type_fields, "metadata": {field: value for field, value in meta.items() if value}}

    def _finished(self, obj: Obj) -> Obj:
        if not self._with_managers:
            obj["metadata"].pop("managedFields", None)
        obj = {**self._type_fields, **obj}
        return self._transform(obj) if self._transform else obj


def _seen(obj: Obj) -> _Seen:
    meta = obj["metadata"]
    return _Seen(meta.get("uid"), meta.get("resourceVersion"))


def _version_of(obj: Obj) -> str:
    version: str = obj.get("metadata", {}).get("resourceVersion", "")
    return version
