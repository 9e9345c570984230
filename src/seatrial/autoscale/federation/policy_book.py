"""The hub's PropagationPolicies, read once each, with a warning for whatever in them has no effect."""

from collections.abc import Iterable
from functools import partial

import msgspec

from seatrial.autoscale.federation.karmada import POLICY, SCALABLE
from seatrial.autoscale.federation.policies import Policy, caveats, choose, read_policy
from seatrial.cluster.ports import Cluster
from seatrial.kube.kinds import CLUSTER_PROPAGATION_POLICY, WORKLOADS
from seatrial.kube.objects import Obj
from seatrial.notices import Notices

_WITHOUT_EFFECT = {
    CLUSTER_PROPAGATION_POLICY: "use a PropagationPolicy in the workload's namespace",
    "OverridePolicy.policy.karmada.io": "every member gets the same template",
    "ClusterOverridePolicy.policy.karmada.io": "every member gets the same template",
    **{kind: "put it in the members themselves" for kind in WORKLOADS if kind not in SCALABLE},
}


class PolicyBook:
    def __init__(self, hub: Cluster, members: Iterable[str], notices: Notices) -> None:
        self._members = list(members)
        self._notices = notices
        self._by_namespace: dict[str, dict[str, Policy]] = {}
        hub.watch(POLICY, self._on_policy)
        for key, obj in hub.all(POLICY).items():
            self._on_policy(key, None, obj)
        for kind in _WITHOUT_EFFECT:
            hub.watch(kind, partial(self._on_other, kind))
            if hub.all(kind):
                self._on_other(kind)

    def policy_for(self, obj: Obj, claimant: str) -> tuple[str, Policy] | None:
        policies = self._by_namespace.get(obj["metadata"]["namespace"], {})
        name = choose(policies, obj, claimant)
        return None if name is None else (name, policies[name])

    def _on_other(self, kind: str, *_: object) -> None:
        self._notices.say(f"any {kind.partition('.')[0]} on the hub has no effect; {_WITHOUT_EFFECT[kind]}")

    def _on_policy(self, key: str, old: Obj | None, new: Obj | None) -> None:
        namespace, _, name = key.rpartition("/")
        policies = self._by_namespace.setdefault(namespace, {})
        policies.pop(name, None)
        if new is None:
            return
        try:
            policies[name] = read_policy(new)
        except msgspec.ValidationError as error:
            problem = str(error).replace("`$", "`spec")
            self._notices.say(f"PropagationPolicy {key} places nothing until it is corrected: {problem}")
            return
        for text in caveats(new, policies[name], self._members):
            self._notices.say(f"PropagationPolicy {key} {text}")
