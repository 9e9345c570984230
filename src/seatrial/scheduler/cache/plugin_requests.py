"""What plugins ask of the scheduler. It carries the requests out between two cycles."""

from collections import deque
from typing import Literal, NamedTuple

from seatrial.kube.times import SECOND
from seatrial.scheduler.cache.pod_info import PodInfo

LONGEST_UNTRIED = 5 * 60 * SECOND
UNTRIED = "it had not been tried for 5 minutes"
Action = Literal["allow", "reject", "retry", "activate", "rest", "retry refused"]


class PluginRequest(NamedTuple):
    """`allow` and `reject` are for a pod that waits for a permit, and the rest for queued ones.

    `activate` has a pod tried now, and so does `retry`, but not endlessly while the cluster stays the same. `rest`
    calls off the next attempt of a pod that has just failed. `retry refused` is for all that the plugin refused.
    """

    action: Action
    plugin: str
    key: str = ""
    text: str = ""
    """The reason for a rejection, or the trigger of a new attempt."""
    delay: int = 0
    patience: int | None = None
    """How many such retries a pod gets while the cluster stays the same, if not the usual number."""


class PluginRequests:
    def __init__(self) -> None:
        self.due: deque[PluginRequest] = deque()
        self.waiting: dict[str, PodInfo] = {}
        """Pods that keep their node while they wait for a permit."""
        self.asking = False
        """The cycle is only a question, which must change nothing."""

    def add(self, request: PluginRequest) -> None:
        if not self.asking:
            self.due.append(request)
