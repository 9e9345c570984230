"""How long a pod backs off after failed attempts. It only orders pods: 1.34 takes one whenever no other is ready."""

import numpy as np

from seatrial.kube.times import SECOND
from seatrial.scheduler.arrays import Ints

_DOUBLINGS = 32
_LONGEST = 2**60


class Backoff:
    """Ends are in whole seconds, as upstream compares them, and 0 for a pod that is not backing off."""

    def __init__(self, initial_seconds: int, longest_seconds: int) -> None:
        seconds = (min(initial_seconds << doublings, longest_seconds) for doublings in range(_DOUBLINGS + 1))
        self._delays = [0, *(min(each * SECOND, _LONGEST) for each in seconds)]

    def delay(self, failures: int) -> int:
        return self._delays[min(failures, _DOUBLINGS + 1)]

    def end(self, failures: int, since: int, now: int) -> int:
        if not failures:
            return 0
        end = (since + self.delay(failures)) // SECOND
        return end if end >= now // SECOND else 0

    def ends(self, failures: Ints, since: Ints, now: int) -> Ints:
        """For pods that have all failed."""
        ends = (since + np.take(self._delays, failures, mode="clip")) // SECOND
        return ends * (ends >= now // SECOND)
