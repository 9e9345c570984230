"""Writes to a member's HPA: giving it a share, handing it back, and removing it."""

from seatrial.base.errors import InputError
from seatrial.kube.objects import annotations_of, edited, key_of, without_annotations
from seatrial.multicluster.hub.copies import Original, is_copy
from seatrial.multicluster.hub.karmada import COPY, HPA, SHARE
from seatrial.multicluster.hub.member_state import MemberState
from seatrial.multicluster.hub.records import Share, read_note, with_note
from seatrial.multicluster.hub.targets import range_of


def give(member: MemberState, key: str, original: Original, own: tuple[int, int], given: tuple[int, int]) -> None:
    """An HPA that the member already has for the workload is adopted in place, whatever its name."""
    assert member.link
    hpa, before = member.hpa, member.share.before if member.share else None
    if hpa and not member.share and not is_copy(hpa):
        before = hpa["spec"]
    share = Share(own, given, member.record.grant, member.fits, member.full_at, before)
    fields = {"minReplicas": given[0], "maxReplicas": given[1]}
    if hpa is None:
        if member.link.get(HPA, key):
            raise InputError(f"its HPA {key} scales another workload; delete or rename one of the two")
        hpa = original.create(member.name, member.link, fields, {SHARE: share})
    elif share != member.share or range_of(hpa) != given or not original.is_current(member.name, hpa):
        new = hpa if original.is_current(member.name, hpa) else original.conformed(hpa, whole=True)
        hpa = member.link.update(hpa, with_note(edited(new, "spec", **fields), SHARE, share))
        original.accept(member.name, hpa)
    else:
        return
    member.hpa, member.share = hpa, read_note(hpa, SHARE, Share)
    member.observe()


def hand_back(member: MemberState) -> None:
    """An adopted HPA gets its own spec again. Any other stays as it is, so the member goes on scaling."""
    if member.link and member.hpa and SHARE in annotations_of(member.hpa):
        hpa = without_annotations(member.hpa, SHARE)
        if member.share and member.share.before:
            hpa = {**without_annotations(hpa, COPY), "spec": member.share.before}
        member.link.update(member.hpa, hpa)


def remove(member: MemberState) -> None:
    if member.link and member.hpa and member.is_managed:
        member.link.delete(HPA, key_of(member.hpa))
        member.hpa = member.share = None
        member.observe()
