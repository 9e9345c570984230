"""A scheduler decides on one pod at a time, in its queue's order, but binds them in parallel."""

from collections.abc import Iterator

from seatrial.analysis.verify.steps import LAG, Binding, Step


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
    """Which step belongs in each place. Only a burst's pods of one priority have a known order."""
    bursts: list[list[tuple[int, Binding]]] = []
    latest: dict[tuple[int, bool], list[tuple[int, Binding]]] = {}
    for position, step in enumerate(steps):
        if isinstance(step, Binding) and step.bound is not None:
            kind = step.priority, step.retried
            if kind not in latest or step.time - latest[kind][-1][1].time > LAG:
                latest[kind] = []
                bursts.append(latest[kind])
            latest[kind].append((position, step))
    places = list(range(len(steps)))
    for burst in bursts:
        queued = sorted(burst, key=lambda each: (each[1].ready, each[1].number))
        for (place, _), (position, _) in zip(burst, queued, strict=True):
            places[place] = position
    return places
