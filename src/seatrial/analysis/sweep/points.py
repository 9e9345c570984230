"""Spells a grid out as runs, and refuses before the first whatever would fail in them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from seatrial.analysis.sweep.grid import OWN_NODES, Grid, decimal, spelt
from seatrial.analysis.sweep.run import SweepRun
from seatrial.analysis.sweep.settings import with_values
from seatrial.analysis.sweep.survey import SourceSurvey
from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.times import resolve_moment
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.scheduler.config.loader import UNNAMED
from seatrial.scheduler.config.types import SchedulerConfig, idle_warnings


class Point(NamedTuple):
    place: dict[str, Any]
    """Its value on each axis, as the table shows it."""
    run: SweepRun


def points_of(
    plan: Plan, grid: Grid, until: str | None, name_of: Callable[[str], str], warnings: Warnings
) -> list[Point]:
    timeline = plan.timeline(Warnings())
    begin = timeline.begin
    if begin < timeline.start:
        raise InputError("--from is before the sources' start; give a later moment")
    if until is not None and resolve_moment(until, timeline.start) < begin:
        raise InputError(f"--until {until} is before the runs begin; give a later moment")
    own = timeline.scheduler_config
    del timeline
    configs = [
        ({"scheduler_config": name, **values}, document, loaded)
        for config in grid.configs
        for name in [name_of(config) if config else "recorded" if own else "default"]
        for values, document, loaded in _documents(plan, grid, config, own, name, warnings)
    ]
    for text in idle_warnings(*(loaded for _, _, loaded in configs)):
        warnings.add(text)
    return [
        Point(
            {**place, "nodes": str(nodes), "load": int(load) if load.denominator == 1 else float(load), "seed": seed},
            SweepRun(document, nodes, load, seed, until),
        )
        for (place, document, _), nodes, load, seed in product(configs, grid.nodes, grid.loads, grid.seeds)
    ]


def _documents(
    plan: Plan, grid: Grid, config: str | None, own: Obj | None, name: str, warnings: Warnings
) -> Iterator[tuple[dict[str, Any], Obj | None, SchedulerConfig]]:
    said, said_again = Warnings(), Warnings()
    base = plan.load_config(config or own, said)
    plan.load_config(base.document, said_again)
    repeated = {text.replace(UNNAMED, base.name or UNNAMED) for text in said_again.texts()}
    for text in said.texts():  # Runs get the document as v1, so they cannot tell of its conversion.
        if text not in repeated:
            warnings.add(text)
    if not grid.settings:
        _check_plugins(plan, base.document)
        yield {}, base.document if config else None, base
        return
    code = "\n".join(Path(str(path)).read_text("utf-8", errors="replace") for path in plan.plugins)
    for values in product(*(each.values for each in grid.settings)):
        chosen = dict(zip((each.path for each in grid.settings), values, strict=True))
        try:
            document = with_values(base, chosen.items(), code)
            loaded = plan.load_config(document, Warnings())
            _check_plugins(plan, document)
        except InputError as error:
            asked = " ".join(f"--set {path}={spelt(value):.60}" for path, value in chosen.items())
            within = f" in {name}" if len(grid.configs) > 1 else ""
            raise InputError(f"{asked}{within}: {str(error).removeprefix(f'{UNNAMED}: ')}") from None
        yield chosen, document, loaded


def _check_plugins(plan: Plan, document: Obj) -> None:
    """Python plugins see their arguments when a scheduler is built."""
    if plan.plugins:
        Engine(replace(plan, sources=(), start_from=None, scheduler_config=document)).close()


def check_sizes(survey: SourceSurvey, grid: Grid) -> None:
    for nodes in grid.nodes:
        if nodes == OWN_NODES:
            continue
        if not survey.nodes:
            raise InputError(
                "--nodes copies or leaves out the sources' nodes, but they hold none; add a source of nodes"
            )
        count = nodes.of(len(survey.nodes))
        count += count * len(survey.later_nodes) // len(survey.nodes)
        if count > limits.SWEEP_NODES.most:
            raise limits.SWEEP_NODES.refusal(f"--nodes {nodes} makes {count:,} nodes, over {limits.SWEEP_NODES}")
    if (load := max(grid.loads)) > 1 and (pods := int(survey.pod_count() * load)) > limits.SWEEP_PODS.most:
        raise limits.SWEEP_PODS.refusal(f"--load {decimal(load)} makes about {pods:,} pods, over {limits.SWEEP_PODS}")
