"""Pickles a run whose plugins were defined in a notebook, where a name may since have been given to other code."""

import pickle
import sys
import uuid
from types import FunctionType
from typing import Any

_PROCESS = uuid.uuid4().hex
_kept: dict[int, object] = {}


class PluginPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType) and obj.__module__ == "__main__" and obj.__qualname__.isidentifier():
            _kept[id(obj)] = obj
            return _as_it_was, (_PROCESS, id(obj), obj.__qualname__)
        return NotImplemented


def _as_it_was(process: str, identity: int, name: str) -> object:
    return _kept[identity] if process == _PROCESS and identity in _kept else getattr(sys.modules["__main__"], name)
