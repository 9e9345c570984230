"""A file's text as UTF-8, whatever its compression and encoding."""

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.memory_limit import no_room
from seatrial.base.system import memory_cap
from seatrial.sources.text.files import BLOCK, File

_GZIP, _ZSTD = b"\x1f\x8b", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_SUSPECT_BYTES = 128 * BLOCK
"""From a file's first block."""
_ARCHIVES = {b"PK\x03\x04": "a zip archive", b"BZh91AY": "bzip2 data", b"\xfd7zXZ": "xz data"}
_WORKBOOK = re.compile(rb"\[Content_Types\]\.xml|xl/workbook|opendocument\.spreadsheet")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Unreadable(InputError):
    """The file is not well-formed text of any format that is read here."""


class CutOff(Unreadable):
    """The file begins as a source does, and ends too soon."""


class BrokenOff(Unreadable):
    """A compressed stream is cut off or corrupt. Everything before the damage has been handed out."""


class _Corrupt(BrokenOff):
    pass


class Content:
    """Iterates over blocks of text, from `offset` bytes into it."""

    def __init__(self, file: File, offset: int = 0) -> None:
        self._file = file
        self._offset = offset
        self.consumed = 0
        """How much of the file itself has been read."""

    def __iter__(self) -> Iterator[bytes]:
        head = next(self._file.blocks(), b"")
        if head.startswith((_GZIP, *_ZSTD)):
            return _skipping(self._offset, _as_utf8(self._unpacked(gzip=head.startswith(_GZIP))))
        if self._offset and _encoding(head) is None and not _ends_lines_with_cr(head):
            return self._stored(self._offset + (len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0))
        return _skipping(self._offset, _as_utf8(self._stored(0)))

    def binary(self) -> Iterator[bytes]:
        """The blocks unpacked, but not taken for text."""
        head = next(self._file.blocks(), b"")
        return self._unpacked(gzip=head.startswith(_GZIP)) if head.startswith((_GZIP, *_ZSTD)) else self._stored(0)

    def _stored(self, offset: int) -> Iterator[bytes]:
        self.consumed = offset
        for block in self._file.blocks(offset):
            self.consumed += len(block)
            yield block

    def _unpacked(self, *, gzip: bool) -> Iterator[bytes]:
        done = 0
        try:
            for block in self._inflated(self._stored(0), gzip=gzip):
                if done <= _SUSPECT_BYTES < done + len(block) and self.consumed <= BLOCK:
                    Content(self._file)._look_ahead(gzip=gzip)
                done += len(block)
                refuse_expansion(self._file.name, done, self.consumed)
                yield block
        except _Corrupt:
            # A decompressor that fails keeps back the output of that call, so go over the last block bytewise.
            yield from _skipping(done, self._inflated(self._bytewise_from(self.consumed - BLOCK), gzip=gzip))

    def _look_ahead(self, *, gzip: bool) -> None:
        """Unpacking is quick, but parsing all that comes before the refusal could take minutes."""
        done = 0
        with suppress(BrokenOff):
            for block in self._inflated(self._stored(0), gzip=gzip):
                done += len(block)
                refuse_expansion(self._file.name, done, self.consumed)
                if done > limits.FREE_EXPANSION_BYTES:
                    return

    def _bytewise_from(self, offset: int) -> Iterator[bytes]:
        for block in self._stored(0):
            yield from (block,) if self.consumed <= offset else (block[at : at + 1] for at in range(len(block)))

    def _inflated(self, blocks: Iterator[bytes], *, gzip: bool) -> Iterator[bytes]:
        start, failure = (lambda: zlib.decompressobj(wbits=31), zlib.error) if gzip else _zstd()
        member: Any = None
        try:
            for data in blocks:
                while data := data if member else data.lstrip(b"\0"):
                    member = member or start()
                    yield from _drained(member, data)
                    data, member = (member.unused_data, None) if member.eof else (b"", member)
        except failure as error:
            if "too much memory" in str(error):
                excess = f"{self._file.name} needs a zstd window of over {limits.ZSTD_WINDOW}"
                raise limits.ZSTD_WINDOW.refusal(excess, "compress it without --long") from None
            raise _Corrupt(f"{self._file.name}: the compressed data is corrupt") from None
        if member:
            raise BrokenOff(f"{self._file.name}: the compressed data is cut off")


def whole_text(file: File) -> bytearray:
    text = bytearray()
    for block in holdable(file, Content(file)):
        if not text:
            _refuse_binary(file.name, block)
        text += block
    return text


def whole_binary(file: File) -> bytearray:
    data = bytearray()
    for block in holdable(file, Content(file).binary()):
        data += block
    return data


def holdable(file: File, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks of a file that is to be held in memory whole, as long as it may and can be."""
    size, cap = 0, memory_cap()
    for block in blocks:
        size += len(block)
        if max(size, file.size) > limits.FILE_SIZE.most:
            excess = f"{file.name} holds over {limits.FILE_SIZE}"
            raise limits.FILE_SIZE.refusal(excess, "split it, for example by namespace")
        if max(size, file.size) > cap * 0.8:
            raise no_room(file.name)
        yield block


def refuse_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(limits.FREE_EXPANSION_BYTES, limits.EXPANSION.most * packed):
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


def _encoding(head: bytes) -> str | None:
    """None for UTF-8. Without a mark, UTF-16 shows in the zero half of each ASCII character."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in head[:4]]
    return "utf-16-le" if zeros == [False, True] * 2 else "utf-16-be" if zeros == [True, False] * 2 else None


def _ends_lines_with_cr(head: bytes) -> bool:
    return b"\n" not in head and b"\r" in head[:-1]


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    head = next(blocks, b"")
    encoding = _encoding(head)
    if encoding:
        decode = codecs.getincrementaldecoder(encoding)("replace").decode
        head, blocks = decode(head).encode(), (decode(block).encode() for block in blocks)
    if _ends_lines_with_cr(head):
        head, blocks = head.replace(b"\r", b"\n"), (block.replace(b"\r", b"\n") for block in blocks)
    yield head.removeprefix(codecs.BOM_UTF8)
    yield from blocks
