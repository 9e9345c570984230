"""Makes the runs of a comparison: on other nodes if asked, and in other processes where that saves time."""

import pickle
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from seatrial.analysis.compare.first_divergence import DecisionListener, Decisions
from seatrial.analysis.figures import Measurement, RunFigures, measure, score_of
from seatrial.analysis.processes import fitting_in_memory, in_processes
from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.system import cores, peak_memory
from seatrial.base.warnings import AboutHooks, AboutIdlePlugins, Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.pods import belongs_to_node, node_of, target_of
from seatrial.kube.times import Moment
from seatrial.replay.repacking import without_its_node
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sources.hooks import Hook
from seatrial.sources.timeline import Source, Timeline

_WORTH_PROCESSES = 4
"""Seconds of work left, below which starting other processes costs about what they save."""


@dataclass(frozen=True)
class FirstRun:
    """A side's run with the first seed, which is the one that is drawn and explained."""

    plan: Plan
    config: SchedulerConfig
    is_simulated: bool
    measured: Measurement
    decisions: Decisions
    ended: Engine | None
    """Kept if an external scheduler or an extender had a say, since their answers cannot be had again."""
    seconds: float
    warnings: list[str]


def first_run(plan: Plan, until: Moment | None, progress: Progress | None) -> FirstRun:
    began = time.process_time()
    with closing(Engine(plan)) as engine:
        decisions = DecisionListener(engine).decisions
        measured, cluster = measure(engine, until, progress), engine.cluster
        kept = None if plan.is_in_memory and not cluster.config.extenders else engine
        warnings = engine.warnings.texts(without=[AboutIdlePlugins, *([] if has_users_hooks(plan) else [AboutHooks])])
        seconds = time.process_time() - began
        return FirstRun(plan, cluster.config, cluster.is_simulated, measured, decisions, kept, seconds, warnings)


def further_runs(
    plans: Sequence[Plan], until: Moment | None, seconds_each: float, progress_of: Callable[[int], Progress | None]
) -> list[RunFigures]:
    workers = _workers(plans) if seconds_each * len(plans) > _WORTH_PROCESSES else 1
    if workers < 2:
        return [score_of(plan, until, progress_of(index)) for index, plan in enumerate(plans)]
    results: dict[int, RunFigures] = {}
    with closing(in_processes(score_of, [(plan, until) for plan in plans], workers)) as answers:
        for index, score in answers:
            if isinstance(score, SeatrialError):
                raise score
            if progress := progress_of(len(results)):
                progress(1, score.figures["simulated_seconds"])
            results[index] = score
    return [results[index] for index in range(len(plans))]


def _workers(plans: Sequence[Plan]) -> int:
    """A control plane uses several cores, an extender may keep state, and a hook's module is loaded only here."""
    if any(plan.backend or plan.allow_extenders or has_users_hooks(plan) for plan in plans):
        return 1
    try:
        pickle.dumps(plans)
    except (pickle.PicklingError, AttributeError, TypeError):
        return 1
    return min(cores(), len(plans), fitting_in_memory(peak_memory()))


def has_users_hooks(plan: Plan) -> bool:
    """A node set is a hook too."""
    return not all(str(getattr(hook, "__module__", "")).startswith("seatrial.analysis.") for hook in plan.hooks)


def on_nodes(plan: Plan, nodes: Source) -> tuple[Plan, bool]:
    """The plan with these nodes, and whether they take the place of the sources' own."""
    timeline = Timeline([nodes], Warnings())
    names = _node_names(timeline)
    if not names:
        raise InputError(f"--nodes {timeline.names[0]} holds no node; give Node objects, or a table of nodes")
    own = _node_names(plan.timeline(Warnings()))
    only: tuple[Hook, ...] = (_OnlyNodes(frozenset(names)),) if own else ()
    return replace(plan, sources=(*plan.sources, nodes), hooks=plan.hooks + only), bool(own - names)


def _node_names(timeline: Timeline) -> set[str]:
    events = (each for instant in iter(timeline.take, []) for each in instant)
    return {each.obj["metadata"]["name"] for each in events if each.obj.get("kind") == "Node"}


@dataclass(frozen=True)
class _OnlyNodes:
    names: frozenset[str]

    def __call__(self, obj: Obj) -> Obj | None:
        if obj["kind"] == "Node":
            return obj if obj["metadata"]["name"] in self.names else None
        if obj["kind"] != "Pod":
            return obj
        node = target_of(obj) if belongs_to_node(obj) else node_of(obj)
        return without_its_node(obj) if node and node not in self.names else obj
