"""The labels that a kubelet gives its node. A node that was written by hand has had no kubelet."""

import zlib

from seatrial.kube.objects import EMPTY, HOSTNAME, Obj, edited, labels_of

OS = "kubernetes.io/os"
ARCH = "kubernetes.io/arch"
_PLATFORM = ((OS, "operatingSystem", "linux"), (ARCH, "architecture", "amd64"))
_USUAL = {name: usual for key, _, usual in _PLATFORM for name in (key, f"beta.{key}")}
_LONGEST_VALUE = 63


def with_kubelet_labels(node: Obj, earlier: Obj | None = None) -> Obj:
    """No label that is there is changed. `earlier` is the version of the node that this one follows."""
    own, before = labels_of(node), labels_of(earlier) if earlier else EMPTY
    info = node.get("status", EMPTY).get("nodeInfo", EMPTY)
    labels = {}
    # A running kubelet puts os and arch back, but a host name that an API server does not have stays away.
    if HOSTNAME not in own and not {"uid", "resourceVersion"} <= node["metadata"].keys():
        labels[HOSTNAME] = before.get(HOSTNAME) or _host_name(node["metadata"]["name"])
    if not (info or before) and own.keys().isdisjoint(_USUAL):
        return edited(node, "metadata", labels=labels | _USUAL | own)
    for key, field, usual in _PLATFORM:
        beta = f"beta.{key}"
        labels[key] = labels[beta] = own.get(key) or own.get(beta) or info.get(field) or before.get(key) or usual
    return node if labels.keys() <= own.keys() else edited(node, "metadata", labels=labels | own)


def _host_name(name: str) -> str:
    """A node's name may be longer than a label's value."""
    return name if len(name) <= _LONGEST_VALUE else f"{name[: _LONGEST_VALUE - 9]}-{zlib.crc32(name.encode()):08x}"
