"""What a controller knows of a workload beyond its objects, as an export has it. Times count from that moment."""

from typing import Annotated

from msgspec import Meta, Struct, field

from seatrial.kube.objects import Obj

Count = Annotated[int, Meta(ge=0)]


class SavedIndexes(Struct, rename="camel"):
    untried: Count
    again: list[int]
    resting: list[tuple[int, int]]
    failures: list[tuple[int, Count, Count]]


class SavedOwnedPods(Struct, rename="camel", omit_defaults=True):
    """Each field is that of the `OwnedPods` that has it."""

    made: Count = 0
    ready: dict[str, int] = {}
    dismissed: list[str] = []
    refusal: tuple[str, str] | None = None
    recurring: bool = False
    # A Deployment's:
    progress: tuple[str, bool | None, int, int, int, int] | None = None
    progressed: int = 0
    # A StatefulSet's:
    templates: dict[str, Obj] = {}
    # A DaemonSet's nodes, in the order of their turns:
    outdated: list[str] = []
    lacking: list[str] = []
    # A Job's:
    verdict: tuple[bool, str, str] | None = None
    started: int | None = None
    ended: int | None = None
    failures_in_a_row: Count = 0
    last_failure: int = 0
    counted: list[str] = []
    indexes: SavedIndexes | None = None
    # A CronJob's:
    counted_to: int = 0
    owed: int | None = None
    is_following: bool = False


class SavedControllers(Struct, rename="camel"):
    quota_waiters: dict[str, list[tuple[str, str, dict[str, int]]]]
    """By the key of the quota, the kind, key and needs of each, the longest waiter first."""
    owned_pods: dict[str, dict[str, SavedOwnedPods]] = field(name="broods")
    """By kind and key."""


def moved(time: int | None, offset: int) -> int | None:
    return None if time is None else time + offset
