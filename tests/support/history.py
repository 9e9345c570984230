"""Every change of a collection on a real API server, from one unbroken watch."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

import httpx

from tests.support.plane import body_of


class History:
    """It begins when it is made, and ends with the server."""

    def __init__(self, plane, path):
        self._events = []
        since = body_of(plane.api.get(path))["metadata"]["resourceVersion"]
        self._thread = threading.Thread(target=self._follow, args=(plane, path, since), daemon=True)
        self._thread.start()

    def versions(self, namespace):
        """Of the namespace's one object. None stands for its deletion."""
        assert self._thread.is_alive(), "the watch has ended"
        mine = [each for each in self._events if each["object"]["metadata"]["namespace"] == namespace]
        return [None if each["type"] == "DELETED" else each["object"] for each in mine]

    def writers(self, namespace):
        """For each field, the field manager of each change after the object was made, in order."""
        versions, changes = list(filter(None, self.versions(namespace))), defaultdict(list)
        for old, new in pairwise(versions):
            for path in _changed(old, new):
                changes[".".join(path)].extend(_owners(new, path))
        return changes

    def _follow(self, plane, path, since):
        params = {"watch": "true", "resourceVersion": since}
        with suppress(httpx.HTTPError), plane.api.stream("GET", path, params=params, timeout=None) as response:
            for line in response.iter_lines():
                self._events.append(json.loads(line))


def _changed(old, new):
    for name, value in new.items():
        if isinstance(value, dict):
            yield from ((name, *rest) for rest in _changed(old.get(name) or {}, value))
        elif value != old.get(name):
            yield (name,)


def _owners(obj, path):
    for entry in obj["metadata"]["managedFields"]:
        fields = entry["fieldsV1"]
        for name in path:
            if (fields := fields.get(f"f:{name}")) is None:
                break
        else:
            yield entry["manager"]
