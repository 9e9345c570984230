"""The options of the real backend. They are apart from it, so that naming them loads none of its code."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.base.errors import InputError


@dataclass(frozen=True, kw_only=True)
class RealBackend:
    """Run a `Simulation` on a real API server and scheduler. Each field is the flag of that name."""

    scheduler_binary: str | os.PathLike[str] | None = None
    scheduler_args: Sequence[str] = ()
    scheduler_timeout: float = 60
    allow_extenders: bool = False
    kubernetes_version: str | None = None
    target_kubeconfig: str | os.PathLike[str] | None = None
    force: bool = False
    speed: float | None = None

    def __post_init__(self) -> None:
        for flag, value in (("--speed", self.speed), ("--scheduler-timeout", self.scheduler_timeout)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{flag} must be a number above 0, not {value:g}")
        if self.force and not self.target_kubeconfig:
            raise InputError("--force overrides the checks of a target cluster, so it needs --target-kubeconfig")
        if isinstance(self.scheduler_args, str):
            raise InputError("scheduler_args must be a list, with one word of the command line in each item")
