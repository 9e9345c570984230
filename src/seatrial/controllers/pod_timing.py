"""How long a pod takes to start, run and go, by its annotations."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj, annotations_of, controller_of
from seatrial.kube.pods import EXIT_CODE, RUN_FOR
from seatrial.kube.times import parse_time, parse_written_duration

KWOK = ".stage.kwok.x-k8s.io"
CREATE, INIT_RUNNING, INIT_COMPLETED, READY, COMPLETE, DELETE = DELAYS = tuple(
    f"pod-{stage}{KWOK}/delay"
    for stage in ("create", "init-container-running", "init-container-completed", "ready", "complete", "delete")
)
SERVICES = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet")
"""Workloads that replace every pod that ends."""


class Delay(NamedTuple):
    """A duration, or a time to wait for."""

    nanoseconds: int
    absolute: bool = False

    def end(self, start: int) -> int:
        return max(start, self.nanoseconds if self.absolute else start + self.nanoseconds)


@lru_cache(maxsize=4096)
def wait_of(text: str) -> Delay | None:
    """None if the text is neither a duration nor a time."""
    with suppress(InputError):
        return Delay(parse_written_duration(text))
    with suppress(InputError):
        return Delay(parse_time(text), absolute=True)
    return None


def after_delay(pod: Obj, annotation: str, start: int) -> int | None:
    text = annotations_of(pod).get(annotation)
    wait = None if text is None else wait_of(text)
    return None if wait is None else wait.end(start)


def start_of(pod: Obj, bound: int) -> int:
    stages = (CREATE, INIT_RUNNING, INIT_COMPLETED, READY) if pod["spec"].get("initContainers") else (CREATE, READY)
    annotations = annotations_of(pod)
    for annotation in stages:
        if annotation in annotations:
            bound = after_delay(pod, annotation, bound) or bound
    return bound


@lru_cache(maxsize=4096)
def run_time(text: str) -> int:
    try:
        return parse_written_duration(text)
    except InputError as error:
        raise InputError(f"annotation {RUN_FOR}: {error}") from None


def exit_code(annotations: dict[str, str]) -> int:
    text = annotations.get(EXIT_CODE, "0").strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 3 and int(text) <= 255):
        raise InputError(f'annotation {EXIT_CODE}: {text[:60]!r} is not an exit code; write "0" to "255"')
    return int(text)


def owner_kind(pod: Obj) -> str:
    controller = controller_of(pod)
    return controller["kind"] if controller else ""
