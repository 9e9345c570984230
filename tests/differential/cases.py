"""A case is a real cluster's dump, some edits, and the pods that it had running and pending after them."""

import json
import lzma
import random
from pathlib import Path

from seatrial.kube.objects import edited, key_of
from seatrial.kube.quantity import nanos
from tests.differential.edits import ROLLING, identity, random_edits
from tests.differential.scenes import scene
from tests.support.plane import body_of, object_url

CORPUS = Path(__file__).parent / "corpus"


def real_cases(cluster, seed, rounds):
    """Loads the seed's scene into an empty cluster. Each case starts from where the one before left it."""
    draw = random.Random(seed)
    # What `kubectl create` makes has no last-applied-configuration, like what Helm or an operator makes.
    verb, manifests = draw.choice(["apply", "apply", "create"]), {}
    for part in filter(None, json.loads(json.dumps(scene(draw)))):
        cluster.send(verb, part)
        cluster.rest(quiet=0.3)
        manifests |= {identity(each): each for each in part}
    for each in manifests.values():
        if each["kind"] in ROLLING and draw.random() < 0.4:
            _give_a_past(cluster, draw, each)
    cluster.rest()
    for number in range(1, rounds + 1):
        dump = cluster.dump()
        edits = random_edits(draw, dump, [*manifests.values()])
        for edit in edits:
            _make(cluster, draw, edit)
            if edit["action"] != "delete":
                manifests[identity(edit["manifest"])] = edit["manifest"]
        cluster.rest()
        answer = {"pods": cluster.counts(), "overdrawn": _overdrawn(dump, cluster.all("ResourceQuota"))}
        yield {"name": f"{seed}.{number}", "dump": dump, "edits": edits, **answer}


def _overdrawn(dump, quotas):
    """Namespaces that got more than their quota, as happens when its controller overwrites what admission counted."""
    before = {key_of(each): each["status"]["used"] for each in dump if each["kind"] == "ResourceQuota"}
    return [
        quota["metadata"]["namespace"]
        for quota in quotas
        for name, used in quota["status"]["used"].items()
        if nanos(used) > max(nanos(quota["spec"]["hard"][name]), nanos(before[key_of(quota)][name]))
    ]


def _give_a_past(cluster, draw, manifest):
    """An earlier release, or a change that the manifest does not know of."""
    if command := draw.choice([None, None, "rollout restart", "set resources --limits=memory=1Gi"]):
        meta = manifest["metadata"]
        cluster.kubectl(*command.split(), f"{manifest['kind']}/{meta['name']}", "-n", meta["namespace"])
    else:
        manifest["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2"
        cluster.send("apply", [manifest])


def _make(cluster, draw, edit):
    """With `kubectl apply`, or in place as `kubectl scale` and `taint` do, which leaves apply's annotation stale."""
    dumped, manifest = edit["dumped"], edit["manifest"]
    dumped = edited(dumped, "metadata", uid=None, resourceVersion=None)
    if edit["action"] == "delete":
        body_of(cluster.api.delete(object_url(dumped), params={"propagationPolicy": "Background"}))
    elif edit["action"] == "copy":
        cluster.send("apply", [manifest])
    elif "Ready is" in edit["what"]:
        cluster.patch(dumped, {"status": {"conditions": dumped["status"]["conditions"]}}, "status")
    elif draw.random() < 0.4:
        body_of(cluster.api.put(object_url(dumped), json=dumped))
    else:
        cluster.send("apply", [manifest])


def read(path):
    return json.loads(lzma.decompress(path.read_bytes()))


def write(path, cases):
    """xz, because it finds what dumps that lie far apart have in common."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(json.dumps(cases, separators=(",", ":")).encode()))
