"""A plugin's view of the whole cluster, and its way to tell the scheduler things."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial

from seatrial.base import limits
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import Obj
from seatrial.kube.times import SECOND
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.plugin_requests import PluginRequest
from seatrial.scheduler.framework.interface import FrameworkPlugin
from seatrial.scheduler.python.views import Nodes, PluginUsage, Pod, ReadOnlyObjects, info_of

_OTHER_CORE_KINDS = ("ConfigMap", "Endpoints", "Event", "PodTemplate", "Secret", "ServiceAccount")


class Cluster:
    def __init__(self, cache: Cache, plugin: FrameworkPlugin, usage: PluginUsage | None) -> None:
        self._cache = cache
        self._plugin = plugin
        self._usage = usage
        self._watched: set[str] = set()

    @property
    def now(self) -> float:
        """Seconds since the run began."""
        self._plugin.unpredictable = True
        return (self._cache.clock.now - self._cache.began) / SECOND

    @property
    def time(self) -> datetime:
        self._plugin.unpredictable = True
        return datetime.fromtimestamp(self._cache.clock.now / SECOND, UTC)

    @property
    def asking(self) -> bool:
        """Whether this cycle is only a question, as from `explain`."""
        return self._cache.plugin_requests.asking

    @property
    def nodes(self) -> Nodes:
        return Nodes(self._cache, self._cache.nodes.present.nonzero()[0], self._usage)

    @property
    def waiting(self) -> list[Pod]:
        """The pods that wait for a permit."""
        return [Pod(pod) for pod in self._cache.plugin_requests.waiting.values()]

    def objects(self, kind: str) -> Mapping[str, Obj]:
        """By `namespace/name`, or `name`. From now on, pods that the plugin refused are retried when these change."""
        if kind not in self._watched:
            if "." not in kind and kind not in (*KINDS, *_OTHER_CORE_KINDS) and not self._cache.cluster.all(kind):
                self._cache.warnings.add(
                    f"The plugin {self._plugin.name} read objects of the unknown kind {kind!r}. Name a kind like "
                    "ConfigMap, and a custom one with its group, like PodGroup.scheduling.x-k8s.io"
                )
            self._watched.add(kind)
            self._cache.watches.add(kind, partial(self._on_object, kind))
        return ReadOnlyObjects(self._cache.cluster.all(kind))

    def allow(self, pod: Pod) -> None:
        self._cache.plugin_requests.add(PluginRequest("allow", self._plugin.name, info_of(pod).key))

    def reject(self, pod: Pod, reason: str) -> None:
        self._cache.plugin_requests.add(PluginRequest("reject", self._plugin.name, info_of(pod).key, str(reason)))

    def retry(self, pod: Pod, after: float = 0) -> None:
        """Have a pod that is still without a node tried again, now or in so many seconds."""
        name, delay = self._plugin.name, max(round(after * SECOND), 0)
        patience = limits.PLUGIN_RETRIES.most if delay else None
        self._cache.plugin_requests.add(
            PluginRequest("retry", name, info_of(pod).key, f"{name} asked for it", delay, patience)
        )

    def _on_object(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        # Every failed attempt changes its pod.
        if kind != "Pod" or old is None or new is None:
            self._cache.plugin_requests.add(
                PluginRequest("retry refused", self._plugin.name, text=f"{kind} {key} changed")
            )
