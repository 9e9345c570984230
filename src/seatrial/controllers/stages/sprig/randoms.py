"""Random values, drawn from the run's seed."""

import base64
import string
import uuid
from functools import partial

from seatrial.controllers.stages.eval_context import present
from seatrial.controllers.stages.go_template.values import Functions, counted


def _characters(alphabet: str, count: int) -> str:
    return "".join(alphabet[present().below(len(alphabet))] for _ in range(counted(count)))


def _bytes(count: int) -> bytes:
    if count < 0:
        raise ValueError("the count is negative")
    return bytes(present().below(256) for _ in range(counted(count)))


def _integer(least: int, end: int) -> int:
    if end <= least:
        raise ValueError("the range is empty")
    return least + present().below(end - least)


def _shuffled(text: str) -> str:
    counted(len(text))
    characters = list(text)
    for last in range(len(text) - 1, 0, -1):
        other = present().below(last + 1)
        characters[last], characters[other] = characters[other], characters[last]
    return "".join(characters)


FUNCTIONS: Functions = {
    "randAlpha": ("i", partial(_characters, string.ascii_letters)),
    "randAlphaNum": ("i", partial(_characters, string.ascii_letters + string.digits)),
    "randNumeric": ("i", partial(_characters, string.digits)),
    "randAscii": ("i", partial(_characters, "".join(map(chr, range(32, 127))))),
    "randBytes": ("i", lambda count: base64.b64encode(_bytes(count)).decode()),
    "randInt": ("ii", _integer),
    "shuffle": ("s", _shuffled),
    "uuidv4": ("", lambda: str(uuid.UUID(bytes=_bytes(16), version=4))),
}
