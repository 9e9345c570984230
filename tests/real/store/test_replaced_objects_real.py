"""Another program may remove a pod and make one of the same name, as a StatefulSet's controller does."""

import pytest

from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient
from seatrial.client.kubeconfig import load_connection
from seatrial.kube.objects import edited, key_of
from seatrial.real.store.mirror import Mirror
from tests.support.scenes import pod, stored

pytestmark = pytest.mark.real

CHANGES = {
    "label": lambda own: edited(own, "metadata", labels={"changed": "yes"}),
    "bind": lambda own: edited(own, "spec", nodeName="a"),
    "finish": lambda own: edited(own, "status", phase="Succeeded"),
    "terminate": lambda own: edited(own, "metadata", deletionTimestamp="2030-01-01T00:00:00Z"),
    "remove": lambda own: None,
}


@pytest.mark.parametrize("heard", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_write_never_reaches_the_pod_that_took_the_place_of_ours(plane, change, heard):
    written = pod(f"replaced-{change}-{heard}".lower(), schedulerName="nobody")
    own, key = stored(written), key_of(stored(written))
    with ApiClient(load_connection(str(plane.kubeconfig)), read_only=False) as client:
        mirror = Mirror(client, Warnings(), None, lambda kind, key: None)
        mirror.create("Pod", key, own)
        ours = plane.get(own)
        plane.delete(own)
        theirs = plane.create({**ours, "metadata": {"name": own["metadata"]["name"], "namespace": "default"}})
        if heard:
            mirror.writer.hear("Pod", theirs)
        if new := CHANGES[change](own):
            mirror.update("Pod", key, own, new)
        else:
            mirror.remove("Pod", key, own)
    assert plane.get(own) == theirs
    plane.delete(own)
