"""Importing files, and reading a server's whole cluster."""

import json
from pathlib import Path

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import key_of
from seatrial.server.annotations import own_annotations
from seatrial.sources.text.lists import EXPORT_LISTS


def send_files(api, *files, status=200, **params):
    """Each is a path, or a name with its bytes."""
    named = [(each.name, each.read_bytes()) if isinstance(each, Path) else each for each in files]
    return api.expect(status, "POST", "/import", files=[("file", each) for each in named], params=params)


def as_file(objects, name="objects.json"):
    return name, json.dumps(objects).encode()


def exported(api, **params):
    response = api.get("/export", params=params)
    assert response.status_code == 200, response.text
    return "export.json", response.content


def objects_in(export):
    """Every field of every object, but for its resourceVersion and the annotations that tell of scheduling attempts."""
    objects = {}
    for obj in (obj for name in (*EXPORT_LISTS, "otherObjects") for obj in export[name]):
        meta = {**obj["metadata"], "annotations": own_annotations(obj), "resourceVersion": None}
        objects[f"{kind_of(obj)} {key_of(obj)}"] = {**obj, "metadata": meta}
    return objects


def cluster_of(api, **params):
    return objects_in(api.read("/export", **params))


def differences(ours, theirs, path=""):
    """Short enough to read, where comparing two clusters would not be."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return "" if ours == theirs else f"{path}: {ours!r:.300} != {theirs!r:.300}\n"
    return "".join(differences(ours.get(key), theirs.get(key), f"{path}/{key}") for key in ours | theirs)[:1500]


def advance(api, seconds):
    return api.clock(time=round(api.read("/state")["time"] + seconds, 6), playing=False)


def without_reasons(objects):
    """Without the text and time of why each pod waits, which are as of its last attempt."""
    objects = json.loads(json.dumps(objects))
    for obj in objects.values():
        for condition in obj.get("status", {}).get("conditions", ()):
            if condition.get("reason") == "Unschedulable":
                condition.update(message=None, lastTransitionTime=None)
    return objects
