"""What is known of one cluster's objects, from its watches and from the answers to our writes."""

from collections import defaultdict
from collections.abc import Mapping

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.sim.ports import Watcher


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
