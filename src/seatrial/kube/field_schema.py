"""The language of the table of kinds: a schema says what a field may hold, and its marks what becomes of the field.

Each schema is checked in two ways. msgspec tests a value against its `fast_type` in C, which sound values pass.
Only the rest go through `repaired`, which either gives what the API server would have stored or says what is wrong.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta

from seatrial.base.errors import InputError, nearest
from seatrial.kube.quantity import nanos
from seatrial.kube.times import format_time_exact, parse_time


class UnknownField(str):
    """The warning about an unknown field."""

    field: str
    meant: str | None


Strays = list[UnknownField] | None
"""Collects a warning for each unknown field; None if nobody asks."""


class Stored(list[UnknownField]):
    """Given in place of the strays for an object that an API server has accepted. It stays empty."""

    def __init__(self, *, may_be_newer: bool) -> None:
        self.may_be_newer = may_be_newer
        self.newer: list[str] = []
        """The fields, and the values, that are not known and may bear on placement."""


class _NewerValueError(InputError):
    """What holds the value must do without it."""


_USUAL_DAY = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_USUAL_TIME = rf"\A20[0-9][0-9]-(?:{_USUAL_DAY})T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]Z\Z"
UsualTime = Annotated[str, Meta(pattern=_USUAL_TIME)]
_CONSTANT = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_UNREAD_NAME = re.compile(r"(\w+)\S*")
_GO_ZERO_TIME = "0001-01-01T00:00:00Z"
_DURATION_KEYS = tuple(f"/{name}']" for name in ("delay", "jitter-delay", "run-for", "create-at", "delete-at"))


class FieldSchema:
    """Each mark gives a copy. `--anonymize` drops a field unless it, or a field inside it, is marked to stay."""

    null: Any = None
    """What Go makes of a null in a list or a map."""
    sort: str | None = None
    rule: str | None = None
    trim: Callable[[Any], Any] | None = None
    is_divisible = False

    @property
    def kept(self) -> Self:
        """`--anonymize` keeps a number, a flag, an amount or one of the API's choices, and shifts a time."""
        return self._marked(rule="plain")

    def renamed(self, sort: str) -> Self:
        """`--anonymize` numbers it, or a map's keys, among the names of that sort."""
        return self._marked(sort=sort)

    def rewritten(self, rule: str) -> Self:
        """`--anonymize` gives it to that rule of `record.anonymize.objects`."""
        return self._marked(rule=rule)

    def trimmed_by(self, trim: Callable[[Any], Any]) -> Self:
        """`--minimal` keeps what this leaves of it."""
        return self._marked(trim=trim)

    @property
    def divisible(self) -> Self:
        """Shrinking may take out its parts one by one, if it may do so with all that hold it."""
        return self._marked(is_divisible=True)

    def _marked(self, **marks: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | marks
        return copy

    def fast_type(self, strict: bool) -> Any:
        """With `strict`, unknown fields fail too."""
        raise NotImplementedError

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        raise NotImplementedError

    def is_absent(self, value: Any) -> bool:
        return value is None


class Text(FieldSchema):
    null = ""

    def __init__(self, *, may_be_empty: bool = False) -> None:
        self._may_be_empty = may_be_empty

    def fast_type(self, strict: bool) -> Any:
        return str if self._may_be_empty else Annotated[str, Meta(min_length=1)]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if isinstance(value, bool):
            raise _wrong(path, "text", value, "put it in quotes, as YAML reads a bare yes, no, y, n, on or off as that")
        if not isinstance(value, str):
            raise _wrong(path, "text", value, _quoting(path, value) if isinstance(value, int | float) else "")
        return value

    def is_absent(self, value: Any) -> bool:
        return value is None or (value == "" and not self._may_be_empty)


class OneOf(Text):
    def __init__(self, choices: str, gated: str = "") -> None:
        """`gated` ones are modelled, but need a feature gate, so only a stored object may have them."""
        super().__init__()
        self.choices = tuple(choices.split())
        self._gated = gated.split()

    def fast_type(self, strict: bool) -> Any:
        return Literal[self.choices]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if value in self.choices or (isinstance(strays, Stored) and value in self._gated):
            return value
        error = _wrong(path, f"one of {', '.join(self.choices)}", value)
        if isinstance(strays, Stored) and strays.may_be_newer and self._may_be_new(value):
            strays.newer.append(f"{path}={value}")
            raise _NewerValueError(str(error)).at(path)
        raise error

    def _may_be_new(self, value: Any) -> bool:
        is_constant = isinstance(value, str) and _CONSTANT.fullmatch(value) is not None
        return is_constant and value.lower() not in map(str.lower, self.choices)


class Time(Text):
    def fast_type(self, strict: bool) -> Any:
        return UsualTime

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        return format_time_exact(parsed(parse_time, str(value), path))

    def is_absent(self, value: Any) -> bool:
        return value in (None, "", _GO_ZERO_TIME)


class Quantity(FieldSchema):
    """Never negative."""

    null = "0"

    def fast_type(self, strict: bool) -> Any:
        usual = Meta(pattern=r"\A[0-9]{1,30}(?:[KMGT]i|[mkMG]|\.[0-9]{1,9}(?:[KMGT]i)?|)\Z")
        return Annotated[str, usual] | Annotated[int, Meta(ge=0, le=2**63 - 1)]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if isinstance(value, bool | dict | list):
            raise _wrong(path, "a quantity like 500m, 2 or 1.5Gi", value)
        if parsed(nanos, value, path) < 0:
            raise _wrong(path, "zero or more", value)
        return value


class Integer(FieldSchema):
    def __init__(self, least: int = -(2**31), most: int = 2**31 - 1) -> None:
        self._least, self._most = least, most

    def fast_type(self, strict: bool) -> Any:
        return Annotated[int, Meta(ge=self._least, le=self._most)]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int:
            quoted = isinstance(value, str) and value.lstrip("-").isdigit()
            raise _wrong(path, "a whole number", value, "remove the quotes" if quoted else "")
        if not self._least <= value <= self._most:
            raise _wrong(path, f"from {self._least} to {self._most}", value)
        return value


class CountOrPercent(Integer):
    def fast_type(self, strict: bool) -> Any:
        return super().fast_type(strict) | Annotated[str, Meta(pattern=r"\A[0-9]{1,9}%\Z")]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if not isinstance(value, str):
            return super().repaired(value, path, strays)
        if not _passes(value, self.fast_type(False)):
            raise _wrong(path, "a number without quotes, or a percentage like 25%", value)
        return value


class Flag(FieldSchema):
    def fast_type(self, strict: bool) -> Any:
        return bool

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if not isinstance(value, bool):
            raise _wrong(path, "true or false, without quotes", value)
        return value


class ListOf(FieldSchema):
    def __init__(self, item: FieldSchema, *, may_be_empty: bool = True) -> None:
        self.item, self._may_be_empty = item, may_be_empty

    def fast_type(self, strict: bool) -> Any:
        items = list[self.item.fast_type(strict)]  # type: ignore[misc,valid-type]
        return items if self._may_be_empty else Annotated[items, Meta(min_length=1)]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if not isinstance(value, list):
            raise _wrong(path, "a list", value, "begin each item with `- `")
        schema, kept = self.item, []
        for at, item in enumerate(value):
            with suppress(_NewerValueError):
                kept.append(schema.repaired(schema.null if item is None else item, f"{path}[{at}]", strays))
        return kept

    def is_absent(self, value: Any) -> bool:
        return value is None or (value == [] and not self._may_be_empty)


class MapOf(FieldSchema):
    def __init__(self, item: FieldSchema) -> None:
        self.item = item

    def fast_type(self, strict: bool) -> Any:
        return dict[str, self.item.fast_type(strict)]  # type: ignore[misc]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if not isinstance(value, dict):
            raise _wrong(path, "a map", value, "write `key: value` lines, with no `- ` before them")
        schema = self.item
        return {
            key: schema.repaired(schema.null if item is None else item, f"{path}[{key[:80]!r}]", strays)
            for key, item in value.items()
        }


class Record(FieldSchema):
    """Named fields. `needs` are required. `others` are valid but never read; if None, any other field is.

    `others` gives each field's type, in the notation of `kinds.unread`. If it begins with `...`, a source may
    have still other fields.
    """

    in_minimal: frozenset[str] | None = None

    def __init__(self, needs: str = "", others: str | None = None, /, **fields: FieldSchema) -> None:
        self.null = {}
        self.fields = fields
        self._needs = needs.split()
        self.unread = others
        is_open = others is None or others.startswith("...")
        self._others = None if is_open else _UNREAD_NAME.findall(others or "")
        self._foreign: list[str] = []
        self._places = False
        self._stand_ins: dict[str, dict[str, Any]] = {}
        self._types: dict[bool, Any] = {}

    def trimmed(self, *, also: str = "", but: str = "") -> Self:
        """`--minimal` keeps only the fields that are read."""
        return self._marked(in_minimal=frozenset((*self.fields, *also.split())).difference(but.split()))

    def remarked(self, **fields: FieldSchema) -> Self:
        """With other marks on these fields. Their types must be the same."""
        return self._marked(fields=self.fields | fields)

    def placing(self, **stand_ins: dict[str, Any]) -> "Record":
        """A field that a newer API adds here may bear on placement.

        `stand_ins` give, for a field with a newer value, the changes that make the record rule out no node.
        """
        self._places, self._stand_ins = True, stand_ins
        return self

    def lacking(self, *names: str) -> "Record":
        """Code that also reads a like record may ask for these, so they are dropped, as the API server would."""
        self._foreign = [name for name in names if name not in self.fields and name not in (self._others or ())]
        return self

    def fast_type(self, strict: bool) -> Any:
        if strict not in self._types:
            closed = (strict or self._places) and self._others is not None
            fields: list[Any] = [
                (name, schema.fast_type(strict), msgspec.NODEFAULT if name in self._needs else None)
                for name, schema in self.fields.items()
            ]
            fields += [(name, Any, None) for name in self._others or () if closed]
            fields += [(name, msgspec.UnsetType, None) for name in self._foreign]  # No value passes.
            self._types[strict] = msgspec.defstruct(
                "Record", fields, kw_only=True, gc=False, forbid_unknown_fields=closed
            )
        return self._types[strict]

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if not isinstance(value, dict):
            raise _wrong(path, "a map", value, "write `key: value` lines, with no `- ` before them")
        if _passes(value, self.fast_type(strays is not None and not isinstance(strays, Stored))):
            return value
        prefix = f"{path}." if path else ""
        kept: dict[str, Any] = {}
        changes: dict[str, Any] = {}
        for name, item in value.items():
            schema = self.fields.get(name)
            if schema is None:
                if name not in self._foreign:
                    kept[name] = item
                if strays is not None and self._others is not None and name not in self._others:
                    if not isinstance(strays, Stored):
                        strays.append(self._stray(prefix, name, self._others))
                    elif self._places and item not in (None, "", [], {}):
                        strays.newer.append(prefix + name[:60])
            elif not schema.is_absent(item):
                try:
                    kept[name] = schema.repaired(item, prefix + name, strays)
                except _NewerValueError:
                    if name in self._needs and name not in self._stand_ins:
                        raise
                    changes |= self._stand_ins.get(name, {})
        if changes:
            kept = {name: item for name, item in (kept | changes).items() if name not in changes or item is not None}
        for name in self._needs:
            if name not in kept:
                typed = nearest(name, value.keys() - self.fields.keys())
                fix = f"is {typed} meant?" if typed else "add it"
                raise InputError(f"{prefix}{name} is missing or empty; {fix}").at(prefix + (typed or name))
        return kept

    def _stray(self, prefix: str, name: str, others: list[str]) -> UnknownField:
        meant = nearest(name, [*self.fields, *others])
        hint = f"did you mean {meant}?" if meant else "check its spelling and indentation"
        stray = UnknownField(f"The field {prefix}{name[:60]} is not known there and has no effect; {hint}")
        stray.field, stray.meant = prefix + name, meant
        return stray


def tell_apart(*siblings: Record) -> None:
    """For kinds that the same code reads. Each then drops the fields that only the others have."""
    names = {name for each in siblings for name in each.fields}
    for each in siblings:
        each.lacking(*sorted(names))


def parsed(parse: Callable[[Any], Any], value: Any, path: str) -> Any:
    try:
        return parse(value)
    except InputError as error:
        raise InputError(f"{path}: {error}").at(path) from None


def _passes(value: Any, fast_type: Any) -> bool:
    try:
        msgspec.convert(value, fast_type)
    except msgspec.ValidationError:
        return False
    return True


def _quoting(path: str, number: float) -> str:
    if not path.endswith(_DURATION_KEYS):
        return "put it in quotes"
    return f'put it in quotes and add a unit, like "{number}s" or "{number}ms"'


def _wrong(path: str, wanted: str, value: Any, fix: str = "") -> InputError:
    if isinstance(value, dict | list):
        found = "a map" if isinstance(value, dict) else "a list"
    else:
        found = msgspec.json.encode(value).decode()[:60]
    return InputError(f"{path} must be {wanted}, not {found}{f'; {fix}' if fix else ''}").at(path)
