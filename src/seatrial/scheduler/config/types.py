"""A KubeSchedulerConfiguration with its defaults filled in and its plugin lists expanded."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from seatrial.kube.objects import Obj
from seatrial.scheduler.framework.profile import ProfileConfig

if TYPE_CHECKING:
    from seatrial.scheduler.extenders.settings import ExtenderConfig
    from seatrial.scheduler.python.registry import Registry

Runner = Literal["built-in", "stock", "own"]
"""Which scheduler runs a configuration: ours, the real kube-scheduler, or the user's binary."""


@dataclass(frozen=True)
class SchedulerConfig:
    name: str | None
    """Where it came from, or None for the default one."""
    profiles: tuple[ProfileConfig, ...]
    initial_backoff_seconds: int
    max_backoff_seconds: int
    document: Obj
    """The user's own file as v1, out of its ConfigMap, with nothing else changed."""
    extenders: tuple["ExtenderConfig", ...] = ()
    """Those that the built-in scheduler may call."""
    omissions: tuple[str, ...] = ()
    """The warnings about what was left out of it, and could have kept a pod from a node."""
    registry: "Registry | None" = None
    """Users' plugins and hooks."""
    journal: dict[bytes, Obj] = field(default_factory=dict, repr=False, compare=False)
    """The extenders' answers so far, for a rerun."""


def idle_warnings(*configs: SchedulerConfig) -> list[str]:
    """About the users' plugins and hooks that run under none of these configurations."""
    profiles = [profile for config in configs for profile in config.profiles]
    registries = (config.registry for config in configs if config.registry)
    return list(dict.fromkeys(text for registry in registries for text in registry.idle_warnings(profiles)))
