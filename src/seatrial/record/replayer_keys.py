"""Makes kube-scheduler-simulator's replayer pass over the lines that would stop it or mislead it.

It applies every kind and ends at the first refusal, as of a Service's address or of any update of a budget. It also
takes pods from their owners, so its controllers would make a recorded workload's pods a second time.
"""

from typing import Any, NotRequired, TypedDict, cast

import msgspec

from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj

_PASS_OVER = b',"Event":"Update","Resource":{"apiVersion":"v1","kind":"Pod","spec":{"nodeName":"none"}}'
"""Go takes the last key that matches in any letter case, and the replayer skips an update of a bound pod."""
_ITS_KINDS = frozenset(
    ("Namespace", "PriorityClass", "StorageClass", "PersistentVolumeClaim", "Node", "PersistentVolume", "Pod")
)


class _Metadata(TypedDict):
    uid: NotRequired[Any]


class _Identity(TypedDict):
    apiVersion: str
    kind: str
    metadata: _Metadata


_decode_identity = msgspec.json.Decoder(_Identity).decode


def replayer_keys(action: str, resource: bytes) -> bytes:
    """What follows the resource on its line: nothing, if the replayer is to apply it."""
    identity = _decode_identity(resource)
    kind = kind_of(cast(Obj, identity))
    if kind == "Pod":
        # Its own scheduler may have bound a pod that waited in the recording, and the update is then refused.
        applies = action != "Update" or b'"reason":"Unschedulable"' not in resource
    elif kind == "RuntimeClass":
        applies = action == "Add"  # Pods that name it are refused without it.
    else:
        applies = kind in _ITS_KINDS or (kind in WORKLOADS and "uid" not in identity["metadata"])
    return b"" if applies else _PASS_OVER
