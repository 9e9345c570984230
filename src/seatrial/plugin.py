"""What scheduler plugins in Python are written against. See docs/reference/plugin-api.md."""

from typing import TYPE_CHECKING, Any

from seatrial.base.errors import InputError, PluginError
from seatrial.scheduler.framework.interface import Wait
from seatrial.scheduler.python.adapter import PluginAdapter
from seatrial.scheduler.python.api import (
    SKIP,
    Plugin,
    Preempt,
    Unresolvable,
    after,
    before,
    filter_plugin,
    score_plugin,
)
from seatrial.scheduler.python.handle import Cluster
from seatrial.scheduler.python.hooked import HookedPlugin
from seatrial.scheduler.python.views import Node, Nodes, Pod

if TYPE_CHECKING:
    from seatrial.run.simulation import Simulation

__all__ = [
    "SKIP",
    "Cluster",
    "Node",
    "Nodes",
    "Plugin",
    "PluginError",
    "Pod",
    "Preempt",
    "Unresolvable",
    "Wait",
    "after",
    "before",
    "filter_plugin",
    "running_plugin",
    "score_plugin",
]


def running_plugin(simulation: "Simulation", name: str, profile: str | None = None) -> Any:
    """The simulation's own instance of one of your plugins, in that profile or else the first that enables it."""
    from seatrial.run.simulation import engine_of

    for each in engine_of(simulation).cluster.scheduler.profiles.values():
        plugin = each.plugins.get(name) if profile in (None, each.config.name) else None
        plugin = plugin.inner if isinstance(plugin, HookedPlugin) else plugin
        if isinstance(plugin, PluginAdapter):
            return plugin.instance
    raise InputError(f"no {f'profile named {profile}' if profile else 'profile'} enables a Python plugin named {name}")
