"""JSON as Go writes it, base 64 and 32, and checksums."""

import base64
import hashlib
import json
import math
import re
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from seatrial.controllers.stages.go_template.formatting import shortest
from seatrial.controllers.stages.go_template.values import Functions, Nil, Number, Opaque, as_bytes, as_text, joined

_UNSAFE = re.compile("[\u2028\u2029\udc80-\udcff]")
_UNSAFE_IN_HTML = re.compile("[<>&\u2028\u2029\udc80-\udcff]")
_string = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: Any, margin: str = "", unsafe: re.Pattern[str] = _UNSAFE_IN_HTML) -> str:
    """On one line, unless the margin is a line break."""
    return unsafe.sub(
        lambda match: f"\\u{ord(match[0]):04x}" if match[0] < "\udc80" else "\\ufffd", _json(value, margin)
    )


def _json(value: Any, margin: str) -> str:
    if isinstance(value, str):
        return str(value) if type(value) is Number else _string(value)
    if isinstance(value, Opaque):
        return _string(value.json_text())
    if isinstance(value, float) and math.isfinite(value):
        return shortest(value, range(-6, 21)).replace("e-0", "e-")
    if isinstance(value, float | complex):
        raise ValueError(f"JSON has no {value}")
    if not value or not isinstance(value, list | dict):
        return "null" if isinstance(value, Nil) else _string(value)
    inner = margin and margin + "  "
    if isinstance(value, list):
        return f"[{inner}{joined(',' + inner, (_json(each, inner) for each in value))}{margin}]"
    pairs = (f"{_string(key)}:{margin and ' '}{_json(value[key], inner)}" for key in sorted(value))
    return f"{{{inner}{joined(',' + inner, pairs)}{margin}}}"


def _from_json(text: str) -> Any:
    checked = json.dumps(json.loads(text, parse_int=float), ensure_ascii=False, allow_nan=False)
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", checked))


def forgiving(function: Callable[..., Any], otherwise: Any) -> Callable[..., Any]:
    """The plain twin of a `must` function, which drops the error."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except ValueError:
            return otherwise

    return call


def _decoded(base: int, text: str) -> str:
    """Sprig gives the error as the result."""
    data = re.sub(rb"[\r\n]", b"", as_bytes(text))
    letters, size, endings = (rb"[A-Za-z0-9+/]*", 4, (2, 3)) if base == 64 else (rb"[A-Z2-7]*", 8, (2, 4, 5, 7))
    good = len(data) - len(re.sub(letters, b"", data, count=1))
    rest, odd = data[good:], good % size
    padding = b"=" * (size - odd) if odd in endings else b""
    if rest == padding and (padding or not odd):
        return as_text(base64.b64decode(data) if base == 64 else base64.b32decode(data))
    if not rest:
        good -= odd
    elif padding and rest.startswith(padding):
        good += len(padding)
    elif padding and padding.startswith(rest):
        good = len(data)
    return f"illegal base{base} data at input byte {good}"


def _digest(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, as_bytes(text)).hexdigest()


FUNCTIONS: Functions = {
    "mustToJson": ("a", to_json),
    "mustToPrettyJson": ("a", partial(to_json, margin="\n")),
    "mustFromJson": ("s", _from_json),
    "toJson": ("a", forgiving(to_json, "")),
    "toPrettyJson": ("a", forgiving(partial(to_json, margin="\n"), "")),
    "toRawJson": ("a", partial(to_json, unsafe=_UNSAFE)),
    "fromJson": ("s", forgiving(_from_json, None)),
    "b64enc": ("s", lambda text: base64.b64encode(as_bytes(text)).decode()),
    "b32enc": ("s", lambda text: base64.b32encode(as_bytes(text)).decode()),
    "b64dec": ("s", partial(_decoded, 64)),
    "b32dec": ("s", partial(_decoded, 32)),
    "sha1sum": ("s", partial(_digest, "sha1")),
    "sha256sum": ("s", partial(_digest, "sha256")),
    "sha512sum": ("s", partial(_digest, "sha512")),
    "adler32sum": ("s", lambda text: str(zlib.adler32(as_bytes(text)))),
}
