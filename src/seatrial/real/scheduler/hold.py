"""Stops a scheduler between two attempts, while it goes on learning of changes.

A scheduler calls extenders from its one scheduling loop. Ours agrees to everything, but keeps its answer about a marker
pod of the highest priority for as long as the loop is to stand still.
"""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.real.scheduler.attempts import OUR_EXTENDER, Attempts
from seatrial.real.scheduler.markers import HOLDS, Markers
from seatrial.real.scheduler.process import SchedulerProcess
from seatrial.scheduler.config.types import SchedulerConfig


def can_hold(config: SchedulerConfig) -> bool:
    """A profile that scores nothing takes the first node that fits, but not once any extender filters, as ours does."""
    extenders = config.document.get("extenders") or ()
    written = config.document.get("profiles") or [EMPTY]
    return any(each.get("filterVerb") or each.get("prioritizeVerb") for each in extenders) or all(
        profile.plugins["score"] or own.get("plugins", EMPTY).get("score", EMPTY).get("enabled")
        for profile, own in zip(config.profiles, written, strict=True)
    )


@dataclass
class Call:
    """The scheduler has found nodes for this pod, or victims, and waits for leave to go on."""

    key: str
    preempts: bool
    answered: threading.Event = field(default_factory=threading.Event)


class Hold:
    def __init__(self, markers: Markers) -> None:
        self.is_on = False
        self.call: Call | None = None
        self._markers = markers
        self._process: SchedulerProcess | None = None
        """While it is None, every call is answered at once."""
        self._attempts = Attempts(())
        self._turns = 0
        self._is_refused = False
        self._server = _HoldServer(self._on_call)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), name="seatrial-hold", daemon=True).start()

    def added_to(self, document: Obj) -> Obj:
        """An answer about preemption could change the victims, so that one is an error which the scheduler ignores."""
        ours = {"urlPrefix": self._server.url, "nodeCacheCapable": True, "httpTimeout": "8760h"}
        first, last = ours | {"filterVerb": "filter"}, ours | {"preemptVerb": "preempt", "ignorable": True}
        return {**document, "extenders": [first, *(document.get("extenders") or ()), last]}

    def close(self) -> None:
        self.leave()
        self._server.shutdown()
        self._server.server_close()

    def attend(self, process: SchedulerProcess, attempts: Attempts) -> None:
        self._process, self._attempts = process, attempts

    def leave(self) -> None:
        """Let the scheduler run by itself."""
        if process := self._process:
            with process.changed:
                self._process, self.is_on, self._is_refused = None, False, False
                self.answer()

    def answer(self) -> None:
        if call := self.call:
            self.call = None
            call.answered.set()

    def begin(self) -> None:
        """An attempt that is under way ends first. Nothing is held if no node would take the marker."""
        process, marks = self._process, self._attempts.marks
        if process is None or self.is_on or self._is_refused:
            return
        self._turns += 1
        key = self._key
        queued, began = marks[key, "queued"], marks[key, "began"]
        refused = marks[key, "refused"] + marks[key, "gated"]

        def is_refused() -> bool:
            return marks[key, "refused"] + marks[key, "gated"] > refused

        self._markers.create(key)
        process.wait_or_fail(lambda: marks[key, "queued"] > queued or is_refused(), "taken note of the latest changes")
        while not (self.is_on or self._is_refused):
            process.wait_or_fail(lambda: self.call or is_refused(), "finished an attempt")
            if self.call is None:
                self._is_refused = True
                self.remove_marker()
            elif self.call.key == key:
                self.is_on = True
                # Then all earlier lines have been read.
                process.wait_or_fail(lambda: marks[key, "began"] > began, "logged an attempt")
            else:
                self.answer()

    def remove_marker(self) -> None:
        """After this, the scheduler has seen all earlier changes to pods that have no node."""
        assert self._process
        marks, mark = self._attempts.marks, (self._key, "deleted")
        before = marks[mark]
        self._markers.delete(self._key)
        self._process.wait_or_fail(lambda: marks[mark] > before, "taken note of the latest changes")

    def end(self) -> None:
        self.is_on = False
        self.answer()

    @property
    def _key(self) -> str:
        return HOLDS[self._turns % len(HOLDS)]

    def _on_call(self, call: Call) -> None:
        if process := self._process:
            with process.changed:
                if self._process is None:
                    return
                self.call = call
                process.changed.notify()
            call.answered.wait()


class _HoldServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, on_call: Callable[[Call], None]) -> None:
        super().__init__(("127.0.0.1", 0), _HoldHandler)
        self.on_call = on_call
        self.root = OUR_EXTENDER + secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.root}"


class _HoldHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _HoldServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # The scheduler has ended.
            super().handle()

    def do_POST(self) -> None:
        root, _, verb = self.path.rpartition("/")
        if root != self.server.root:
            self.send_error(404)
            return
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(key_of(asked["Pod"]), preempts=verb == "preempt")
        self.server.on_call(call)
        body = json.dumps({"NodeNames": [] if call.key in HOLDS else asked.get("NodeNames")}).encode()
        self.send_response_only(501 if call.preempts else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Standard error is the user's."""
