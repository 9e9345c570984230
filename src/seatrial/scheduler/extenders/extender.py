"""Asks the extenders, and keeps their answers for a rerun. Mirrors pkg/scheduler/extender.go."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b

import msgspec
import numpy as np

from seatrial.base.warnings import Lenient
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.arrays import Ints, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.extenders.client import ExtenderClient, read_answer
from seatrial.scheduler.extenders.settings import ExtenderConfig
from seatrial.scheduler.framework.filtering import PreemptionCandidate, Rejection
from seatrial.scheduler.framework.interface import (
    MAX_SCORE,
    ExtenderError,
    FrameworkPlugin,
    PodChange,
    QueueingHint,
    Reason,
)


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


_SCALE = MAX_SCORE // 10


class ExtenderCalls:
    def __init__(self, extenders: Sequence[Extender], nodes: NodeArrays, pod: PodInfo) -> None:
        self.calls: list[tuple[str, str, Obj]] = []
        self.rejections: list[Rejection] = []
        self.looks_at_nodes = any(each.serves("filter") or each.serves("prioritize") for each in extenders)
        self._extenders = [extender for extender in extenders if extender.is_interested(pod)]
        self._pod = pod
        self._nodes = nodes

    def serving(self, verb: str) -> list[Extender]:
        return [extender for extender in self._extenders if extender.serves(verb)]

    def filter(self, rows: Rows) -> Rows:
        self.rejections = []
        for extender in self.serving("filter"):
            if len(rows):
                with self._calling(extender, "filter"):
                    rows = self._filter(extender, rows)
        return rows

    def prioritize(self, rows: Rows) -> list[tuple[str, int, Ints]]:
        """Each extender's name, weight and scores, the last scaled from 0..10 to 0..100."""
        given = []
        for extender in self.serving("prioritize"):
            with self._calling(extender, "prioritize"):
                answer = self._ask(extender, "prioritize", self._about_nodes(extender, rows))
                scores = [answer["scores"].get(self._nodes.names[row], 0) for row in rows.tolist()]
                given.append((extender.name, extender.config.weight, np.array(scores, np.int64) * _SCALE))
                self.calls.append((extender.name, "prioritize", answer))
        return given

    def preempt(self, candidates: dict[str, PreemptionCandidate]) -> dict[str, PreemptionCandidate]:
        for extender in self.serving("preempt"):
            if candidates:
                with self._calling(extender, "preempt"):
                    candidates = self._preempt(extender, candidates)
        return candidates

    def bind(self, row: int) -> None:
        meta, node = self._pod.obj["metadata"], self._nodes.names[row]
        request = {"PodName": meta["name"], "PodNamespace": meta["namespace"], "PodUID": meta["uid"], "Node": node}
        for extender in self.serving("bind"):
            with self._calling(extender, "bind"):
                self._ask(extender, "bind", request)
                self.calls.append((extender.name, "bind", {"node": node}))

    @contextmanager
    def _calling(self, extender: Extender, verb: str) -> Iterator[None]:
        try:
            yield
        except ExtenderError as error:
            ignored = extender.config.ignorable or verb == "prioritize"
            self.calls.append((extender.name, verb, {"error": str(error), "ignored": ignored}))
            effect = "it was passed over" if ignored else "the attempt failed"
            text = f"the extender {extender.name} failed at {verb}, so {effect}"
            extender.cache.warnings.count(
                Lenient(text) if verb == "filter" and ignored else text, "call", f"{self._pod.key} ({error})"
            )
            if not ignored:
                raise ExtenderError(str(error), extender.name) from None

    def _ask(self, extender: Extender, verb: str, request: Obj) -> Obj:
        answer = extender.answer(verb, self._pod, request)
        if "error" in answer:
            raise ExtenderError(answer["error"])
        return answer

    def _about_nodes(self, extender: Extender, rows: Rows) -> Obj:
        request = {"Pod": self._pod.obj, "Nodes": None, "NodeNames": None}
        if extender.config.caches_nodes:
            return request | {"NodeNames": [self._nodes.names[row] for row in rows.tolist()]}
        return request | {"Nodes": {"metadata": {}, "items": [self._nodes.objects[row] for row in rows.tolist()]}}

    def _filter(self, extender: Extender, rows: Rows) -> Rows:
        answer = self._ask(extender, "filter", self._about_nodes(extender, rows))
        offered = {self._nodes.names[row]: row for row in rows.tolist()}
        for name in answer["passed"]:
            if name not in offered:
                raise ExtenderError(
                    f'extender "{extender.name}" claims a filtered node "{name[:253]}" '
                    "which is not found in the input node list"
                )
        passed = set(answer["passed"])
        refused: dict[Reason, list[int]] = {}
        for name, row in offered.items():
            if name not in passed:
                resolvable = name in answer["failed"] and name not in answer["unresolvable"]
                text = answer["failed" if resolvable else "unresolvable"].get(name, "")
                refused.setdefault(Reason(text, resolvable), []).append(row)
        for reason, refused_rows in refused.items():
            mask = np.zeros(self._nodes.size, np.bool_)
            mask[refused_rows] = True
            self.rejections.append(Rejection(extender.name, reason, mask))
        self.calls.append((extender.name, "filter", answer))
        return np.array([row for name, row in offered.items() if name in passed], np.intp)

    def _preempt(
        self, extender: Extender, candidates: dict[str, PreemptionCandidate]
    ) -> dict[str, PreemptionCandidate]:
        brief = extender.config.caches_nodes
        offered = {
            node: {
                "Pods": [{"UID": _uid(pod)} if brief else pod.obj for pod in candidate.victims],
                "NumPDBViolations": candidate.violations,
            }
            for node, candidate in candidates.items()
        }
        request = {"Pod": self._pod.obj, "NodeNameToVictims": None, "NodeNameToMetaVictims": None}
        request["NodeNameToMetaVictims" if brief else "NodeNameToVictims"] = offered
        agreed = {}
        for node, each in self._ask(extender, "preempt", request)["nodes"].items():
            if victims := self._victims(extender, node, each["uids"]):
                agreed[node] = PreemptionCandidate(victims, each["violations"])
            elif not extender.config.ignorable:
                raise ExtenderError(f'expected at least one victim pod on node "{node}"')
        named = {node: [pod.key for pod in candidate.victims] for node, candidate in agreed.items()}
        self.calls.append((extender.name, "preempt", {"victims": named}))
        return agreed

    def _victims(self, extender: Extender, node: str, uids: list[str]) -> list[PodInfo]:
        row = self._nodes.rows.get(node)
        if row is None or not self._nodes.present[row]:
            raise ExtenderError(f'nodeinfo not found for node name "{node[:253]}"')
        assigned_pods = {_uid(pod): pod for pod in extender.cache.assigned_pods.on_row.get(row, EMPTY).values()}
        for uid in uids:
            if uid not in assigned_pods:
                raise ExtenderError(
                    f"extender: {extender.name} claims to preempt pod (UID: &{{{uid[:64]}}}) on node: {node}, "
                    "but the pod is not found on that node"
                )
        return [assigned_pods[uid] for uid in dict.fromkeys(uids)]


def _uid(pod: PodInfo) -> str:
    return pod.obj["metadata"]["uid"]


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
