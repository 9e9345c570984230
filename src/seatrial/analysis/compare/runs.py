"""Makes the runs of a comparison, in other processes where that saves time."""

import multiprocessing
import os
import pickle
import resource
import signal
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

from seatrial.analysis.compare.parting import Decisions
from seatrial.analysis.figures import Figures, Meter, Reading, figures_of
from seatrial.engine import Engine, Progress
from seatrial.errors import SeatrialError
from seatrial.kube.times import Moment
from seatrial.plan import Plan

_WORTH_PROCESSES = 4
"""Seconds of work left, below which starting other processes costs about what they save."""


@dataclass(frozen=True)
class FirstRun:
    """A side's run with the first seed, which is the one that is drawn and explained."""

    plan: Plan
    reading: Reading
    decisions: Decisions
    ended: Engine | None
    """Kept if an external scheduler ran, since its answers cannot be had again."""
    seconds: float


def first_run(plan: Plan, until: Moment | None, progress: Progress | None) -> FirstRun:
    began, engine = time.process_time(), Engine(plan)
    try:
        meter, decisions = Meter(engine), Decisions()
        decisions.follow(engine)
        engine.advance(None if until is None else engine.resolve(until), progress)
        return FirstRun(plan, meter.read(), decisions, engine if engine.real else None, time.process_time() - began)
    finally:
        engine.close()


def further_runs(
    plans: Sequence[Plan], until: Moment | None, seconds_each: float, progress_of: Callable[[int], Progress | None]
) -> list[Figures]:
    workers = _workers(plans) if seconds_each * len(plans) > _WORTH_PROCESSES else 1
    if workers < 2:
        return [figures_of(plan, until, progress_of(index)) for index, plan in enumerate(plans)]
    results: list[Figures] = []
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_quietly_on_ctrl_c) as pool:
        try:
            for index, figures in enumerate(pool.map(figures_of, plans, [until] * len(plans))):
                results.append(figures)
                if progress := progress_of(index):
                    progress(1, figures["simulated_seconds"])
        except BrokenProcessPool:
            raise SeatrialError("the process of a run was killed, perhaps for lack of memory") from None
        except BaseException:
            for child in set(multiprocessing.active_children()) - others:
                child.terminate()
            raise
    return results


def _workers(plans: Sequence[Plan]) -> int:
    """A real control plane uses several cores by itself, and a hook's module is loaded in this process only."""
    if any(plan.backend or not all(map(_is_ours, plan.hooks)) for plan in plans):
        return 1
    try:
        pickle.dumps(plans)
    except (pickle.PicklingError, AttributeError, TypeError):
        return 1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(cores, len(plans), memory // 2 // peak)


def _is_ours(hook: object) -> bool:
    return str(getattr(hook, "__module__", "")).startswith("seatrial.analysis.")


def _end_quietly_on_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
