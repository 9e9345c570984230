"""A user's plugin before any run: its name, its extension points, and how to get a fresh instance."""

import copy
import inspect
import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.scheduler.python.answers import anything
from seatrial.scheduler.python.api import MARK, Plugin
from seatrial.scheduler.python.guard import CallGuard
from seatrial.scheduler.python.handle import Cluster
from seatrial.scheduler.python.saving import PluginPickler
from seatrial.scheduler.python.views import Node, Nodes, Pod

_POINTS = {
    "queueSort": ("sort_key",),
    "preFilter": ("pre_filter", "filter", "filter_nodes"),
    "filter": ("filter", "filter_nodes"),
    "postFilter": ("post_filter",),
    "preScore": ("score", "score_nodes"),
    "score": ("score", "score_nodes"),
    "reserve": ("reserve", "unreserve", "usage", "pod_added", "pod_removed"),
    "permit": ("permit",),
}
"""The methods that put a plugin at each."""
METHODS = ("setup", "pre_score", "normalize", *dict.fromkeys(name for names in _POINTS.values() for name in names))
_MISSPELT = {name.replace("_", ""): name for name in METHODS} | {
    "normalise": "normalize",
    "normalizescore": "normalize",
}
_MISTAKEN = {"filternode": "filter", "scorenode": "score", "queuesort": "sort_key"}
"""These are fair names for a helper, if the plugin has the real method too."""
_NOT_OFFERED = ("pre_enqueue", "pre_bind", "bind", "post_bind", "less")


class PluginDefinition:
    def __init__(self, source: Any, name: str = "") -> None:
        """The source is a subclass of Plugin, an instance of one, or a decorated function."""
        self.is_function = not isinstance(source, type | Plugin)
        own_name = source.__name__ if self.is_function else source.name or _class_of(source).__name__
        self.name: str = name or own_name
        self.given = source
        # The caller may go on to change an instance, and a rerun must start as the first run did.
        self._source: Any = _copied(source, self.name) if isinstance(source, Plugin) else source
        if self.is_function:
            self.methods = [role.method for role in getattr(source, MARK) if role.method]
        else:
            self.methods = [method for method in METHODS if callable(getattr(source, method, None))]
            self._check(source)
        self.points = tuple(point for point, names in _POINTS.items() if set(names).intersection(self.methods))

    def __getstate__(self) -> dict[str, Any]:
        check_saveable(self._source, f"the plugin {self.name}")
        return {**vars(self), "given": self._source}

    def instance(self, args: Obj, guard: CallGuard) -> Plugin:
        args = copy.deepcopy(dict(args))
        instance: Plugin
        if self.is_function:
            instance = Plugin()
            for method in self.methods:
                setattr(instance, method, self._with_args(args))
        elif isinstance(self._source, type):
            instance = guard.call("__init__", self._source, anything)
        else:
            instance = _copied(self._source, self.name)
        instance.name, instance.args = self.name, args
        return instance

    def _with_args(self, args: Obj) -> Callable[..., Any]:
        try:
            inspect.signature(self._source).bind(None, None, **args)
        except TypeError as error:
            text = "must take a pod, a node, and its args in pluginConfig as keywords"
            raise InputError(f"the plugin {self.name} {text}: {error}") from None
        return partial(self._source, **args)

    def _check(self, source: Any) -> None:
        if not isinstance(self.name, str):
            raise InputError(f"the name of the plugin {_class_of(source).__name__} must be text")
        for attribute in dir(source):
            if isinstance(getattr(getattr(_class_of(source), attribute, None), MARK, None), tuple):
                text = "decorators are for functions outside a class"
                raise InputError(f"the plugin {self.name} has a decorator on its method {attribute}; {text}")
            plain = attribute.replace("_", "").lower()
            meant = _MISSPELT.get(plain)
            if plain in _MISTAKEN and f"{_MISTAKEN[plain]}_nodes" not in self.methods:
                meant = _MISTAKEN[plain]
            if meant and meant not in self.methods and attribute[0] != "_" and callable(getattr(source, attribute)):
                raise InputError(f"the plugin {self.name} has a method {attribute}, never called; name it {meant}")
            if attribute in _NOT_OFFERED and callable(getattr(source, attribute)):
                raise InputError(f"the plugin {self.name} has a method {attribute}, which is no extension point here")
        for method in ("filter", "score"):
            if {method, f"{method}_nodes"}.issubset(self.methods):
                raise InputError(f"the plugin {self.name} has both {method} and {method}_nodes; keep one")
        check_settings(source, self.name)


def check_settings(source: Any, name: str) -> None:
    if isinstance(source.retry_on, str) or not {"pod_added", "pod_removed"}.issuperset(source.retry_on):
        raise InputError(f'retry_on of the plugin {name} is a list of "pod_added", "pod_removed", or neither')
    shape = source.usage_shape
    if not isinstance(shape, tuple | list) or not all(isinstance(size, int) and size > 0 for size in shape):
        raise InputError(f"usage_shape of the plugin {name} is {shape!r}; write it like (8,)")


class _Probe(PluginPickler):
    """Leaves out what leads back to the rest of the run."""

    def persistent_id(self, obj: Any) -> int | None:
        return 0 if isinstance(obj, Cluster | Pod | Node | Nodes) else None


def check_saveable(value: object, what: str) -> None:
    try:
        _Probe(io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"{what} cannot be saved in a checkpoint or sent to another process ({error}); define it at the top "
            "level of a file, and keep no lambda, generator or open file in it"
        ) from None


def _class_of(source: Any) -> type:
    return source if isinstance(source, type) else type(source)


def _copied(instance: Plugin, name: str) -> Plugin:
    try:
        return copy.deepcopy(instance)
    except Exception as error:
        text = f"each run gets a copy of the plugin {name}, but it cannot be copied ({error})"
        raise InputError(f"{text}; give its class, or make that part in `setup`") from None
