"""What seatrial's exports have beyond kube-scheduler-simulator's, which passes over keys that it does not know."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.kube.times import parse_time

OTHER_OBJECTS, LATER_EVENTS, SIMULATION = OWN_KEYS = "otherObjects", "laterEvents", "simulation"
VERSION = 1
_HIDING = {"metadata": ("OwnerReferences",), "spec": ("ServiceAccountName", "ServiceAccount")}


class ExportInfo(NamedTuple):
    """What an export says of the simulation that it was taken from."""

    name: str
    time: int
    state: bytes
    """JSON: what the actors knew that the objects do not show. Empty where nothing was simulated."""
    is_sandbox: bool
    """Its clock ran on in real time, and did not stop at an end."""
    cluster: str
    """The member's name, or the hub's. Empty for a single cluster."""


class LaterEvent(Struct, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    """One that the simulation's sources still held. Its other fields are those of `Event` and `Origin`."""

    after: str
    """The duration since the export."""
    action: Literal["Add", "Update", "Delete"]
    object: dict[str, Any]
    recorded: bool = False
    is_last_word: bool = False
    recorded_wait: Annotated[int, Meta(ge=0)] = 0


class _FormatVersion(Struct):
    version: int


class _ExportedSimulation(Struct):
    time: str
    mode: str = ""
    cluster: str = ""
    state: msgspec.Raw = msgspec.Raw()


def with_hiding_keys(obj: Obj) -> Obj:
    """kube-scheduler-simulator imports no owner or service account, and would lose or refuse what names one.

    Go takes the last key that matches in any letter case, so a capitalised null hides a field from it alone.
    """
    for part, keys in _HIDING.items():
        if hiding := [key for key in keys if key[0].lower() + key[1:] in obj.get(part, ())]:
            obj = {**obj, part: obj[part] | dict.fromkeys(hiding)}
    return obj


def drop_hiding_keys(obj: Obj) -> None:
    for part, keys in _HIDING.items():
        for key in keys if isinstance(obj.get(part), dict) else ():
            obj[part].pop(key, None)


def saved_in(name: str, text: msgspec.Raw) -> ExportInfo:
    try:
        if msgspec.json.decode(text, type=_FormatVersion).version != VERSION:
            raise InputError("this export was written by another version of seatrial; upgrade to read it")
        simulation = msgspec.json.decode(text, type=_ExportedSimulation)
    except msgspec.ValidationError as error:
        raise damaged(error) from None
    time, state = parse_time(simulation.time), bytes(simulation.state)
    return ExportInfo(name, time, state, simulation.mode == "sandbox", simulation.cluster)


def damaged(error: Exception) -> InputError:
    return InputError(f"`{SIMULATION}` is damaged ({error}); export again, or take that key out to read it as a dump")
