"""Makes the plugins of each profile, and the framework that runs them. Mirrors pkg/scheduler/profile/profile.go."""

from functools import partial
from importlib import import_module

from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.framework.interface import FrameworkPlugin
from seatrial.scheduler.framework.runtime import Framework
from seatrial.scheduler.plugins.registry import PLUGINS


def frameworks_of(config: SchedulerConfig, cache: Cache) -> dict[str, Framework]:
    """By scheduler name. Each profile has plugins of its own, and all share the extenders."""
    extenders, call_extenders = [], None
    if config.extenders:
        from seatrial.scheduler.extenders.extender import ExtenderCalls, extenders_of

        extenders = extenders_of(config.extenders, config.journal, cache)
        call_extenders = partial(ExtenderCalls, extenders, cache.nodes)
    frameworks = {}
    for profile in (each.stand_in or each for each in config.profiles):
        names = dict.fromkeys(name for enabled in profile.plugins.values() for name in enabled)
        plugins = [_plugin(name, profile.args.get(name, EMPTY), config, cache) for name in names]
        by_name = {plugin.name: plugin for plugin in (*plugins, *extenders)}
        frameworks[profile.name] = Framework(profile, cache, by_name, call_extenders)
    return frameworks


def _plugin(name: str, args: Obj, config: SchedulerConfig, cache: Cache) -> FrameworkPlugin:
    if config.registry is None:
        return _built_in(name, args, cache)
    from seatrial.scheduler.python.adapter import PluginAdapter
    from seatrial.scheduler.python.hooked import with_hooks

    definition = config.registry.plugins.get(name)
    plugin = _built_in(name, args, cache) if definition is None else PluginAdapter(cache, args, definition)
    return with_hooks(plugin, config.registry.hooks)


def _built_in(name: str, args: Obj, cache: Cache) -> FrameworkPlugin:
    module = PLUGINS[name].module
    kind = getattr(import_module(f"seatrial.scheduler.plugins.{module}"), name) if module else FrameworkPlugin
    plugin: FrameworkPlugin = kind(cache, args)
    plugin.name = name
    return plugin
