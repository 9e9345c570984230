"""A real cluster as the hub's actors see it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import NamedTuple, NoReturn, Protocol
from uuid import uuid4

from seatrial.base.errors import InputError, SeatrialError
from seatrial.client.client import ApiError, Request
from seatrial.client.discovery import APIResource
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, edited, is_terminating
from seatrial.kube.patches import merge_patch
from seatrial.multicluster.federate.definitions import resource_of
from seatrial.multicluster.federate.remote import Remote
from seatrial.multicluster.federate.watch import ClusterListing, ClusterWatch, News, ObjectCache, WatchLost
from seatrial.multicluster.federate.writes import ApiWrite, change, creation
from seatrial.sim.ports import ConflictError, UnavailableError

WAIT_SECONDS = 2.0
"""The longest that one write holds up the others. Its cluster is then out of reach until the write has ended."""
WRITE_SECONDS = 30.0
_NOT_THE_OBJECTS_FAULT = (401, 408, 429, 502, 503, 504)


class _Sent(NamedTuple):
    write: ApiWrite
    known: Obj | None
    snapshot: int
    answer: Future[tuple[Obj | None, bool]]


Mail = News | _Sent


class LinkListener(Protocol):
    def seconds_allowed(self) -> float:
        """For how long from now writing is ours to do."""

    def wrote(self, remote: Remote, write: ApiWrite, error: SeatrialError | None) -> None: ...

    def reached(self, remote: Remote, problem: str | None) -> None: ...


class ApiLink(ObjectCache):
    """Used by one thread, which takes what is put in `inbox` and passes it to `receive`."""

    def __init__(
        self,
        remote: Remote,
        resources: Sequence[APIResource],
        inbox: Callable[[tuple["ApiLink", Mail]], None],
        listener: LinkListener,
    ) -> None:
        super().__init__()
        self.remote = remote
        self._listener = listener
        self._inbox = inbox
        self._loaded = 0
        self._snapshot: int | None = None
        """The number of the snapshot that the cache follows on from, while the cluster is within reach."""
        self._reachability_watchers: list[Callable[[], None]] = []
        self._feed = ClusterWatch(remote, resources, lambda news: inbox((self, news)))

    def close(self) -> None:
        self._feed.close()

    @property
    def reachable(self) -> bool:
        return self._snapshot is not None

    def watch_reachability(self, watcher: Callable[[], None]) -> None:
        self._reachability_watchers.append(watcher)

    def receive(self, news: Mail) -> None:
        if isinstance(news, Exception):
            raise news
        if isinstance(news, ClusterListing):
            self.load(news.objects)
            self._loaded = news.number
            self._set_reach(news.number, None)
        elif isinstance(news, WatchLost):
            self._set_reach(None, news.reason)
        elif isinstance(news, _Sent):
            self._conclude_late(news)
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
                self._write(ApiWrite("delete", resource_of(kind), key), known)
            except ConflictError:
                if self.get(kind, key):
                    raise

    def bind(self, pod: Obj, node: str) -> NoReturn:
        raise SeatrialError("pods are bound by each member's own scheduler")

    def _write_all(self, writes: Sequence[ApiWrite], known: Obj) -> Obj:
        for write in writes:
            written = self._write(write, known)
            if written is None:
                break
            known = written
        return known

    def _write(self, write: ApiWrite, known: Obj | None) -> Obj | None:
        """The object afterwards, or None if it has gone."""
        seconds = min(self._listener.seconds_allowed(), WRITE_SECONDS)
        if seconds <= 0:
            raise UnavailableError("this copy does not hold the Lease")
        if self._snapshot is None or self._snapshot != self._feed.following:
            self._set_reach(None, self.remote.problem)
            raise UnavailableError(f"{self.remote.title} is out of reach")
        sent = _Sent(write, known, self._snapshot, self.remote.client.start(self._send(write, known, seconds)))
        if not wait([sent.answer], WAIT_SECONDS).done:
            sent.answer.add_done_callback(lambda _: self._inbox((self, sent)))
            self._lose(f"{self.remote.server} did not answer a write within {WAIT_SECONDS:.0f} s")
        return self._conclude(sent)

    def _conclude(self, sent: _Sent) -> Obj | None:
        try:
            result = self._outcome(sent)
        except SeatrialError as error:
            self._listener.wrote(self.remote, sent.write, error)
            raise
        self._listener.wrote(self.remote, sent.write, None)
        return result

    def _conclude_late(self, sent: _Sent) -> None:
        try:
            with suppress(ConflictError):
                self._conclude(sent)
        except SeatrialError as error:
            # The actor was told that the cluster is out of reach, and tries again when it is not: so not at once.
            self._feed.start_afresh(sent.snapshot, str(error))
        else:
            if self._feed.following == sent.snapshot:
                self._set_reach(sent.snapshot, None)

    def _outcome(self, sent: _Sent) -> Obj | None:
        try:
            present, clashed = sent.answer.result()
        except SeatrialError as error:
            if isinstance(error, ApiError) and error.status not in _NOT_THE_OBJECTS_FAULT:
                raise InputError(str(error)) from None
            if sent.snapshot == self._feed.following:
                self._feed.start_afresh(sent.snapshot, str(error))  # Only a list can tell whether the write was made.
                self._lose(str(error))
            raise UnavailableError(str(error)) from None
        # A list made meanwhile may know better, and its watch tells the rest.
        if sent.snapshot == self._loaded:
            if present is not None:
                present = self.hear(present)
            elif sent.known is not None:
                self.drop(sent.known)
        if clashed:
            raise ConflictError(f"{sent.write.resource.kind} {sent.write.key} has changed since it was read")
        return present

    async def _send(self, write: ApiWrite, known: Obj | None, seconds: float) -> tuple[Obj | None, bool]:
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

    def _lose(self, reason: str) -> NoReturn:
        self._set_reach(None, reason)
        raise UnavailableError(reason)

    def _set_reach(self, snapshot: int | None, problem: str | None) -> None:
        changed = self.reachable != (snapshot is not None)
        self._snapshot = snapshot
        if problem or self.reachable:
            self._listener.reached(self.remote, problem)
        if changed:
            for watcher in self._reachability_watchers:
                watcher()


class DryRunLink(ApiLink):
    """For `--dry-run`: it reads the cluster once, and its writes change only its own cache."""

    def receive(self, news: Mail) -> None:
        if not self.reachable:
            super().receive(news)
            if self.reachable:
                self.close()

    def _write(self, write: ApiWrite, known: Obj | None) -> Obj | None:
        if not self.reachable:
            raise UnavailableError(f"{self.remote.title} is out of reach")
        if self.get(write.resource.kind, write.key) != known:
            raise ConflictError(f"{write.resource.kind} {write.key} has changed since it was read")
        result = _as_if_written(write, known)
        self.store(write.resource.kind, write.key, result)
        self._listener.wrote(self.remote, write, None)
        return result


def _as_if_written(write: ApiWrite, known: Obj | None) -> Obj | None:
    if known is None:
        return edited(write.body, "metadata", uid=str(uuid4()), generation=1)
    if write.verb == "delete":
        result = edited(known, "metadata", deletionTimestamp="1970-01-01T00:00:00Z")
    else:
        result = merge_patch(known, write.body)
        if "spec" in write.body and "generation" in known["metadata"]:
            result = edited(result, "metadata", generation=known["metadata"]["generation"] + 1)
    return None if is_terminating(result) and not result["metadata"].get("finalizers") else result
