"""Makes the runs of a comparison, in other processes where that saves time."""

import pickle
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from seatrial.analysis.compare.parting import Decisions
from seatrial.analysis.figures import Figures, Meter, Reading, figures_of
from seatrial.analysis.processes import cores, fitting_in_memory, in_processes, peak_memory
from seatrial.engine import Engine, Progress
from seatrial.errors import SeatrialError
from seatrial.kube.times import Moment
from seatrial.plan import Plan
from seatrial.scheduler.config import SchedulerConfig

_WORTH_PROCESSES = 4
"""Seconds of work left, below which starting other processes costs about what they save."""


@dataclass(frozen=True)
class FirstRun:
    """A side's run with the first seed, which is the one that is drawn and explained."""

    plan: Plan
    config: SchedulerConfig
    reading: Reading
    decisions: Decisions
    ended: Engine | None
    """Kept if an external scheduler or an extender had a say, since their answers cannot be had again."""
    seconds: float


def first_run(plan: Plan, until: Moment | None, progress: Progress | None) -> FirstRun:
    began, engine = time.process_time(), Engine(plan)
    try:
        meter, decisions = Meter(engine), Decisions()
        decisions.follow(engine)
        engine.advance(None if until is None else engine.resolve(until), progress)
        kept = engine if engine.real or engine.config.extenders else None
        return FirstRun(plan, engine.config, meter.read(), decisions, kept, time.process_time() - began)
    finally:
        engine.close()


def further_runs(
    plans: Sequence[Plan], until: Moment | None, seconds_each: float, progress_of: Callable[[int], Progress | None]
) -> list[Figures]:
    workers = _workers(plans) if seconds_each * len(plans) > _WORTH_PROCESSES else 1
    if workers < 2:
        return [figures_of(plan, until, progress_of(index)) for index, plan in enumerate(plans)]
    results: dict[int, Figures] = {}
    with closing(in_processes(figures_of, [(plan, until) for plan in plans], workers)) as answers:
        for index, figures in answers:
            if isinstance(figures, SeatrialError):
                raise figures
            if progress := progress_of(len(results)):
                progress(1, figures["simulated_seconds"])
            results[index] = figures
    return [results[index] for index in range(len(plans))]


def _workers(plans: Sequence[Plan]) -> int:
    """A control plane uses several cores, an extender may keep state, and a hook's module is loaded only here."""
    if any(plan.backend or plan.allow_extenders or not all(map(_is_ours, plan.hooks)) for plan in plans):
        return 1
    try:
        pickle.dumps(plans)
    except (pickle.PicklingError, AttributeError, TypeError):
        return 1
    return min(cores(), len(plans), fitting_in_memory(peak_memory()))


def _is_ours(hook: object) -> bool:
    return str(getattr(hook, "__module__", "")).startswith("seatrial.analysis.")
