"""Tells from a file's content which of the rarer readers it needs, without importing any."""

import re
from typing import Literal

from seatrial.sources.formats.parquet import MAGIC
from seatrial.sources.text.content import JSON_START, Content, holdable
from seatrial.sources.text.files import File

Format = Literal["parquet", "simkube-msgpack", "simkube-json", "kwok", "table", "other"]

_SIMKUBE_MSGPACK = re.compile(rb"[\x80-\x8f\x94].*(?:\xaetrackedObjects|\xacapplied_objs)", re.DOTALL)
_SIMKUBE_JSON = re.compile(rb'"applied_objs"\s*:\s*\[|"pod_lifecycles"\s*:')
_WRAPPED_JSON = re.compile(rb'(?:(?:```|//|/\*).*\n)+\s*(?:\[\s*)?\{\s*"')
"""After a code fence or a comment, which the reader of documents knows how to name."""
_YAML = re.compile(
    rb"""(?:^|\r)[ \t{-]*["']?(?:apiVersion|kind|metadata|items|resource)["']?[ \t]*:(?:\s|$)""", re.MULTILINE
)
_KWOK_OFFSET, _KWOK_GROUP = b"$(time-offset-nanosecond ", b"action.kwok.x-k8s.io/"


def format_of(file: File) -> Format:
    """A "table" is any text that is clearly nothing else; it has yet to show a header."""
    stored = next(Content(file).binary(), b"")
    if stored.startswith(MAGIC) and b"\0" in stored:
        return "parquet"
    if _SIMKUBE_MSGPACK.match(stored):
        return "simkube-msgpack"
    head = next(iter(Content(file)), b"")
    if JSON_START.match(head):
        return "simkube-json" if _SIMKUBE_JSON.search(head) else "other"
    if _WRAPPED_JSON.match(head):
        return "other"
    if _YAML.search(head):
        return "kwok" if _is_kwok(file) else "other"
    return "other" if b"\0" in head[:512] else "table"


def _is_kwok(file: File) -> bool:
    """A recording's patches come after its whole snapshot."""
    tail = b""
    for block in holdable(file, Content(file)):
        text = tail + block
        if _KWOK_OFFSET in text or _KWOK_GROUP in text:
            return True
        tail = block[-len(_KWOK_OFFSET) :]
    return False
