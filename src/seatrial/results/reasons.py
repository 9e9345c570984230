"""The reasons in a FailedScheduling message, apart from the node counts that change at every attempt."""

import re

_UNSCHEDULABLE = re.compile(
    r"0/\d+ nodes are available: (.*?)(?:\. no new claims to deallocate,|\.)?(?: preemption: .*)?", re.S
)
_COUNTED = re.compile(r"(?:^|, )(\d{1,9}) ")
_PREEMPTION_TALLY = re.compile(r"(?: no new claims to deallocate,)? preemption: 0/\d+ nodes are available: .*", re.S)


def reasons(message: str) -> list[str]:
    """The commonest first. Any other kind of message is its own one reason."""
    match = _UNSCHEDULABLE.fullmatch(message)
    if not match:
        return [message]
    before, *parts = _COUNTED.split(match[1])
    if before or not parts:
        return [match[1].removesuffix(". not found")]  # The scheduler's own stray ending, after a missing claim.
    return [reason for _, reason in sorted(zip(parts[::2], parts[1::2], strict=True), key=lambda pair: -int(pair[0]))]


def gist(message: str) -> str:
    return "; ".join(reasons(message))


def without_preemption_tally(message: str) -> str:
    return _PREEMPTION_TALLY.sub("", message)
