"""The volume claims of a StatefulSet's pods. Their retention is left to the garbage collector, through their owners.

Mirrors pkg/controller/statefulset/stateful_pod_control.go.
"""

from collections.abc import Iterator

from seatrial.controllers.workloads.controller import ControllerContext
from seatrial.controllers.workloads.owned_pods import OwnedPods
from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, is_terminating
from seatrial.kube.volumes import CLAIM, DELETE_WHEN_UNUSED
from seatrial.kube.workloads import reference_to


class StatefulClaims:
    def __init__(self, context: ControllerContext) -> None:
        self._cluster = context.cluster
        self._maker = context.maker

    def stale(self, workload: Obj, ordinal: int) -> Obj | None:
        """A claim of this ordinal that is on its way out."""
        claims = (claim for _, _, claim in self._claims(workload, ordinal) if claim)
        return next(
            (each for each in claims if is_terminating(each) or DELETE_WHEN_UNUSED in annotations_of(each)), None
        )

    def provide(self, workload: Obj, owned: OwnedPods, ordinal: int, volumes: list[Obj]) -> list[Obj] | None:
        """Create the claims that are missing, and give the pod's volumes with them. None if one is refused."""
        mounts = {}
        for template, name, claim in self._claims(workload, ordinal):
            given = template["metadata"]
            mounts[given["name"]] = {"name": given["name"], "persistentVolumeClaim": {"claimName": name}}
            meta = {
                "namespace": workload["metadata"]["namespace"],
                "labels": {**given.get("labels", EMPTY), **workload["spec"]["selector"].get("matchLabels", EMPTY)},
                "annotations": given.get("annotations", {}),
            }
            draft = {"apiVersion": "v1", "kind": CLAIM, "metadata": meta, "spec": template.get("spec", {})}
            if claim is None and not self._maker.create(workload, owned, draft, name):
                return None
        self.set_owners(workload, ordinal, None)
        return [*mounts.values(), *(volume for volume in volumes if volume["name"] not in mounts)]

    def set_owners(self, workload: Obj, ordinal: int, condemned: Obj | None) -> None:
        """`condemned` is the ordinal's pod, if the set has been scaled down past it."""
        policy = workload["spec"].get("persistentVolumeClaimRetentionPolicy", EMPTY)
        owners = [reference_to(workload)] if policy.get("whenDeleted") == "Delete" else []
        if condemned and policy.get("whenScaled") == "Delete":
            owners = [reference_to(condemned)]
        name = workload["metadata"]["name"]
        ours = (("StatefulSet", name), ("Pod", f"{name}-{ordinal}"))
        for _, _, claim in self._claims(workload, ordinal):
            before = claim["metadata"].get("ownerReferences", []) if claim else []
            after = [each for each in before if (each["kind"], each["name"]) not in ours] + owners
            if claim and after != before:
                self._cluster.update(claim, edited(claim, "metadata", ownerReferences=after or None))

    def _claims(self, workload: Obj, ordinal: int) -> Iterator[tuple[Obj, str, Obj | None]]:
        """Each template, with its claim's name and the claim if it exists."""
        meta = workload["metadata"]
        for template in workload["spec"].get("volumeClaimTemplates", ()):
            name = f"{template['metadata']['name']}-{meta['name']}-{ordinal}"
            yield template, name, self._cluster.get(CLAIM, f"{meta['namespace']}/{name}")
