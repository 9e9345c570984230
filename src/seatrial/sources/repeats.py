"""Notices a file that has been read already, under any name and however it is compressed."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from seatrial.sources.table import Pairs
from seatrial.sources.text.content import BrokenOff, Content
from seatrial.sources.text.files import File

_HEAD_BYTES = 4096


@dataclass
class Read:
    file: File
    number: int
    """That of its first feed."""
    is_passed_over: bool = True
    """It gave no feed: it is no source, or holds only settings."""

    @cached_property
    def digest(self) -> str:
        digest = blake2b(digest_size=12)
        with suppress(BrokenOff):
            for block in Content(self.file).binary():
                digest.update(block)
        return digest.hexdigest()


class Repeats:
    """A file is read to its end for this only if another begins in the same way."""

    def __init__(self) -> None:
        self._firsts: dict[tuple[int, Pairs], Read] = {}
        self._by_digest: dict[tuple[str, Pairs], Read] = {}

    def earlier(self, read: Read, columns: Pairs) -> Read | None:
        """A table that is read with other `columns` is another."""
        columns = tuple(columns)
        head = next(Content(read.file).binary(), b"")[:_HEAD_BYTES]
        first = self._firsts.setdefault((hash(head), columns), read)
        if first is read:
            return None
        self._by_digest.setdefault((first.digest, columns), first)
        same = self._by_digest.setdefault((read.digest, columns), read)
        return None if same is read else same
