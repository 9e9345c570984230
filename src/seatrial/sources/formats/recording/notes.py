"""What a recording says about itself, under the key "seatrial" of an ordinary event line.

This is a stored format (docs/reference/recordings.md). A key may be added; a change of meaning needs a new `VERSION`.
"""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutGaps, Lenient, QuotasUnrecorded, Unknown, Warnings
from seatrial.kube import KUBERNETES_MINOR
from seatrial.kube.kinds import QUOTA
from seatrial.kube.times import SECOND, parse_time

VERSION = 1
_GAPS = AboutGaps(
    "The recording has gaps: what changed in one shows at its end, and what came and went in it is missing"
)
_RESTRICTING = ("Node", "Pod", "Namespace", "LimitRange", "RuntimeClass", "CSINode", "CSIDriver", "VolumeAttachment")
"""Without these a pod may be placed where it could not go. The lack of other kinds places none."""
_BRIEF_GAP = 60 * SECOND


class SnapshotNote(Struct, frozen=True):
    """From this line on, `objects` Adds with one time are the whole state of these kinds."""

    objects: Annotated[int, Meta(ge=0)]
    kinds: tuple[str, ...]


class GapNote(Struct, frozen=True):
    """Changes between these times were not seen as they happened."""

    since: str
    until: str
    reason: str = ""


class Notes(Struct, frozen=True, omit_defaults=True, rename="camel"):
    version: int | None = None
    """On the first line of a file. It also says that no snapshot needs to be guessed."""
    start: str | None = None
    """Only if the recording begins before its first event."""
    stream: str | None = None
    """Equal in recordings of one cluster with the same filters, which therefore continue one another."""
    snapshot: SnapshotNote | None = None
    server: str | None = None
    namespaces: tuple[str, ...] = ()
    pod_selector: str | None = None
    hooks: tuple[str, ...] = ()
    unreadable: dict[str, str] = {}
    redacted: tuple[str, ...] = ()
    removed_keys: dict[str, tuple[str, ...]] = {}
    """The keys of annotations and the names of fields that were taken out, each on the line where it was first met."""
    gap: GapNote | None = None
    scheduler_config: dict[str, Any] | None = None
    job_tables: tuple[str, ...] = ()
    """A digest of each table of jobs that was converted into it."""
    incomplete: bool = False
    """Part of the sources that were converted into it could not be read or kept."""
    manifest: bool = False
    """This line's event was not recorded: it comes from a manifest, a dump or a table."""


class NewerFormat(InputError):
    pass


def refuse_newer(version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise NewerFormat(f"this recording has format {version}, and only {VERSION} is known here; upgrade seatrial")


def repeat(notes: Notes, where: str, warnings: Warnings) -> None:
    """Warn of whatever makes the recording less than the whole truth."""
    if notes.namespaces:
        warnings.add(
            Lenient(f"Only the namespaces {', '.join(notes.namespaces)} were recorded, so nodes may look too empty")
        )
    if notes.pod_selector:
        warnings.add(Lenient(f"Only pods that match {notes.pod_selector} were recorded, so nodes may look too empty"))
    if notes.incomplete:
        warnings.add(Unknown("The recording lacks a part of the sources that it was converted from, as `convert` said"))
    if notes.hooks:
        warnings.add(f"Hooks may have changed or left out recorded objects: {', '.join(notes.hooks)}")
    for kind, reason in notes.unreadable.items():
        text = f"{kind} could not be recorded: {reason}"
        warnings.add(Lenient(text) if kind in _RESTRICTING else QuotasUnrecorded(text) if kind == QUOTA else text)
    minor = re.match(r"v?(\d+\.\d+)", notes.server or "")
    if minor and minor[1] != KUBERNETES_MINOR:
        warnings.add(
            f"The recording is of Kubernetes {minor[1]}, and the built-in scheduler follows {KUBERNETES_MINOR}"
        )
    if gap := notes.gap:
        warnings.count(
            _GAPS if _is_brief(gap) else Unknown(_GAPS), "gap", f"{gap.since} to {gap.until}, {gap.reason or where}"
        )


def _is_brief(gap: GapNote) -> bool:
    """A watch that breaks and soon resumes is sent what it missed, and any long recording has such gaps."""
    try:
        return parse_time(gap.until) - parse_time(gap.since) <= _BRIEF_GAP
    except InputError:
        return False
