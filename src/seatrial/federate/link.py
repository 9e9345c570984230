"""A real cluster as the hub's actors see it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any, NoReturn, Protocol

from seatrial.cluster.api.client import ApiError, Request
from seatrial.cluster.api.discovery import Resource
from seatrial.cluster.ports import ConflictError, UnavailableError
from seatrial.errors import InputError, SeatrialError
from seatrial.federate.cache import Cache
from seatrial.federate.definitions import resource_of
from seatrial.federate.feed import Feed, Lost, News, Snapshot
from seatrial.federate.remote import Remote
from seatrial.federate.writes import Write, change, creation
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, is_terminating

WAIT_SECONDS = 2.0
"""The longest that one write holds up the others. Its cluster is then out of reach until the write has ended."""
WRITE_SECONDS = 30.0
_NOT_THE_OBJECTS_FAULT = (401, 408, 429, 502, 503, 504)


class Overseer(Protocol):
    def seconds_allowed(self) -> float:
        """For how long from now writing is ours to do."""

    def wrote(self, remote: Remote, write: Write, error: SeatrialError | None) -> None: ...

    def reached(self, remote: Remote, problem: str | None) -> None: ...


class ApiLink(Cache):
    """Used by one thread, which takes what is put in `inbox` and passes it to `receive`."""

    def __init__(
        self,
        remote: Remote,
        resources: Sequence[Resource],
        inbox: Callable[[tuple["ApiLink", News]], None],
        overseer: Overseer,
    ) -> None:
        super().__init__()
        self.remote = remote
        self._overseer = overseer
        self._snapshot: int | None = None
        self._reachability_watchers: list[Callable[[], None]] = []
        self._feed = Feed(remote, resources, lambda news: inbox((self, news)))

    def close(self) -> None:
        self._feed.close()

    @property
    def reachable(self) -> bool:
        return self._snapshot is not None

    def watch_reachability(self, watcher: Callable[[], None]) -> None:
        self._reachability_watchers.append(watcher)

    def receive(self, news: News) -> None:
        if isinstance(news, Exception):
            raise news
        if isinstance(news, Snapshot):
            self.load(news.objects)
            self._set_reach(news.number, None)
        elif isinstance(news, Lost):
            self._set_reach(None, news.reason)
        elif news[0] == "Delete":
            self.hear_deletion(news[1])
        else:
            self.hear(news[1])

    def create(self, obj: Obj, *, stored: bool = False) -> Obj:
        first, *rest = creation(resource_of(kind_of(obj)), obj)
        return self._write_all(rest, self._write(first, None) or obj)

    def update(self, old: Obj, new: Obj) -> Obj:
        return self._write_all(change(resource_of(kind_of(old)), old, new), old)

    def delete(self, kind: str, key: str, grace_seconds: int | None = None) -> None:
        known = self.get(kind, key)
        if known is not None and not is_terminating(known):
            try:
                self._write(Write("delete", resource_of(kind), key), known)
            except ConflictError:
                if self.get(kind, key):
                    raise

    def bind(self, pod: Obj, node: str) -> NoReturn:
        raise SeatrialError("pods are bound by each member's own scheduler")

    def _write_all(self, writes: Sequence[Write], known: Obj) -> Obj:
        for write in writes:
            written = self._write(write, known)
            if written is None:
                break
            known = written
        return known

    def _write(self, write: Write, known: Obj | None) -> Obj | None:
        """The object afterwards, or None if it has gone."""
        seconds = min(self._overseer.seconds_allowed(), WRITE_SECONDS)
        if seconds <= 0:
            raise UnavailableError("this copy does not hold the Lease")
        if self._snapshot is None or self._snapshot != self._feed.following:
            self._set_reach(None, self.remote.problem)
            raise UnavailableError(f"{self.remote.title} is out of reach")
        try:
            result = self._exchange(write, known, seconds)
        except SeatrialError as error:
            self._overseer.wrote(self.remote, write, error)
            raise
        self._overseer.wrote(self.remote, write, None)
        return result

    def _exchange(self, write: Write, known: Obj | None, seconds: float) -> Obj | None:
        answer = self.remote.client.start(self._send(write, known, seconds))
        if not wait([answer], WAIT_SECONDS).done:
            self._lose(f"{self.remote.server} did not answer a write within {WAIT_SECONDS:.0f} s", answer)
        try:
            present, clashed = answer.result()
        except SeatrialError as error:
            if isinstance(error, ApiError) and error.status not in _NOT_THE_OBJECTS_FAULT:
                raise InputError(str(error)) from None
            self._lose(str(error), answer)
        if present is not None:
            present = self.hear({**write.resource.type_fields, **present})
        elif known is not None:
            self.drop(known)
        if clashed:
            raise ConflictError(f"{write.resource.kind} {write.key} has changed since it was read")
        return present

    async def _send(self, write: Write, known: Obj | None, seconds: float) -> tuple[Obj | None, bool]:
        """The object as it now is, and whether another write came before ours."""
        ask = self.remote.client.transport.ask
        async with self.remote.within(seconds):
            clashed = False
            try:
                answer = await ask(write.request(known))
                if write.verb != "delete" and write.subresource != "scale" and not is_terminating(answer):
                    return answer, False
            except ApiError as error:
                if error.status != 409 and (error.status != 404 or known is None):
                    raise
                clashed = True
            try:
                return await ask(Request("GET", write.path)), clashed
            except ApiError as error:
                if error.status != 404:
                    raise
                return None, clashed

    def _lose(self, reason: str, answer: Future[Any]) -> NoReturn:
        """The write may have been made, or may yet be. Only a list that comes after it can tell."""
        self.remote.client.start(self._feed.list_after(answer, self._snapshot, reason))
        self._set_reach(None, reason)
        raise UnavailableError(reason)

    def _set_reach(self, snapshot: int | None, problem: str | None) -> None:
        changed = self.reachable != (snapshot is not None)
        self._snapshot = snapshot
        if problem or self.reachable:
            self._overseer.reached(self.remote, problem)
        if changed:
            for watcher in self._reachability_watchers:
                watcher()
