"""Reads what users' code returns, or raises an AnswerError that says what it should have."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from seatrial.scheduler.arrays import Ints, Mask, Vector
from seatrial.scheduler.framework.interface import MAX_SCORE, PostFilterResult, Wait
from seatrial.scheduler.python.api import SKIP, Preempt, Skip
from seatrial.scheduler.python.guard import AnswerError, described
from seatrial.scheduler.python.views import Node, Nodes, Pod, info_of, row_of

_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def anything(answer: Any) -> Any:
    return answer


def reason(default: str, answer: Any) -> str | None:
    """None if the pod may go on."""
    if answer is None or answer is True or answer is np.True_:
        return None
    if answer is False or answer is np.False_:
        return default
    if isinstance(answer, str) and answer:
        return answer
    raise AnswerError(f"{described(answer)}; return True or None to accept, and False or a reason to refuse")


def reason_or_skip(default: str, answer: Any) -> str | Skip | None:
    return SKIP if answer is SKIP else reason(default, answer)


def is_skip(answer: Any) -> bool:
    if answer is not None and answer is not SKIP:
        raise AnswerError(f"{described(answer)}; return None or SKIP")
    return answer is SKIP


def permit(default: str, answer: Any) -> str | Wait | None:
    if not isinstance(answer, Wait):
        return reason(default, answer)
    if not isinstance(answer.seconds, _NUMBERS) or not answer.seconds >= 0:
        raise AnswerError(f"{described(answer)}; give Wait a number of seconds, 0 or more")
    return Wait(float(answer.seconds))


def fitting(default: str, count: int, answer: Any) -> dict[str, Mask]:
    """By the reason for refusing the others, the nodes that fit."""
    if answer is None:
        return {}
    masks = {}
    for text, value in answer.items() if isinstance(answer, Mapping) else [(default, answer)]:
        mask = np.asarray(value)
        if mask.dtype != np.bool_ or mask.shape not in ((), (count,)) or not (isinstance(text, str) and text):
            wanted = f"an array of {count} booleans, True where the pod fits, or a dict of such arrays by reason"
            raise AnswerError(f"{described(value)}; return {wanted}")
        masks[text] = mask if mask.shape else np.full(count, mask)
    return masks


def number(answer: Any) -> Any:
    if not isinstance(answer, _NUMBERS) or not math.isfinite(answer):
        raise AnswerError(f"{described(answer)}; return a number")
    return answer


def numbers(count: int, answer: Any) -> Vector:
    scores = np.asarray(answer)
    if scores.dtype.kind not in "biuf" or scores.shape not in ((), (count,)):
        raise AnswerError(f"{described(answer)}; return an array of {count} numbers, one for each node")
    if scores.dtype.kind == "f" and not np.isfinite(scores).all():
        raise AnswerError("a score that is NaN or infinite, as a division by zero gives")
    return scores.copy() if scores.shape else np.full(count, scores)


def final_scores(scores: Vector, nodes: Nodes) -> Ints:
    """Fractions are dropped, as Go's conversion to an integer does."""
    for position in (int(scores.argmin()), int(scores.argmax())):
        if not -1 < scores[position] < MAX_SCORE + 1:
            raise AnswerError(
                f"the score {scores[position]:g} for node {nodes[position].name}; "
                f"scores must be from 0 to {MAX_SCORE} once `normalize` has had its turn"
            )
    return scores.astype(np.int64)


def usage(shape: tuple[int, ...], answer: Any) -> Ints:
    held = np.zeros(shape, np.int64) if answer is None else np.asarray(answer)
    whole = held.dtype.kind in "biu" or (held.dtype.kind == "f" and (held % 1 == 0).all())
    if held.shape != shape or not whole:
        raise AnswerError(f"{described(answer)}; return None, or whole numbers in its usage_shape, {shape}")
    return held.astype(np.int64)


def sort_key(answer: Any) -> tuple[Any, ...]:
    """A key that compares with any other."""
    if isinstance(answer, tuple | list):
        return 2, tuple(map(sort_key, answer))
    if isinstance(answer, str):
        return 1, answer
    if isinstance(answer, _NUMBERS) and not math.isnan(answer):
        return 0, answer
    raise AnswerError(f"{described(answer)}; return a number, text, or a tuple of those")


def post_filter_result(answer: Any) -> PostFilterResult:
    if answer is None or isinstance(answer, str):
        return PostFilterResult(answer or "")
    if not isinstance(answer, Preempt) or not isinstance(answer.node, Node):
        raise AnswerError(f"{described(answer)}; return None, a message, or Preempt(node, victims) with a Node")
    victims = list(dict.fromkeys(answer.victims))
    for victim in victims:
        if not isinstance(victim, Pod) or info_of(victim).row != row_of(answer.node):
            raise AnswerError(f"the victim {described(victim)}, which is not among the pods of {answer.node.name}")
    return PostFilterResult(final=True, node=answer.node.name, victims=[info_of(victim) for victim in victims])
