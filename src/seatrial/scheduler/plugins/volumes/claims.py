"""Finding a pod's claims, in kube-scheduler's words when one is missing."""

from collections.abc import Iterator

from seatrial.kube.objects import Obj
from seatrial.kube.volumes import CLAIM
from seatrial.scheduler.cache.cache import Cache, ObjectSource
from seatrial.scheduler.cache.signature import PodSignature
from seatrial.scheduler.framework.interface import UnschedulableError


def not_found(resource: str, name: str) -> str:
    return f'{resource} "{name}" not found'


def named_claims(signature: PodSignature) -> list[str]:
    """The claims that the pod names itself, which leaves out those of ephemeral volumes."""
    return [each["persistentVolumeClaim"]["claimName"] for each in signature.volumes if "persistentVolumeClaim" in each]


def required_claim(cache: Cache, namespace: str, name: str) -> Obj:
    claim = cache.cluster.get(CLAIM, f"{namespace}/{name}")
    if claim is not None:
        return claim
    if not cache.cluster.all(CLAIM):
        cache.warnings.add(
            "A pod named a PersistentVolumeClaim when the cluster had none; "
            "if the sources left them out, add `kubectl get pvc,pv,storageclass,csinode -A -o yaml`"
        )
    raise UnschedulableError(not_found("persistentvolumeclaim", name))


def existing_claims(cluster: ObjectSource, signature: PodSignature) -> Iterator[Obj]:
    return filter(None, (cluster.get(CLAIM, f"{signature.namespace}/{name}") for name in signature.claims))


def is_claim_of(signature: PodSignature, claim: Obj | None) -> bool:
    if claim is None:
        return False
    meta = claim["metadata"]
    return meta["name"] in signature.claims and meta["namespace"] == signature.namespace
