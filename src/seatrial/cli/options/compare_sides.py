"""Works out from the options of `compare` what A and B are."""

import os
from dataclasses import replace
from typing import Any

import click

from seatrial.analysis.compare.comparison import Side
from seatrial.analysis.compare.runs import on_nodes
from seatrial.analysis.pipes import PipeCopies
from seatrial.cli.options.plans import plan_of, real_backend, refuse_plane_options
from seatrial.cli.options.tables import source_of
from seatrial.run.plan import Plan

Choices = dict[str, str | None]
_FLAGS = {"binaries": "--scheduler-binary", "node_sets": "--nodes", "configs": "--scheduler-config"}
"""Where no option is given twice, the first of these that is given at all makes the difference."""
_AS_RECORDED = (
    "recorded waits include the time that scheduling takes, and pods.preempted counts only a replay's victims"
)
_REPLACED = (
    "the nodes of {} take the place of the sources' own, whose pods are placed afresh; volumes that only those "
    "could reach are of no use"
)


def sides_of(options: dict[str, Any], copies: PipeCopies) -> tuple[Side, Side]:
    first, second = _choices(options)
    differing = [name for name in _FLAGS if first[name] != second[name]] or ["configs"]
    plan = plan_of(options, copies)
    a = _side(replace(plan, as_recorded=options["as_recorded"]), first, differing, options, copies)
    b = _side(plan, second, differing, options, copies)
    if not (a.plan.backend or b.plan.backend):
        refuse_plane_options(options)
    return a, b


def _choices(options: dict[str, Any]) -> tuple[Choices, Choices]:
    given = {name: options[name] for name in _FLAGS}
    for name, values in given.items():
        if len(values) > 2:
            raise click.UsageError(f"{_FLAGS[name]} is given {len(values)} times; compare takes two, A and then B.")
    first: Choices = {name: values[0] if values else None for name, values in given.items()}
    second: Choices = {name: values[-1] if values else None for name, values in given.items()}
    if options["as_recorded"]:
        if any(len(values) == 2 for values in given.values()):
            raise click.UsageError("With --as-recorded, A is what happened: give each option once.")
        return first | {"binaries": None, "node_sets": None, "configs": None}, second
    if not any(len(values) == 2 for values in given.values()):
        only = next((name for name, values in given.items() if values), None)
        if only is None:
            raise click.UsageError(
                "Say what to compare: --scheduler-config, --nodes or --scheduler-binary, for A and then for B, as in "
                "--scheduler-config default --scheduler-config binpack.yaml."
            )
        first[only] = None
    return first, second


def _side(plan: Plan, choices: Choices, differing: list[str], options: dict[str, Any], copies: PipeCopies) -> Side:
    binary, nodes, config = choices["binaries"], choices["node_sets"], choices["configs"]
    binary = binary or ("stock" if options["backend"] == "real" and not plan.as_recorded else "built-in")
    if not _is_word(binary, "built-in"):
        plan = replace(plan, backend=real_backend(options, None if _is_word(binary, "stock") else binary))
    plan, replaced = replace(plan, scheduler_config=config and copies.rereadable(config)), False
    if nodes is not None and not _is_word(nodes, "recorded"):
        plan, replaced = on_nodes(plan, source_of(copies.rereadable(nodes), ()))
    names = {
        "binaries": f"{binary} scheduler" if binary in ("built-in", "stock") else binary,
        "node_sets": nodes if nodes and nodes != "recorded" else "the sources' nodes",
        "configs": config or "the sources' configuration, or the default",
    }
    shown = [names[name] for name in _FLAGS if name in differing or choices[name]]
    if plan.as_recorded:
        return Side("as recorded", plan, (_AS_RECORDED,))
    return Side(", ".join(shown), plan, (_REPLACED.format(nodes),) * replaced)


def _is_word(value: str, word: str) -> bool:
    """As with `default`, a file of that name comes first."""
    return value == word and not os.path.isfile(value)  # noqa: PTH113
