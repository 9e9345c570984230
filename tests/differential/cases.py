"""A case is a real cluster's dump, some edits, and the pods that it had running and pending after them."""

import json
import lzma
import random
from pathlib import Path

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
        if each["kind"] in ROLLING and draw.random() < 0.3:
            each["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2"
            cluster.send("apply", [each])
    cluster.rest()
    for number in range(1, rounds + 1):
        dump = cluster.dump()
        edits = random_edits(draw, dump, [*manifests.values()])
        for edit in edits:
            _make(cluster, draw, edit)
            manifests[identity(edit["manifest"])] = edit["manifest"]
        cluster.rest()
        yield {"name": f"{seed}.{number}", "dump": dump, "edits": edits, "pods": cluster.counts()}


def _make(cluster, draw, edit):
    """With `kubectl apply` of either form, or as `kubectl scale` and `taint` do, which leave its annotation stale."""
    way = draw.choice(["manifest", "manifest", "dumped", "in place"])
    obj = edit["dumped" if way != "manifest" else way]
    obj = {**obj, "metadata": {key: value for key, value in obj["metadata"].items() if key not in _SERVER_SET}}
    if edit["action"] == "delete":
        cluster.delete(obj)
    elif edit["action"] == "change" and (way == "in place" or (obj["kind"] in ("Job", "Pod") and way == "dumped")):
        # Were a Job's or pod's generated fields once applied, its manifest would be refused for removing them.
        body_of(cluster.api.put(object_url(obj), json=obj))
    else:
        cluster.send("apply", [edit["manifest"] if obj["kind"] == "Pod" else obj])


_SERVER_SET = ("uid", "resourceVersion")


def read(path):
    return json.loads(lzma.decompress(path.read_bytes()))


def write(path, cases):
    """xz, because it finds what dumps that lie far apart have in common."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(json.dumps(cases, separators=(",", ":")).encode()))


def corpus():
    return [case for path in sorted(CORPUS.glob("*.json.xz")) for case in read(path)]
