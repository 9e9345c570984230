"""Writes to a member's HPA: giving it a share, handing it back, and removing it."""

from seatrial.base.errors import InputError
from seatrial.kube.objects import annotations_of, edited, key_of, without_annotations
from seatrial.multicluster.hub.copies import Original, is_copy
from seatrial.multicluster.hub.karmada import COPY, HPA, SHARE
from seatrial.multicluster.hub.member_state import MemberState
from seatrial.multicluster.hub.notes import read_note, with_note
from seatrial.multicluster.hub.records import Share
from seatrial.multicluster.hub.targets import range_of


def give(seat: MemberState, key: str, original: Original, own: tuple[int, int], given: tuple[int, int]) -> None:
    """An HPA that the member already has for the workload is adopted in place, whatever its name."""
    assert seat.link
    hpa, before = seat.hpa, seat.share.before if seat.share else None
    if hpa and not seat.share and not is_copy(hpa):
        before = hpa["spec"]
    share = Share(own, given, seat.holding.grant, seat.fits, seat.full_at, before)
    fields = {"minReplicas": given[0], "maxReplicas": given[1]}
    if hpa is None:
        if seat.link.get(HPA, key):
            raise InputError(f"its HPA {key} scales another workload; delete or rename one of the two")
        hpa = original.create(seat.name, seat.link, fields, {SHARE: share})
    elif share != seat.share or range_of(hpa) != given or not original.is_current(seat.name, hpa):
        new = hpa if original.is_current(seat.name, hpa) else original.conformed(hpa, whole=True)
        hpa = seat.link.update(hpa, with_note(edited(new, "spec", **fields), SHARE, share))
        original.accept(seat.name, hpa)
    else:
        return
    seat.hpa, seat.share = hpa, read_note(hpa, SHARE, Share)
    seat.observe()


def hand_back(seat: MemberState) -> None:
    """An adopted HPA gets its own spec again. Any other stays as it is, so the member goes on scaling."""
    if seat.link and seat.hpa and SHARE in annotations_of(seat.hpa):
        hpa = without_annotations(seat.hpa, SHARE)
        if seat.share and seat.share.before:
            hpa = {**without_annotations(hpa, COPY), "spec": seat.share.before}
        seat.link.update(seat.hpa, hpa)


def remove(seat: MemberState) -> None:
    if seat.link and seat.hpa and seat.is_managed:
        seat.link.delete(HPA, key_of(seat.hpa))
        seat.hpa = seat.share = None
        seat.observe()
