"""Users' functions that filter and change objects on their way in."""

import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.schema import checked, described
from seatrial.sources.event import Event, is_another
from seatrial.sources.intake import identity_of
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.files import File

Hook = Callable[[Obj], Obj | None]
"""Gets a copy of each version of each object, once. Returns it, changed or not, or None to leave it out."""


class _Known(NamedTuple):
    uid: str | None
    passes: bool
    stream: str
    seen: int


class Hooks:
    """Applies hooks in order to a stream of events, so that what comes out is again a consistent stream."""

    def __init__(self, functions: Iterable[Hook]) -> None:
        self._functions = tuple(functions)
        for function in self._functions:
            if not callable(function):
                raise InputError(f"a hook must be a function that takes an object, not {type(function).__name__}")
        self._known: dict[tuple[str, str], _Known] = {}

    def __getstate__(self) -> dict[str, Any]:
        for function in self._functions:
            try:
                pickle.dumps(function)
            except (pickle.PicklingError, AttributeError, TypeError):
                text = "cannot be saved in a checkpoint; define it with `def` at the top level of a module"
                raise InputError(f"the hook {_name_of(function)} {text}") from None
        return vars(self)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(_name_of, self._functions))

    def apply(self, events: Iterable[Event]) -> list[Event]:
        if not self._functions:
            return list(events)
        return [hooked for event in events if (hooked := self.apply_to(event))]

    def apply_to(self, event: Event) -> Event | None:
        """What becomes of one event. A Delete keeps only an identity, since no hook has seen its object."""
        if event.action == "Snapshot":
            self._forget_all_lacking(event)
            return event
        name, uid = (kind_of(event.obj), key_of(event.obj)), event.obj["metadata"].get("uid")
        known = self._known.get(name)
        if event.action == "Delete":
            if known and not is_another(known.uid, uid):
                del self._known[name]
            return None if known and not known.passes else replace(event, obj=identity_of(event.obj))
        obj = self._through_all(event)
        if known or event.action == "Add":
            self._known[name] = _Known(uid, obj is not None, event.origin.stream, event.time)
        if obj is not None:
            return replace(event, obj=obj, action="Add" if known and not known.passes else event.action)
        if known and known.passes:
            former = {**event.obj, "metadata": {**event.obj["metadata"], "uid": known.uid}}
            return replace(event, action="Delete", obj=identity_of(former))
        return None

    def _forget_all_lacking(self, snapshot: Event) -> None:
        kinds, stream = set(snapshot.obj["kinds"]), snapshot.origin.stream
        self._known = {
            name: known
            for name, known in self._known.items()
            if known.seen == snapshot.time or known.stream != stream or name[0] not in kinds
        }

    def _through_all(self, event: Event) -> Obj | None:
        obj: Obj | None = event.obj
        for function in self._functions:
            if obj is None:
                break
            try:
                obj = _through(function, obj)
            except InputError as error:
                case = f"{described(event.obj)} ({event.where})"
                raise InputError(f"the hook {_name_of(function)}, given {case}, {error}") from error.__cause__
        return obj


class FileHook:
    """The function `hook` of a Python file. It pickles as the file's text."""

    def __init__(self, path: str, text: bytes) -> None:
        self.__name__ = path
        self._text = text
        module = ModuleType(f"seatrial_hook_{id(self)}")
        module.__file__ = path
        sys.modules[module.__name__] = module  # Dataclasses look their module up there.
        try:
            exec(compile(text.decode(), path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"the hook {path} cannot be loaded: {_cause(error, path)}") from error
        if not callable(getattr(module, "hook", None)):
            raise InputError(f"{path} has no function named hook; define `def hook(obj): ...` and return the object")
        self._function: Hook = module.hook

    def __call__(self, obj: Obj) -> Obj | None:
        return self._function(obj)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileHook, (self.__name__, self._text)


def load_hooks(paths: Sequence[str | os.PathLike[str]]) -> list[Hook]:
    return [FileHook(os.fspath(path), whole_text(File(path))) for path in paths]


def _through(function: Hook, obj: Obj) -> Obj | None:
    """Raises an InputError that says what the hook did wrong."""
    before = msgspec.json.encode(obj)
    try:
        result = function(msgspec.json.decode(before))
    except (Exception, SystemExit) as error:
        raise InputError(f"raised {_cause(error, _name_of(function))}") from error
    if result is None:
        return None
    if not isinstance(result, dict):
        raise InputError(f"returned {type(result).__name__}; return the object to keep it, or None to leave it out")
    try:
        after = msgspec.json.encode(result)
        return obj if after == before else _sound(msgspec.json.decode(after), obj)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"returned what is not JSON: {error}") from None


def _sound(obj: Obj, original: Obj) -> Obj:
    if not isinstance(obj.get("metadata"), dict) or _identity(obj) != _identity(original):
        raise InputError("changed its apiVersion, kind, namespace, name or uid, which other objects refer to")
    try:
        return checked(obj)
    except InputError as error:
        raise InputError(f"returned a faulty {error}") from None


def _identity(obj: Obj) -> list[object]:
    return [obj.get("apiVersion"), obj.get("kind"), *map(obj["metadata"].get, ("namespace", "name", "uid"))]


def _name_of(function: Hook) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _cause(error: BaseException, path: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")
