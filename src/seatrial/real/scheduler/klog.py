"""klog's text format. Every scheduler has it, while JSON takes an import that many leave out."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

MAX_RECORD_BYTES = 2**20
HEADER = re.compile(rb'[IWEF]\d{4} [\d:.]+ +\d+ (?P<file>[^: ]+):\d+\] (?:"(?P<message>[^"]*)")?')
# client-go's account of each request, bodies included, is most of the log and tells nothing of scheduling.
_TRAFFIC = re.compile(rb'[^\]]* (round_trippers\.go:|\S+\] "?(Request|Response) Body)')
_FIELD = re.compile(r' ([^="\n]+)=(<\n(?:\t.*\n)* >|(?:"(?:[^"\\]++|\\.)*+"|[^\s"])+)')


def records(output: IO[bytes]) -> Iterator[bytes]:
    """All but the API traffic. A record is one line, unless a value in it has several. A huge one is cut short."""
    record, in_value, at_start, is_traffic = b"", False, True, False
    while line := output.readline(MAX_RECORD_BYTES):
        if at_start and in_value and not line.startswith((b"\t", b" >")):  # A panic broke the value off.
            if record:
                yield record
            record, in_value = b"", False
        if at_start and not in_value:
            is_traffic = _TRAFFIC.match(line, 0, 300) is not None
        if not is_traffic and len(record) < MAX_RECORD_BYTES:
            record += line
        if at_start and not (in_value and line.startswith(b"\t")):
            in_value = line.endswith(b"=<\n")
        at_start = line.endswith(b"\n")
        if record and at_start and not in_value:
            yield record
            record = b""
    if record:
        yield record


def fields(text: bytes) -> dict[str, str]:
    """Of what follows a record's message. Values other than strings are left as the JSON that they are."""
    return {name: _unquoted(value) for name, value in _FIELD.findall(text.decode(errors="replace"))}


def _unquoted(value: str) -> str:
    if value.startswith("<\n"):
        return value.replace("\n\t", "\n")[2:-3]
    if not value.startswith('"'):
        return value
    if "\\" in value:
        with suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(value))  # Python has all of Go's escapes.
    return value[1:-1]
