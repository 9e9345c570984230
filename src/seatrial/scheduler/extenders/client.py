"""One POST to an extender, with no proxy and no redirect, and the checks of its answer."""

import base64
import http.client
import json
import socket
import ssl
import threading
from contextlib import suppress
from sys import intern
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from seatrial.base import limits
from seatrial.client.connection import advice_on_name
from seatrial.kube.objects import Obj
from seatrial.scheduler.extenders.settings import ExtenderConfig
from seatrial.scheduler.framework.interface import ExtenderError


class ExtenderClient:
    def __init__(self, config: ExtenderConfig) -> None:
        self._config = config
        self._tls: ssl.SSLContext | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ExtenderClient, (self._config,)

    def post(self, verb: str, body: bytes) -> Any:
        path = self._config.verbs[verb]
        url = f"{self._config.name.rstrip('/')}/{path}"
        limit = limits.EXTENDER_ANSWER_SIZE.most + 2 * len(body)  # An answer may hold the nodes that were sent.
        try:
            status, answer = self._exchange(path, body, limit + 1)
        except TimeoutError:
            raise ExtenderError(f'Post "{url}": no answer within {self._config.timeout_seconds:g}s') from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or str(error)[:200]
            if advice := advice_on_name(error, "tlsConfig.serverName"):
                cause += f"; {advice}"
            raise ExtenderError(f'Post "{url}": {cause}') from None
        if status != 200:
            raise ExtenderError(f"failed {path} with extender at URL {url}, code {status}")
        if len(answer) > limit:
            raise ExtenderError(f"the answer of {url} is over {limit >> 20} MiB; {limits.EXTENDER_ANSWER_SIZE.way_out}")
        try:
            return _first_value(answer)
        except (ValueError, RecursionError):
            raise ExtenderError(f"the answer of {url} is not JSON") from None

    def _exchange(self, path: str, body: bytes, most: int) -> tuple[int, bytes]:
        config = self._config
        url = urlsplit(f"{config.connection.server}/{path}")
        assert url.hostname is not None
        port = (443 if url.scheme == "https" else 80) if url.port is None else url.port
        headers = {"Host": url.netloc.rpartition("@")[2], "Content-Type": "application/json", "Connection": "close"}
        if url.username:
            login = f"{unquote(url.username)}:{unquote(url.password or '')}"
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        connection = http.client.HTTPConnection(url.hostname, port)
        seconds = config.timeout_seconds
        with socket.create_connection((url.hostname, port), seconds) as plain, _Deadline(plain, seconds):
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                connection.sock = self._secured(plain, url.hostname) if url.scheme == "https" else plain
                connection.request("POST", url.path + (f"?{url.query}" if url.query else ""), body, headers)
                with connection.getresponse() as response:
                    return response.status, response.read(most) if response.status == 200 else b""
            finally:
                connection.close()

    def _secured(self, plain: socket.socket, host: str) -> ssl.SSLSocket:
        settings = self._config.connection
        self._tls = self._tls or settings.tls(self._config.key_pair)
        return self._tls.wrap_socket(plain, server_hostname=settings.server_name or host)


def _first_value(answer: bytes) -> Any:
    """Go's decoder stops after one value, and replaces bytes that are not UTF-8."""
    try:
        return msgspec.json.decode(answer)
    except (ValueError, msgspec.DecodeError):
        return json.JSONDecoder().raw_decode(answer.decode(errors="replace").lstrip())[0]


class _Deadline:
    """Cuts a connection off. A socket's own timeout starts again at every byte, so a trickle would never end."""

    def __init__(self, connected: socket.socket, seconds: float) -> None:
        self._socket = connected.dup()
        self._timer = threading.Timer(seconds, self._cut_off)
        self._timer.daemon = True
        self._passed = False

    def __enter__(self) -> None:
        self._timer.start()

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()
        self._socket.close()
        if self._passed:
            raise TimeoutError

    def _cut_off(self) -> None:
        self._passed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


_LONGEST_TEXT = 1024
_LARGEST_NUMBER = 2**24
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def read_answer(verb: str, answer: Any, *, caches_nodes: bool) -> Obj:
    """The answer, checked, with nodes by name. Like Go, this takes field names in any letter case."""
    if verb == "prioritize":
        hosts = (_fields(each, "a score") for each in _typed(answer, list, "the answer"))
        scores: dict[str, int] = {}
        for each in hosts:
            host = intern(_typed(each.get("host"), str, "Host"))
            scores[host] = scores.get(host, 0) + _typed(each.get("score"), int, "Score")
        return {"scores": scores}
    fields = _fields(answer, "the answer")
    if verb == "preempt":
        nodes = _typed(fields.get("nodenametometavictims"), dict, "NodeNameToMetaVictims")
        return {"nodes": {node: _victims(each) for node, each in nodes.items()}}
    if error := _text(fields.get("error"), "Error"):
        raise ExtenderError(error)
    if verb == "bind":
        return {}
    if caches_nodes and fields.get("nodenames") is not None:
        names = _typed(fields["nodenames"], list, "NodeNames")
    else:
        items = _typed(_fields(fields.get("nodes"), "Nodes").get("items"), list, "Nodes.items")
        names = [_fields(_fields(item, "a node").get("metadata"), "metadata").get("name") for item in items]
    return {
        "passed": list(dict.fromkeys(intern(_typed(name, str, "a node's name")) for name in names)),
        "failed": _reasons(fields.get("failednodes"), "FailedNodes"),
        "unresolvable": _reasons(fields.get("failedandunresolvablenodes"), "FailedAndUnresolvableNodes"),
    }


def _victims(value: Any) -> Obj:
    fields = _fields(value, "a node's victims")
    pods = _typed(fields.get("pods"), list, "Pods")
    return {
        "uids": [_typed(_fields(pod, "a victim").get("uid"), str, "UID") for pod in pods],
        "violations": _typed(fields.get("numpdbviolations"), int, "NumPDBViolations"),
    }


def _reasons(value: Any, field: str) -> dict[str, str]:
    return {intern(node): _text(text, f"a reason in {field}") for node, text in _typed(value, dict, field).items()}


def _text(value: Any, field: str) -> str:
    return intern(_typed(value, str, field)[:_LONGEST_TEXT])


def _fields(value: Any, what: str) -> Obj:
    return {name.lower(): each for name, each in _typed(value, dict, what).items()}


def _typed(value: Any, kind: type, what: str) -> Any:
    if value is None:
        return kind()
    if type(value) is not kind:
        raise ExtenderError(f"in the extender's answer, {what} is not {_KINDS[kind]}")
    if isinstance(value, int) and abs(value) > _LARGEST_NUMBER:
        raise ExtenderError(f"in the extender's answer, {what} is too large")
    return value
