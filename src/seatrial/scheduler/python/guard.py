"""Calls users' code, and turns its exceptions and wrong answers into errors that say where to look."""

import reprlib
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from seatrial.base import system
from seatrial.base.errors import PluginError, UserCodeFault
from seatrial.kube.times import format_duration, format_time_exact
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.python.views import Node, Nodes, Pod

Answer = TypeVar("Answer")
_OURS = str(Path(__file__).parents[2] / "_")[:-1]
_TOLD_TO_END = [128 + number for number in system.ENDING_SIGNALS]


class AnswerError(Exception):
    """The text goes on from `returned`."""


class CallGuard:
    def __init__(self, cache: Cache, name: str, kind: str = "plugin") -> None:
        self._cache = cache
        self._name = name
        self._kind = kind

    def call(self, point: str, function: Callable[..., Any], read: Callable[[Any], Answer], *arguments: Any) -> Answer:
        try:
            return read(function(*arguments))
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            raise self.error(point, function, error, *arguments) from _theirs(error)

    def each(
        self, point: str, function: Callable[..., Any], read: Callable[[Any], Answer], pod: Pod, nodes: Nodes
    ) -> list[Answer]:
        answers, node = [], None
        try:
            for node in nodes:
                answers.append(read(function(pod, node)))
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            raise self.error(point, function, error, pod, node) from _theirs(error)
        return answers

    def error(self, point: str, function: Callable[..., Any], error: BaseException, *arguments: Any) -> PluginError:
        now = self._cache.clock.now
        pod = next((each.key for each in arguments if isinstance(each, Pod)), None)
        node = next((each.name for each in arguments if isinstance(each, Node)), None)
        case = (f" for pod {pod}" if pod else "") + (f" on node {node}" if node else "")
        moment = f"{format_duration(now - self._cache.began)} into the run ({format_time_exact(now)})"
        fault = cause(error, code_of(function))
        text = f"the {self._kind} {self._name} failed in {point}{case}, {moment}: {fault}"
        return PluginError(text, self._name, pod, now, point=point, node=node, fault=fault)


def code_of(function: Any) -> tuple[str, int] | None:
    """The file and line of its definition."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else None


def cause(error: BaseException, home: tuple[str, int] | None) -> UserCodeFault:
    """With the last line that ran in the user's own file. The exit that a signal causes is raised again."""
    if isinstance(error, SystemExit) and error.code in _TOLD_TO_END:
        raise error
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    theirs = [frame for frame in frames if not frame[0].startswith(_OURS)]
    place = [home, *theirs, *(frame for frame in theirs if home and frame[0] == home[0])][-1]
    exception = None if isinstance(error, AnswerError) else type(error).__name__
    return UserCodeFault(exception, str(error), (place[0], place[1]) if place and place[1] else None)


def described(answer: object) -> str:
    if isinstance(answer, np.ndarray):
        return f"an array of {answer.dtype} with the shape {answer.shape}"
    return reprlib.repr(answer)


def _theirs(error: BaseException) -> BaseException | None:
    """The user's exception, with a traceback that starts in their code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OURS):
        frames = frames.tb_next
    return error.with_traceback(frames) if frames and not isinstance(error, AnswerError) else None
