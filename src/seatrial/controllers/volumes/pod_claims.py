"""Claims whose life follows a pod's: those of ephemeral volumes, and deleted ones that a pod still needs.

Mirrors pkg/controller/volume/ephemeral/controller.go and
pkg/controller/volume/pvcprotection/pvc_protection_controller.go.
"""

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import EMPTY, Obj, annotations_of, controller_of, edited, is_terminating, key_of
from seatrial.kube.pods import node_of
from seatrial.kube.volumes import CLAIM, DELETE_WHEN_UNUSED, mounted_claims
from seatrial.sim.claim_users import ClaimUsers
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.quotas import QuotaError
from seatrial.sim.reconciler import Reconciler

_TEMPLATE_METADATA = ("labels", "annotations")
_OVER_QUOTA = "the claims of ephemeral volumes waited for quota: "


def remove(cluster: ClusterStore, obj: Obj) -> None:
    """Delete a claim or volume, and stand in for the controllers whose finalizers protect it."""
    cluster.delete(obj["kind"], key_of(obj))
    if held := cluster.get(obj["kind"], key_of(obj)):
        cluster.update(held, edited(held, "metadata", finalizers=None))


class PodClaims(Reconciler):
    """Its keys are those of claims."""

    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings, users: ClaimUsers) -> None:
        super().__init__(cluster, clock)
        self._warnings = warnings
        self._users = users
        self._departed_owners: dict[str, list[str]] = {}

    def note_pod(self, old: Obj | None, new: Obj | None) -> None:
        """For a pod that has come, gone, finished or been replaced."""
        if old and (new is None or new["metadata"]["uid"] != old["metadata"]["uid"]):
            for key, template in mounted_claims(old):
                if template is not None:
                    self._departed_owners.setdefault(key, []).append(old["metadata"]["uid"])
        for pod in filter(None, (old, new)):
            for key, _ in mounted_claims(pod):
                self.wake(key)

    def reconcile(self, key: str) -> None:
        claim = self.cluster.get(CLAIM, key)
        if claim and self._has_served(key, claim):
            remove(self.cluster, claim)
        self._departed_owners.pop(key, None)
        if self.cluster.get(CLAIM, key) is None:
            self._create_if_ephemeral(key)

    def _has_served(self, key: str, claim: Obj) -> bool:
        if (controller_of(claim) or EMPTY).get("uid") in self._departed_owners.get(key, ()):
            return True
        if DELETE_WHEN_UNUSED not in annotations_of(claim):
            return False
        # No pod gets a node with a claim that is being deleted, so those that wait do not keep it.
        return not any(node_of(pod) or not is_terminating(claim) for pod in self._users.of(key))

    def _create_if_ephemeral(self, key: str) -> None:
        for pod in self._users.of(key):
            template = dict(mounted_claims(pod))[key]
            # A pod that came with a node got its claim elsewhere, even if the source leaves that out.
            if template is not None and not (node_of(pod) or is_terminating(pod)):
                try:
                    self.cluster.create(_claim_from(template, key, pod))
                except QuotaError as error:
                    error.wake_later(self, key)
                    self._warnings.add_provisional(_OVER_QUOTA + error.summary, "claim", key)
                except InputError as error:
                    self._warnings.count("The claims of some ephemeral volumes were refused", "claim", str(error))
                return


def _claim_from(template: Obj, key: str, pod: Obj) -> Obj:
    namespace, _, name = key.partition("/")
    identity = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}
    owner = {**identity, "controller": True, "blockOwnerDeletion": True}
    copied = {field: value for field, value in template.get("metadata", EMPTY).items() if field in _TEMPLATE_METADATA}
    meta = {**copied, "namespace": namespace, "name": name, "ownerReferences": [owner]}
    return {"apiVersion": "v1", "kind": CLAIM, "metadata": meta, "spec": template.get("spec", {})}
