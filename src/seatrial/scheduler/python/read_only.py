"""Objects as plugins get them. Pods share their parts, so a change to one would quietly reach others."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from seatrial.kube.objects import Obj


def read_only(value: Any) -> Any:
    """Still a dict or a list, for `json` and `isinstance`. What is inside is wrapped when it is reached."""
    if isinstance(value, dict):
        return _Dict(value)
    return _List(map(read_only, value)) if isinstance(value, list) else value


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("the cluster's objects cannot be changed; use pod.annotate, or work on a copy.deepcopy")


class _Dict(dict[str, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __getitem__(self, key: str) -> Any:
        return read_only(super().__getitem__(key))

    def __iter__(self) -> Iterator[str]:
        """Its being overridden makes `dict(...)`, `**` and `copy` go through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def values(self) -> Any:
        return dict(self).values()

    def items(self) -> Any:
        return dict(self).items()


class _List(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class ReadOnlyObjects(Mapping[str, Obj]):
    """All of one kind, without a copy of their index."""

    def __init__(self, objects: Mapping[str, Obj]) -> None:
        self._objects = objects

    def __getitem__(self, key: str) -> Obj:
        return _Dict(self._objects[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._objects)

    def __len__(self) -> int:
        return len(self._objects)
