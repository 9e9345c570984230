"""`--crash`: a Python plugin raises an exception, or the scheduler's process dies or hangs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from seatrial.analysis.shrink.causes import without_numbers
from seatrial.analysis.shrink.symptom import Sighting, Simulated, state_of
from seatrial.engine import Engine
from seatrial.errors import InputError, PluginError, SeatrialError
from seatrial.kube.objects import is_terminating
from seatrial.kube.pods import is_finished, node_of

_OF_A_PLUGIN = re.compile(
    r"failed in (?P<point>\S+?)(?: for pod \S+?)?(?: on node (?P<node>\S+?))?, \S+ into the run \(\S+\): "
    r"(?P<type>it returned|[^:]*)(?P<text>.*?)(?P<place> \([^()]*, line \d+\))?$",
    re.DOTALL,
)
_OF_A_PROCESS = re.compile(r"the scheduler .*?(exited with status \d+|was ended by signal \d+|seems to hang)")
_PANIC = re.compile(r"^ *((?:panic|fatal error): .*)", re.MULTILINE)
_GO_FRAME = re.compile(r"^ +(\S+\.go:\d+)", re.MULTILINE)
_FRAMES = 3


@dataclass(kw_only=True)
class Failure(Sighting):
    place: tuple[str | None, ...] = ()
    """Where in the code it happened, and what sort of failure it was."""
    case: tuple[str | None, ...] = ()
    """Its message without numbers, and the pod and node that it names."""

    def is_repeated_by(self, other: Sighting) -> bool:
        return isinstance(other, Failure) and (other.place, other.case) == (self.place, self.case)

    def gist(self) -> object:
        return self.place


class Crash(Simulated):
    name = "crash"

    def _look(self, engine: Engine, until: int | None, kinds: Collection[str] | None) -> Sighting:
        try:
            engine.advance(until)
        except PluginError as error:
            failure = _of_plugin(error)
        except InputError:
            raise
        except SeatrialError as error:
            if not _OF_A_PROCESS.match(str(error)):
                raise
            failure = of_process(str(error))
            pods = engine.site.cluster.all("Pod").items()
            waiting = [key for key, pod in pods if not (node_of(pod) or is_finished(pod) or is_terminating(pod))]
            failure.suspect = waiting[0] if len(waiting) == 1 else None
        else:
            return Sighting(
                missing="nothing crashes: the run reaches its end. Are --plugin and --scheduler-config given?"
            )
        failure.time, failure.state = engine.clock.now, state_of(engine, kinds)
        failure.likely_nodes = [[failure.node] if failure.node else list(islice(engine.site.cluster.all("Node"), 2))]
        return failure


def _of_plugin(error: PluginError) -> Failure:
    found = _OF_A_PLUGIN.search(str(error))
    parts = found.groupdict() if found else {"text": str(error)}
    return Failure(
        pod=error.pod,
        key=error.pod,
        node=parts.get("node"),
        reasons=[str(error)],
        place=(error.plugin, parts.get("point"), parts.get("type"), parts.get("place")),
        case=(without_numbers(parts["text"]), error.pod, parts.get("node")),
    )


def of_process(text: str) -> Failure:
    """A Go panic is known by its message and its first frames outside the runtime; any other end by its status."""
    ending, panic = _OF_A_PROCESS.match(text), _PANIC.search(text)
    assert ending is not None
    frames = [frame for frame in _GO_FRAME.findall(text[panic.end() :]) if "/runtime/" not in frame] if panic else []
    return Failure(
        reasons=[ending[0], *([panic[1]] if panic else []), *frames[:1]],
        place=(ending[1], *frames[:_FRAMES]),
        case=(without_numbers(panic[1]) if panic else None,),
    )
