"""What a single value may be."""

import ipaddress
import re
from base64 import b64decode
from collections.abc import Callable
from typing import Any, NamedTuple

from seatrial.base.errors import InputError
from seatrial.kube.field_schema import FieldSchema, Strays
from seatrial.kube.kinds.common import ANY_TEXT, FLAG, INT32, INT64, QUANTITY, TIME
from seatrial.kube.quantity import nanos
from seatrial.kube.validation import INT32_MAX
from seatrial.server.strict.places import Faults, FieldError, FieldValue


class Format(NamedTuple):
    schema: FieldSchema
    """The type, without which a request cannot even be decoded."""
    holds: Callable[[Any], object] = lambda _: True
    wording: str = ""

    def faults(self, place: FieldValue, key: str | None = None) -> Faults:
        """Of the place's value, or else of the key under which it stands."""
        value = place.value if key is None else key
        if value is not None and not self.holds(value):
            field = place.path if key is None else place.path.rpartition("[")[0]
            yield FieldError(
                place.path, f"{field}: {value[:80] if type(value) is str else value!r} must be {self.wording}"
            )


class _NumberOrName(FieldSchema):
    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        return value if isinstance(value, str) else INT32.repaired(value, path, strays)


class _Signed(FieldSchema):
    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if not isinstance(value, str | int | float) or isinstance(value, bool):
            return QUANTITY.repaired(value, path, strays)
        try:
            return nanos(value)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def text_like(pattern: str, wording: str) -> Format:
    return Format(ANY_TEXT, re.compile(pattern, re.ASCII | re.DOTALL).fullmatch, wording)


def _between(schema: FieldSchema, least: int, most: int) -> Format:
    return Format(schema, lambda number: least <= number <= most, f"from {least} to {most}")


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def holds(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return holds


_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_PARTS = rf"{_PART}(\.{_PART})*"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_ENDS = "with a letter or digit at each end"
_NO_STEP_UP = r"(?!(.*/)?\.\.(/|$)).*"


def domain_of(length: int) -> Format:
    wording = f"up to {length} lower-case letters, digits, '-' and '.', {_ENDS}"
    return text_like(rf"(?=.{{,{length}}}$){_PARTS}", wording)


DOMAIN = domain_of(253)
LABEL = text_like(rf"(?=.{{,63}}$){_PART}", f"up to 63 lower-case letters, digits and '-', {_ENDS}")
HOST = text_like(rf"(?=[a-z].{{,62}}$){_PART}", f"{LABEL.wording}, and begin with a letter")
VALUE = text_like(rf"({_WORD})?", f"up to 63 letters, digits, '-', '_' and '.', {_ENDS}")
KEY = text_like(rf"((?=[^/]{{,253}}/){_PARTS}/)?{_WORD}", f"{VALUE.wording}, after an optional domain and '/'")
FILE_NAME = text_like(r"(?!\.$|\.\.)[-\w.]{1,253}", "up to 253 letters, digits, '-', '_' and '.'")
IP = Format(ANY_TEXT, _parses(ipaddress.ip_address), "an IP address")
PORT = _between(INT32, 1, 65535)
_PORT_NAME = text_like(
    rf"(?=.{{,15}}$)(?=.*[a-z])(?!.*--){_PART}", "up to 15 lower-case letters, digits and '-', and not a number"
)
_TARGET = Format(
    _NumberOrName(),
    lambda port: (_PORT_NAME if isinstance(port, str) else PORT).holds(port),
    f"a number from 1 to 65535 without quotes, or a port's name: {_PORT_NAME.wording}",
)

SCALARS = {
    "text": Format(ANY_TEXT),
    "flag": Format(FLAG),
    "int": Format(INT32),
    "long": Format(INT64),
    "time": Format(TIME),
    "quantity": Format(_Signed()),
    "size": Format(QUANTITY),
    "count": _between(INT32, 0, INT32_MAX),
    "id": _between(INT64, 0, INT32_MAX),
    "positive": Format(INT64, lambda number: number > 0, "more than 0"),
    "lifetime": _between(INT64, 600, 2**32),
    "mode": Format(INT32, lambda mode: 0 <= mode <= 0o777, "a file mode from 0 to 0777 in octal, or 511 in decimal"),
    "port": PORT,
    "portname": _PORT_NAME,
    "target": _TARGET,
    "forwarded": _TARGET._replace(holds=lambda port: port == 0 or _TARGET.holds(port)),
    "label": LABEL,
    "domain": DOMAIN,
    "prefix": text_like(rf"(?=.{{,253}}$){_PARTS}-*", DOMAIN.wording),
    "search": text_like(r"\.|(?=.{,253}$)_?[a-z0-9]([-a-z0-9_.]*[a-z0-9])?\.?", DOMAIN.wording),
    "key": KEY,
    "filename": FILE_NAME,
    "variable": text_like(r"[ -<>-~]+", "printable ASCII without '='"),
    "header": text_like(r"[-A-Za-z0-9]+", "letters, digits and '-'"),
    "sysctl": text_like(r"[a-z0-9]([-_a-z0-9./]{0,251}[a-z0-9])?", "a name like net.core.somaxconn"),
    "exposed": text_like(
        r"(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)", "a name like limits.cpu or requests.memory"
    ),
    "forward": text_like(_NO_STEP_UP, "a path without '..'"),
    "relative": text_like(f"(?!/){_NO_STEP_UP}", "a relative path without '..'"),
    "absolute": text_like("/.*", "a path that begins with '/'"),
    "base64": Format(ANY_TEXT, _parses(lambda text: b64decode(re.sub("[\r\n]", "", text), validate=True)), "base64"),
    "ip": IP,
    "cidr": Format(
        ANY_TEXT,
        lambda text: "/" in text and _parses(ipaddress.ip_interface)(text.strip()),
        "a range of addresses like 10.0.0.0/24",
    ),
}
