"""What a replay knows of a source's pod, as an export has it. Times count from the moment of the export."""

from msgspec import Struct, field

from seatrial.kube.objects import Obj
from seatrial.replay.prescan import Completion
from seatrial.replay.source_pods import SourcePod

_FLAGS = ("came_bound", "recorded_victim", "deletion_begun", "gone_from_source", "has_no_more_events", "never_deleted")


class SavedSourcePod(Struct, rename="camel", omit_defaults=True):
    key: str
    source_key: str | None
    """None once the source has deleted it."""
    is_in_cluster: bool
    uid: str | None = None
    recorded: bool = False
    recorded_node: str = ""
    came_bound: bool = False
    recorded_victim: bool = False
    deletion_begun: bool = False
    gone_from_source: bool = False
    has_no_more_events: bool = field(default=False, name="isSaid")
    never_deleted: bool = False
    written: Obj | None = None
    completion: Completion | None = None
    run_ends: int | None = None

    @classmethod
    def of(cls, source_pod: SourcePod, source_key: str | None, now: int, *, is_in_cluster: bool) -> "SavedSourcePod":
        saved = cls(
            source_pod.key, source_key, is_in_cluster, source_pod.uid, source_pod.recorded, source_pod.recorded_node
        )
        saved.written = source_pod.written or None
        _copy(source_pod, saved, -now)
        return saved

    def source_pod(self, now: int) -> SourcePod:
        source_pod = SourcePod(self.key, self.uid, self.recorded)
        source_pod.recorded_node, source_pod.written = self.recorded_node, self.written or {}
        _copy(self, source_pod, now)
        return source_pod


def _copy(source: SourcePod | SavedSourcePod, target: SourcePod | SavedSourcePod, offset: int) -> None:
    for flag in _FLAGS:
        setattr(target, flag, getattr(source, flag))
    if end := source.completion:
        target.completion = Completion(end.bound + offset, end.finished + offset, end.failed)
    target.run_ends = None if source.run_ends is None else source.run_ends + offset
