"""Follows the JSON log of a real kube-scheduler, the only place where it tells its scores."""

import json
import time

from tests.conformance.cases.case import name_of

WAIT_SECONDS = 90


class SchedulerLog:
    def __init__(self, path):
        self._path = path
        self._offset = 0
        self._entries = []

    def forget(self):
        """Makes later questions ignore everything logged so far."""
        self._read()
        self._entries.clear()

    def find(self, *messages, **about):
        """The entries that start with one of the messages and whose fields name these objects."""
        return [
            entry
            for entry in self._entries
            if entry["msg"].startswith(messages)
            and all(entry.get(key, {}).get("name") == name_of(obj) for key, obj in about.items())
        ]

    def wait_for(self, *messages, **about):
        deadline = time.monotonic() + WAIT_SECONDS
        while not (found := self.find(*messages, **about)):
            while not self._read():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"kube-scheduler never logged {messages}:\n{self._path.read_text()[-1500:]}")
                time.sleep(0.005)
        return found[0]

    def _read(self):
        with self._path.open("rb") as file:
            file.seek(self._offset)
            *lines, unfinished = file.read().split(b"\n")
            self._offset = file.tell() - len(unfinished)
        self._entries += [json.loads(line) for line in lines if line.startswith(b'{"ts"')]
        return bool(lines)
