"""KWOK's Stages. This module stays light: jq, CEL and templates are imported only once a Stage is loaded."""

from seatrial.kube.kinds import STAGE as STAGE
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj
from seatrial.sim.ports import ClusterStore

NOT_QUITE_STAGES = ("Stage", "stage", "stage.kwok.x-k8s.io", "Stages.kwok.x-k8s.io", "Stage.kwok.k8s.io")
WRONG_TYPE = "a Stage has no effect unless it has `apiVersion: kwok.x-k8s.io/v1alpha1` and `kind: Stage`"


def drives(cluster: ClusterStore, kind: str) -> bool:
    """Whether Stages, and not the built-in actors, say what becomes of the objects of this kind."""
    stages = cluster.all(STAGE)
    return bool(stages) and any(target_of(stage) == kind for stage in stages.values())


def target_of(stage: Obj) -> str:
    """The kind that a Stage is for, as `kinds.kind_of` names it. Empty if the Stage does not say."""
    spec = stage.get("spec")
    reference = spec.get("resourceRef") if isinstance(spec, dict) else None
    if not isinstance(reference, dict):
        return ""
    return kind_of({"apiVersion": str(reference.get("apiGroup") or "v1"), "kind": str(reference.get("kind") or "")})
