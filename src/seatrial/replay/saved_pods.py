"""What a replay knows of a source's pod, as an export has it. Times count from the moment of the export."""

from msgspec import Struct

from seatrial.kube.objects import Obj
from seatrial.replay.prescan import Completion
from seatrial.replay.source_pods import SourcePod

_FLAGS = ("came_bound", "recorded_victim", "deletion_begun", "gone_from_source", "is_said", "never_deleted")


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
    is_said: bool = False
    never_deleted: bool = False
    written: Obj | None = None
    completion: Completion | None = None
    run_ends: int | None = None

    @classmethod
    def of(cls, life: SourcePod, source_key: str | None, now: int, *, is_in_cluster: bool) -> "SavedSourcePod":
        saved = cls(life.key, source_key, is_in_cluster, life.uid, life.recorded, life.recorded_node)
        saved.written = life.written or None
        _copy(life, saved, -now)
        return saved

    def life(self, now: int) -> SourcePod:
        life = SourcePod(self.key, self.uid, self.recorded)
        life.recorded_node, life.written = self.recorded_node, self.written or {}
        _copy(self, life, now)
        return life


def _copy(source: SourcePod | SavedSourcePod, target: SourcePod | SavedSourcePod, offset: int) -> None:
    for flag in _FLAGS:
        setattr(target, flag, getattr(source, flag))
    if end := source.completion:
        target.completion = Completion(end.bound + offset, end.finished + offset, end.failed)
    target.run_ends = None if source.run_ends is None else source.run_ends + offset
