"""A scheduler decides on one pod at a time, in its queue's order, but binds them in parallel."""

from collections.abc import Iterator

from seatrial.analysis.verify.steps import BOUND, LAG, STALL, WAITING, Binding, Step


def blocks(steps: list[Step]) -> Iterator[tuple[list[Step], list[Step]]]:
    """The steps as recorded and as queued, cut wherever the two orders have had the same steps so far."""
    places = _as_queued(steps)
    start = furthest = 0
    for position, place in enumerate(places):
        furthest = max(furthest, place)
        if furthest == position:
            landed = steps[start : position + 1]
            yield landed, landed if start == position else [steps[each] for each in places[start : position + 1]]
            start = position + 1


def _as_queued(steps: list[Step]) -> list[int]:
    """Which step belongs in each place. A pod was decided before any that was queued behind it had landed."""
    moved: dict[int, tuple[int, int]] = {}
    for burst in _bursts(steps):
        latest = len(steps)
        queued = sorted(burst, key=lambda each: (each[1].ready, each[1].number), reverse=True)
        for from_last, (position, _) in enumerate(queued):
            latest = min(latest, position)
            if latest < position:
                moved[position] = latest, -from_last
    places = range(len(steps))
    return sorted(places, key=lambda position: moved.get(position, (position, 0))) if moved else list(places)


def _bursts(steps: list[Step]) -> list[list[tuple[int, Binding]]]:
    """The bindings whose order in the queue is known, with their positions: of one priority, and close in time."""
    bursts: list[list[tuple[int, Binding]]] = []
    open_bursts: dict[tuple[int, bool], list[tuple[int, Binding]]] = {}
    changed_at = -1
    for position, step in enumerate(steps):
        if not isinstance(step, Binding):
            changed_at = position if step.matters and step.slot[0] not in (BOUND, WAITING) else changed_at
        elif step.bound is not None:
            burst = open_bursts.get((step.priority, step.retried))
            if not burst or step.time - burst[-1][1].time > (
                LAG if changed_at > burst[-1][0] or step.retried else STALL
            ):
                burst = open_bursts[step.priority, step.retried] = []
                bursts.append(burst)
            burst.append((position, step))
    return bursts
