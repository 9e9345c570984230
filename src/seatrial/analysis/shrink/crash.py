"""`--crash`: a Python plugin raises an exception, or the scheduler's process dies or hangs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from seatrial.analysis.shrink.causes import without_numbers
from seatrial.analysis.shrink.symptom import Simulated, SymptomResult, state_of
from seatrial.base.errors import PluginError, UserCodeFault
from seatrial.kube.pods import is_waiting
from seatrial.real.control_plane.processes import ending
from seatrial.real.scheduler.process import SchedulerError
from seatrial.run.engine import Engine

_GO_FRAME = re.compile(r"\S+\.go:\d+")
_FRAMES = 3


@dataclass(kw_only=True)
class Failure(SymptomResult):
    place: tuple[object, ...] = ()
    """Where in the code it happened, and what sort of failure it was."""
    case: tuple[str | None, ...] = ()
    """Its message without numbers, and the pod and node that it names."""

    def is_repeated_by(self, other: SymptomResult) -> bool:
        return isinstance(other, Failure) and (other.place, other.case) == (self.place, self.case)

    def gist(self) -> object:
        return self.place


class Crash(Simulated):
    name = "crash"

    def _look(self, engine: Engine, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        try:
            engine.advance(until)
        except PluginError as error:
            failure = _of_plugin(error)
        except SchedulerError as error:
            failure = of_process(error)
            pods = engine.cluster.store.all("Pod").items()
            waiting = [key for key, pod in pods if is_waiting(pod)]
            failure.suspect = waiting[0] if len(waiting) == 1 else None
        else:
            return SymptomResult(
                missing="nothing crashes: the run reaches its end. Are --plugin and --scheduler-config given?"
            )
        failure.time, failure.state = engine.clock.now, state_of(engine, kinds)
        failure.likely_nodes = [[failure.node] if failure.node else list(islice(engine.cluster.store.all("Node"), 2))]
        return failure


def _of_plugin(error: PluginError) -> Failure:
    fault = error.fault or UserCodeFault(None, str(error), None)
    return Failure(
        pod=error.pod,
        key=error.pod,
        node=error.node,
        reasons=[str(error)],
        place=(error.plugin, error.point, fault.exception, fault.place),
        case=(without_numbers(fault.text), error.pod, error.node),
    )


def of_process(error: SchedulerError) -> Failure:
    """A Go panic is known by its message and its first frames outside the runtime; any other end by its status."""
    message, trace = error.panic[:1], error.panic[1:]
    frames = [found[0] for found in map(_GO_FRAME.match, trace) if found and "/runtime/" not in found[0]]
    how = "seems to hang" if error.status is None else ending(error.status)
    return Failure(
        reasons=[f"the scheduler {how}", *message, *frames[:1]],
        place=(error.status, *frames[:_FRAMES]),
        case=tuple(map(without_numbers, message)),
    )
