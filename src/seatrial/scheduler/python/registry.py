"""Finds users' plugins and hooks: in files, among objects, and in installed packages."""

import inspect
import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any, NamedTuple

from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import AboutIdlePlugins, Warnings
from seatrial.kube.mentions import keys_in
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.registry import BUILT_IN, IN_TREE, Catalogue
from seatrial.scheduler.python.api import MARK, Plugin
from seatrial.scheduler.python.definition import PluginDefinition, check_saveable
from seatrial.scheduler.python.guard import cause, described
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.files import File

ENTRY_POINTS = "seatrial.plugins"
_WHAT_A_PLUGIN_IS = "a subclass of seatrial.plugin.Plugin, or a function under @filter_plugin or @score_plugin"
_HOOKED_AT = {"preScore": "score"}


class Hook(NamedTuple):
    plugin: str
    when: str
    point: str
    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.function.__name__


class PluginFile:
    """It pickles as its text, so that another process has its classes by the time that it meets their instances."""

    def __init__(self, path: str, text: bytes, module_name: str) -> None:
        self._arguments = path, text, module_name
        if module_name not in sys.modules:
            module = sys.modules[module_name] = ModuleType(module_name)
            module.__file__ = path
            try:
                exec(compile(text.decode(), path, "exec", dont_inherit=True), vars(module))
            except (Exception, SystemExit) as error:
                del sys.modules[module_name]
                raise InputError(f"the plugin file {path} cannot be loaded: {cause(error, (path, 0))}") from None
        self.contents = [value for name, value in vars(sys.modules[module_name]).items() if name[0] != "_"]

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginFile, self._arguments


_last_read: dict[str, PluginFile] = {}


class Registry:
    def __init__(self, sources: Iterable[object], *, reread: bool = True) -> None:
        """A source is a file's path, a plugin or a hook. Without `reread`, a file stays as this process last ran it."""
        self._files: dict[str, PluginFile] = {}
        self.plugins: dict[str, PluginDefinition] = {}
        self.hooks: list[Hook] = []
        for source in sources:
            if isinstance(source, str | os.PathLike):
                self._add_file(os.fspath(source), reread=reread)
            elif _is_plugin_or_hook(source):
                self._add(source)
            else:
                name = getattr(source, "__name__", None) or described(source)
                raise InputError(f"{name} is not a plugin; give the path of a file, {_WHAT_A_PLUGIN_IS}")

    def __getstate__(self) -> dict[str, Any]:
        for hook in self.hooks:
            check_saveable(hook.function, f"the hook {hook.name}")
        return vars(self)

    @property
    def catalogue(self) -> Catalogue:
        return {name: definition.points for name, definition in self.plugins.items()}

    def annotations_read(self, profiles: Sequence[ProfileConfig]) -> frozenset[str]:
        """The keys that the files of the enabled plugins and of their hooks mention."""
        enabled = {name for each in profiles for names in each.plugins.values() for name in names}
        modules = {each.given.__module__ for name, each in self.plugins.items() if name in enabled}
        modules |= {hook.function.__module__ for hook in self.hooks if hook.plugin in enabled}
        texts = []
        for name in modules:
            with suppress(KeyError, OSError, TypeError, SyntaxError, UnicodeError):  # As in a notebook, it has no file.
                texts.append(inspect.getsource(sys.modules[name]))
        return keys_in(texts, "annotations")

    def add_installed(self, names: Sequence[str], *, may_import: bool) -> None:
        installed = entry_points(group=ENTRY_POINTS)
        for entry in installed:
            if entry.name in names and entry.name not in self.plugins and (may_import or entry.module in sys.modules):
                if len(rivals := sorted({each.value for each in installed.select(name=entry.name)})) > 1:
                    raise InputError(f"two installed plugins are named {entry.name}: {', '.join(rivals)}; remove one")
                origin = f"the installed plugin {entry.name} ({entry.value})"
                try:
                    source = entry.load()
                except (Exception, SystemExit) as error:
                    raise InputError(f"{origin} cannot be loaded: {cause(error, None)}") from None
                if not _is_plugin_or_hook(source):
                    raise InputError(f"{origin} is not {_WHAT_A_PLUGIN_IS}")
                self._add(source, entry.name)

    def review(self, profiles: Sequence[ProfileConfig], warnings: Warnings) -> None:
        """Refuse hooks that aim at nothing, and warn of whatever is loaded to no effect."""
        known = {**BUILT_IN, **self.catalogue}
        for hook in self.hooks:
            _check_hook(hook, known)
        for text in self.idle_warnings(profiles):
            warnings.add(AboutIdlePlugins(text))

    def idle_warnings(self, profiles: Sequence[ProfileConfig]) -> Iterator[str]:
        running = {(name, point) for each in profiles for point, names in each.plugins.items() for name in names}
        enabled = {name for name, _ in running}
        if idle := [name for name in self.plugins if name not in enabled]:
            yield (
                f"These plugins are loaded but take no part, since no profile enables them: {', '.join(idle)}. List "
                "them under plugins.multiPoint.enabled in the scheduler configuration"
            )
        for hook in self.hooks:
            if (hook.plugin, hook.point) not in running:
                yield f"The hook {hook.name} is never called, since no profile runs {hook.plugin} at {hook.point}"

    def _add_file(self, path: str, *, reread: bool) -> None:
        real = os.path.realpath(path)
        if real in self._files:
            return
        if reread or real not in _last_read:
            _last_read[real] = PluginFile(path, whole_text(File(path)), f"seatrial_plugin_{uuid.uuid4().hex}")
        file = self._files[real] = _last_read[real]
        found = [value for value in file.contents if _is_plugin_or_hook(value)]
        # A class that has an instance there, or is only a base with no extension point, is not a plugin itself.
        with_instances = {type(value) for value in found}
        found = [
            value
            for value in found
            if not isinstance(value, type) or (value not in with_instances and not _is_mere_base(value))
        ]
        if not found:
            raise InputError(f"{path} has no plugin; define {_WHAT_A_PLUGIN_IS}")
        for value in found:
            self._add(value)

    def _add(self, source: Any, name: str = "") -> None:
        roles = getattr(source, MARK, ())
        hooks = (Hook(role.plugin, role.when, role.point, source) for role in roles if role.when)
        self.hooks += [hook for hook in hooks if hook not in self.hooks]
        if roles and not any(role.method for role in roles):
            return
        definition = PluginDefinition(source, name)
        name = definition.name
        if not definition.points:
            raise InputError(f"the plugin {name} has no extension point; give it a method such as filter or score")
        if name in IN_TREE:
            raise InputError(f"{name} is the name of a built-in plugin; rename yours, or change that one with hooks")
        if self.plugins.setdefault(name, definition).given is not source:
            raise InputError(f"two plugins are named {name}; rename one")


def _is_plugin_or_hook(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, Plugin) and value is not Plugin
    return isinstance(value, Plugin) or (callable(value) and isinstance(getattr(value, MARK, None), tuple))


def _is_mere_base(plugin: type) -> bool:
    return bool(plugin.__subclasses__()) and not PluginDefinition(plugin).points


def _check_hook(hook: Hook, known: Catalogue) -> None:
    if hook.plugin not in known:
        near = nearest(str(hook.plugin), known, cutoff=0.85)
        advice = f"did you mean {near}?" if near else f"the plugins are {', '.join(known)}"
        raise InputError(f"the hook {hook.name} is for {hook.plugin}, which is not a plugin; {advice}")
    points = dict.fromkeys(_HOOKED_AT.get(point, point) for point in known[hook.plugin])
    if hook.point not in points:
        raise InputError(f"the hook {hook.name} is for {hook.point}, but {hook.plugin} has only {', '.join(points)}")
