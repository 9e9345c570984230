"""ResourceQuotas, and the small objects that they count."""

from seatrial.kube.objects import edited
from tests.support.scenes import stored


def core(kind, name, namespace="default", **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def quota(hard, name="q", **spec):
    return core("ResourceQuota", name, spec={"hard": {key: str(size) for key, size in hard.items()}, **spec})


def dumped(quota, used):
    return edited(stored(quota), "status", hard=quota["spec"]["hard"], used={key: str(n) for key, n in used.items()})


def claim_spec(size="1Gi", **spec):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
