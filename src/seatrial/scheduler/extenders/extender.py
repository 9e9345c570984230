"""One extender in one run. A rerun from the same configuration hears its answers from a journal."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

import msgspec

from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.extenders.answers import read_answer
from seatrial.scheduler.extenders.client import ExtenderClient
from seatrial.scheduler.extenders.settings import ExtenderConfig
from seatrial.scheduler.framework.interface import ExtenderError, FrameworkPlugin, PodChange, QueueingHint


class Extender(FrameworkPlugin):
    """To the queue it is a plugin that anything may help."""

    events_to_register = ("Pod",)
    opaque = True
    unpredictable = True

    def __init__(self, cache: Cache, name: str, config: ExtenderConfig, journal: dict[bytes, Obj]) -> None:
        super().__init__(cache, EMPTY)
        self.name = name
        self.config = config
        self._journal = journal
        self._client = ExtenderClient(config)
        self._instant = cache.clock.now
        self._asked: Counter[bytes] = Counter()
        """The requests of the present instant."""
        self._latest: dict[tuple[str, int], tuple[bytes, Obj]] = {}
        """By verb and pod, what it was last asked about, and its answer."""

    def serves(self, verb: str) -> bool:
        return verb in self.config.verbs

    def is_interested(self, pod: PodInfo) -> bool:
        managed, spec = self.config.resources, pod.obj["spec"]
        return not managed or any(
            not managed.isdisjoint(container.get("resources", EMPTY).get(part, ()))
            for container in (*spec["containers"], *spec.get("initContainers", ()))
            for part in ("requests", "limits")
        )

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        return QueueingHint.RETRY

    def answer(self, verb: str, pod: PodInfo, request: Obj) -> Obj:
        """Has only `error` if the call failed."""
        parts = {name: msgspec.Raw(msgspec.json.encode(value)) for name, value in request.items()}
        about = _digest(msgspec.json.encode({**parts, "Pod": pod.key}))
        asking = self.cache.plugin_requests.asking
        if asking and (latest := self._latest.get((verb, pod.arrival))) and latest[0] == about:
            return latest[1]
        now = self.cache.clock.now
        if now != self._instant:
            self._instant, self._asked = now, Counter()
        key = _digest(f"{self.name} {verb} {now} {asking} ".encode() + about + parts.get("Pod", b""))
        if not asking:
            self._asked[key] += 1
            key += b"%d" % self._asked[key]
        if key not in self._journal:
            body = msgspec.json.encode(parts)
            try:
                answer = read_answer(verb, self._client.post(verb, body), caches_nodes=self.config.caches_nodes)
            except ExtenderError as error:
                answer = {"error": str(error)}
            self._journal[key] = answer
        if not asking:
            self._latest[verb, pod.arrival] = about, self._journal[key]
        return self._journal[key]


def extenders_of(configs: Sequence[ExtenderConfig], journal: dict[bytes, Obj], cache: Cache) -> list[Extender]:
    times: Counter[str] = Counter()
    extenders = []
    for each in configs:
        times[each.name] += 1
        name = each.name if times[each.name] == 1 else f"{each.name} ({times[each.name]})"
        extenders.append(Extender(cache, name, each, journal))
    return extenders


def _digest(text: bytes) -> bytes:
    return blake2b(text, digest_size=16).digest()
