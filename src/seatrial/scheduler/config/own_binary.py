"""The configuration of a user's binary, which alone can tell whether it is valid."""

from contextlib import suppress

from seatrial.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.pods import DEFAULT_SCHEDULER
from seatrial.scheduler.config.plugin_args import plugin_args
from seatrial.scheduler.config.plugin_sets import expand
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.registry import IN_TREE


def as_written(document: Obj, name: str, numbers: Obj) -> SchedulerConfig:
    """Its profiles, completed as far as Kubernetes 1.34 would understand them. Nothing is refused."""
    percentage = numbers["percentageOfNodesToScore"]
    profiles = tuple(_profile(each, percentage) for each in document.get("profiles") or [EMPTY])
    backoff = numbers["podInitialBackoffSeconds"], numbers["podMaxBackoffSeconds"]
    return SchedulerConfig(name, profiles, *backoff, document)


def _profile(written: Obj, percentage: int) -> ProfileConfig:
    try:
        plugins, weights = expand(written.get("plugins", EMPTY), IN_TREE)
    except InputError:
        plugins, weights = dict.fromkeys(expand(EMPTY, IN_TREE)[0], ()), {}
    args = plugin_args([], IN_TREE, ())
    for entry in written.get("pluginConfig", ()):
        if (plugin := entry.get("name")) in args:
            args[plugin] = entry.get("args", {})
            with suppress(InputError):
                args |= plugin_args([entry], [plugin], ())
    percentage = written.get("percentageOfNodesToScore", percentage)
    return ProfileConfig(written.get("schedulerName") or DEFAULT_SCHEDULER, percentage, plugins, weights, args)
