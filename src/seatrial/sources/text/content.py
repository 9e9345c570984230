"""A file's text as UTF-8, whatever its compression and encoding: whole, or as a stream of blocks."""

import codecs
import io
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.limits import too_large_for_memory
from seatrial.base.system import memory_cap
from seatrial.sources.text.files import BLOCK, File

_GZIP, _ZSTD = b"\x1f\x8b", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_SUSPECT_BYTES = 128 * BLOCK
"""From a file's first block."""
_ARCHIVES = {b"PK\x03\x04": "a zip archive", b"BZh91AY": "bzip2 data", b"\xfd7zXZ": "xz data"}
_WORKBOOK = re.compile(rb"\[Content_Types\]\.xml|xl/workbook|opendocument\.spreadsheet")
JSON_START = re.compile(rb'\s*(?:\{|\[\s*[{\]"])')
_BIG_ENDIAN_JSON = (codecs.BOM_UTF32_BE, b"\0{\0", b"\0[\0")
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
"""In order of preference. Any bytes are valid Latin-1, which keeps the ASCII of every other code page."""


class Unreadable(InputError):
    """The file is not well-formed text of any format that is read here."""


class CutOff(Unreadable):
    """The file begins as a source does, and ends too soon."""


class BrokenOff(Unreadable):
    """A compressed stream is cut off or corrupt. All before the cut, or before the corrupt block, was handed out."""


class Content:
    """Iterates over blocks of JSON, from `offset` bytes into the text. It also serves to glance at any file.

    JSON is Unicode by definition, and its first bytes tell in which form, so nothing here is guessed.
    """

    def __init__(self, file: File, offset: int = 0) -> None:
        self._file = file
        self._offset = offset
        self.consumed = 0
        """How much of the file itself has been read."""

    def __iter__(self) -> Iterator[bytes]:
        # A crash, or the rotation of a log, leaves zeros where the first lines were.
        head = next(self.binary(), b"")
        encoding = json.detect_encoding(head if head.startswith(_BIG_ENDIAN_JSON) else head.lstrip(b"\0"))
        if encoding in ("utf-8", "utf-8-sig"):
            return self.binary(self._offset + len("".encode(encoding)))  # Past the byte order mark, if any.
        return _skipping(self._offset, map(str.encode, codecs.iterdecode(self.binary(), encoding, "replace")))

    def binary(self, offset: int = 0) -> Iterator[bytes]:
        """The blocks unpacked, but not taken for text."""
        head = next(self._file.blocks(), b"")
        if head.startswith((_GZIP, *_ZSTD)):
            return _skipping(offset, self._unpacked(gzip=head.startswith(_GZIP)))
        return self._stored(offset)

    def _stored(self, offset: int) -> Iterator[bytes]:
        self.consumed = offset
        for block in self._file.blocks(offset):
            self.consumed += len(block)
            yield block

    def _unpacked(self, *, gzip: bool) -> Iterator[bytes]:
        done = 0
        for block in self._inflated(gzip=gzip):
            if done <= _SUSPECT_BYTES < done + len(block) and self.consumed <= BLOCK:
                Content(self._file)._look_ahead(gzip=gzip)
            done += len(block)
            refuse_expansion(self._file.name, done, self.consumed)
            yield block

    def _look_ahead(self, *, gzip: bool) -> None:
        """Unpacking is quick, but parsing all that comes before the refusal could take minutes."""
        done = 0
        with suppress(BrokenOff):
            for block in self._inflated(gzip=gzip):
                done += len(block)
                refuse_expansion(self._file.name, done, self.consumed)
                if done > limits.FREE_EXPANSION_BYTES:
                    return

    def _inflated(self, *, gzip: bool) -> Iterator[bytes]:
        start, failure = (lambda: zlib.decompressobj(wbits=31), zlib.error) if gzip else _zstd()
        member: Any = None
        try:
            for data in self._stored(0):
                while data := data if member else data.lstrip(b"\0"):
                    member = member or start()
                    yield from _drained(member, data)
                    data, member = (member.unused_data, None) if member.eof else (b"", member)
        except failure as error:
            if "too much memory" in str(error):
                excess = f"{self._file.name} needs a zstd window of over {limits.ZSTD_WINDOW}"
                raise limits.ZSTD_WINDOW.refusal(excess, "compress it without --long") from None
            raise BrokenOff(f"{self._file.name}: the compressed data is corrupt") from None
        if member:
            raise BrokenOff(f"{self._file.name}: the compressed data is cut off")


def as_utf8(name: str, data: bytes) -> bytes:
    """YAML, a table or other text, as any editor, shell or spreadsheet saved it."""
    from charset_normalizer import from_bytes

    data = data.removeprefix(codecs.BOM_UTF8)
    # The library's rating of how natural a text looks is not used, as it misreads short files such as "caf€".
    matches = from_bytes(
        data, steps=1, chunk_size=8, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in str(match)[:512]:
        raise Unreadable(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    if match.encoding == "cp1252" and not data.decode(errors="ignore").isascii():
        before, _, after = data.decode(errors="replace").partition("\ufffd")
        if not after:
            raise CutOff(f"{name} is cut off inside a character; write it again")
        line = before.count("\n") + 1
        raise Unreadable(f"{name}, line {line}: UTF-8 is mixed with another encoding here; save it all as UTF-8")
    return data if match.encoding == "utf_8" else str(match).encode()


def whole_text(file: File) -> bytes:
    head = next(holdable(file, Content(file)), b"")
    _refuse_binary(file.name, head)
    return _joined(file, Content(file)) if JSON_START.match(head) else as_utf8(file.name, whole_binary(file))


def whole_binary(file: File) -> bytes:
    return _joined(file, Content(file).binary())


def _joined(file: File, blocks: Iterable[bytes]) -> bytes:
    data = io.BytesIO()  # Unlike `join`, it never holds the bytes twice.
    data.writelines(holdable(file, blocks))
    return data.getvalue()


def holdable(file: File, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks of a file that is to be held in memory whole, as long as it may and can be."""
    size, cap = 0, memory_cap()
    for block in blocks:
        size += len(block)
        if max(size, file.size) > limits.FILE_SIZE.most:
            excess = f"{file.name} holds over {limits.FILE_SIZE}"
            raise limits.FILE_SIZE.refusal(excess, "split it, for example by namespace")
        if max(size, file.size) > cap * 0.8:
            raise too_large_for_memory(file.name)
        yield block


def most_unpacked(packed: int) -> int:
    return max(limits.FREE_EXPANSION_BYTES, limits.EXPANSION.most * packed)


def refuse_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > most_unpacked(packed):
        excess = f"{name} unpacks to over {limits.EXPANSION} times its size"
        raise limits.EXPANSION.refusal(excess, "if it is sound, store it uncompressed")


def _refuse_binary(name: str, head: bytes) -> None:
    if head.startswith(b"\xd0\xcf\x11\xe0") or (head.startswith(b"PK") and _WORKBOOK.search(head)):
        raise Unreadable(f"{name} is a spreadsheet or other office document; save the sheet as CSV")
    archive = next((what for magic, what in _ARCHIVES.items() if head.startswith(magic)), None)
    if archive or (head[257:262] == b"ustar" and b"\0" in head[:257]):
        raise Unreadable(f"{name} is {archive or 'a tar archive'}; unpack it first (only gzip and zstd are read as is)")
    if b"\0" in head[:512]:
        raise Unreadable(f"{name} is binary data, not YAML, JSON, a table or a recording")


def _zstd() -> tuple[Any, type[Exception]]:
    from seatrial.base.compression import zstd

    window: dict[int, int] = {
        zstd.DecompressionParameter.window_log_max: max(limits.ZSTD_WINDOW.most.bit_length() - 1, 10)
    }
    return partial(zstd.ZstdDecompressor, options=window), zstd.ZstdError


def _drained(member: Any, data: bytes) -> Iterator[bytes]:
    while block := member.decompress(data, BLOCK):
        yield block
        if member.eof:
            return
        data = getattr(member, "unconsumed_tail", b"")


def _skipping(count: int, blocks: Iterator[bytes]) -> Iterator[bytes]:
    for block in blocks:
        if count < len(block):
            yield block[count:]
        count = max(0, count - len(block))
