"""The YAML or JSON documents of one file."""

import os
import re
from collections.abc import Iterator
from typing import Any

from seatrial.base.errors import InputError, LimitError
from seatrial.base.limits import in_memory
from seatrial.sources.text.content import CutOff, Unreadable, whole_text
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import Document, MalformedJson, Text, decoded, end_of_value
from seatrial.sources.text.lists import CUT_OFF, breaks_off

_FIRST = re.compile(rb"\S")
_LOG_START = b"\n==== START logs for "
_LOG_END = re.compile(rb"==== END logs for .*|\Z")
_DUMP_END = re.compile(rb"^Cluster info dumped to .*\s*\Z", re.MULTILINE)


def read_documents(path: str | os.PathLike[str]) -> Iterator[tuple[int, Any]]:
    """The line and value of each document that is not empty, unvalidated. The path `-` is standard input."""
    file = File(path)
    with in_memory(file.name):
        for document in documents_of(file):
            try:
                value = decoded(document.text)
            except InputError as error:
                raise type(error)(f"{file.name}, line {document.line}: {error}") from None
            yield document.line, value


def documents_of(file: File) -> Iterator[Document]:
    return documents_in(file.name, whole_text(file))


def documents_in(name: str, whole: Text) -> Iterator[Document]:
    text = _without_logs(whole)
    first = _FIRST.search(text)
    if first is None:
        return iter(())
    if text.startswith((b"//", b"/*"), first.start()):
        line = 1 + text.count(b"\n", 0, first.start())
        raise Unreadable(f"{name}, line {line}: it begins with a comment that neither JSON nor YAML has; remove it")
    documents = _json(name, text, first.start()) if first[0] in b"{[" else _yaml(name, text, 1)
    return (document for document in documents if document.text != b"null")


def _json(name: str, text: Text, start: int) -> Iterator[Document]:
    line = 1 + text.count(b"\n", 0, start)
    while start < len(text):
        try:
            if text[start] not in b"{[":
                raise MalformedJson("JSON is malformed: there is more after the end of a value", start)
            end = end_of_value(text, start)
        except LimitError as error:
            raise LimitError(f"{name}, line {line}: {error}") from None
        except MalformedJson as error:
            yield from _yaml_after_all(name, text, start, line, error)
            return
        yield Document(line, text if end - start == len(text) else text[start:end])
        line += text.count(b"\n", start, end)
        start = end


def _yaml_after_all(name: str, text: Text, start: int, line: int, error: MalformedJson) -> list[Document]:
    """What begins like JSON may be YAML in flow style, or go on as YAML."""
    broken_line = line + text.count(b"\n", start, min(error.position, len(text) - 1))
    failure = Unreadable(f"{name}, line {broken_line}: {error}")
    if error.position >= len(text):
        raise CutOff(str(failure))
    try:
        return list(_yaml(name, text[start:], line))
    except Unreadable:
        if text.startswith((b"---", b"#"), start):
            raise
        raise failure from None


def _yaml(name: str, text: Text, line: int) -> Iterator[Document]:
    from seatrial.sources.text.yaml_text import yaml_documents

    try:
        yield from yaml_documents(name, text, line)
    except Unreadable:
        if breaks_off(text):
            last_line = line + text.count(b"\n", 0, -1)
            raise CutOff(f"{name}, line {last_line}: {CUT_OFF}") from None
        raise


def _without_logs(text: Text) -> Text:
    """`kubectl cluster-info dump` puts containers' logs between its lists. Their lines are kept, empty."""
    if _LOG_START not in text:
        return text
    kept, position = bytearray(), 0
    while (start := text.find(_LOG_START, position)) >= 0:
        marker = _LOG_END.search(text, start)
        end = marker.end() if marker else len(text)
        kept += text[position:start] + b"\n" * text.count(b"\n", start, end)
        position = end
    return kept + _DUMP_END.sub(b"", text[position:])
