"""Checks every binding of a recording, and gives the result as `verify -o json` prints it."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import Any

from seatrial.analysis.verify.binding_checker import BindingChecker, Sampling
from seatrial.analysis.verify.idle_waits import IdleWaits
from seatrial.analysis.verify.probe_cluster import ProbeCluster
from seatrial.analysis.verify.recorded import Recorded
from seatrial.analysis.verify.steps import LAG, LONGEST_BACKLOG, Binding, Grade, GradedBinding, RecordedChange, blocks
from seatrial.base.warnings import IfReplayed, Warnings, counted
from seatrial.kube.objects import key_of
from seatrial.kube.times import SECOND, format_time_exact
from seatrial.results.units import seconds
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan
from seatrial.scheduler.config.types import SchedulerConfig

Report = dict[str, Any]
_STRIDE = 5 * SECOND
"""Bindings are put in queue order over twice this, and the first half is checked."""
_STEPS_PER_REPORT = 256
_NODES_NAMED = 5
_HIGH = 0.97
_PARTIAL = 0.8
_ENOUGH = 30
"""With fewer real choices, a model that is wrong one time in ten could well get them all right."""


def verify(plan: Plan, progress: Progress | None = None) -> Report:
    """With a real backend the sources are opened twice, so none may be a pipe."""
    config = None
    if plan.backend:
        config = _config_of(plan)
        plan = replace(plan, scheduler_config=_on_all_nodes(config))
    # The engine lends its cluster, scheduler and timeline. Its own loop never runs.
    engine = Engine(replace(plan, as_recorded=plan.backend is None))
    engine.warnings.mute(IfReplayed, True)
    with closing(engine), engine.working():
        return _Verification(engine, config or engine.cluster.config).run(progress)


def _config_of(plan: Plan) -> SchedulerConfig:
    given = plan.scheduler_config
    source = plan.timeline(Warnings()).scheduler_config if given is None else given
    return plan.load_config(source, Warnings())


def _on_all_nodes(config: SchedulerConfig) -> dict[str, Any]:
    everywhere = {"percentageOfNodesToScore": 100}
    return {**config.document, "profiles": [each | everywhere for each in config.document.get("profiles") or [{}]]}


class _Verification:
    def __init__(self, engine: Engine, config: SchedulerConfig) -> None:
        self._engine = engine
        self._config = config
        self._probe = probe = ProbeCluster(engine.cluster)
        self._recorded = Recorded(engine, probe)
        if engine.cluster.external:
            engine.open()  # The opening state has been taken from its timeline, so this only starts the scheduler.
        self._checker = BindingChecker(probe, Sampling(probe, config), self._recorded.ahead)
        self._waits = IdleWaits(probe, config.max_backoff_seconds, engine.begin, self._recorded.written)
        self._grades: Counter[Grade] = Counter()
        self._allowances: Counter[str] = Counter()
        self._choices = 0
        self._findings: list[Report] = []

    def run(self, progress: Progress | None) -> Report:
        engine, recorded, checker, waits = self._engine, self._recorded, self._checker, self._waits
        count = 0
        while recorded.has_more():
            steps = recorded.within(2 * _STRIDE)
            for landed, queued in blocks(steps):
                first = landed[0]
                if first.time > steps[0].time + _STRIDE:
                    break
                self._probe.at(first.time)
                waits.look(first.time)
                for _ in landed:
                    recorded.ahead.popleft()
                if isinstance(first, RecordedChange):
                    checker.apply(first)
                else:
                    checker.settle(landed, queued)
                for step in queued:
                    waits.note(step)
                count += 1
                if progress and (engine.cluster.external or not count % _STEPS_PER_REPORT):
                    progress(engine.timeline.progress(), engine.seconds(first.time))
            self._tally(steps[0].time - LONGEST_BACKLOG - 2 * LAG)
        self._tally(recorded.clock.now)
        waits.finish(recorded.clock.now)
        return self._report()

    def _tally(self, until: int) -> None:
        """Count the bindings whose verdicts can no longer change."""
        done = self._checker.done
        while done and done[0].time <= until:
            step = done.popleft()
            if isinstance(step, Binding) and step.verdict:
                self._count(step, step.verdict)

    def _count(self, binding: Binding, verdict: GradedBinding) -> None:
        if self._recorded.touches_gap(binding.time, binding.landed):
            self._recorded.unchecked["during_gap"] += 1
            return
        self._grades[verdict.grade] += 1
        self._choices += verdict.was_a_choice
        if verdict.finding is None:
            self._allowances[verdict.allowance] += 1
        else:
            self._findings.append(self._where(binding) | {"verdict": verdict.grade.name.lower(), **verdict.finding})

    def _where(self, binding: Binding) -> Report:
        return {
            "pod": key_of(binding.pod),
            "time": seconds(binding.landed - self._engine.start),
            "timestamp": format_time_exact(binding.landed),
            "source": binding.where,
            "line": binding.line,
            "node": binding.node,
        }

    def _report(self) -> Report:
        engine, recorded = self._engine, self._recorded
        report = {
            "checked": self._grades.total(),
            **{grade.name.lower(): self._grades[grade] for grade in Grade},
            "with_a_choice": self._choices,
            "allowances": {name: self._allowances[name] for name in ("reordered", "stale", "sampled", "nominated")},
            "unchecked": {
                name: recorded.unchecked[name] for name in ("already_bound", "other_scheduler", "during_gap")
            },
            "other_schedulers": sorted(recorded.other_schedulers),
            "findings": sorted(self._findings, key=lambda each: (each["time"], each["line"])),
            "waited_while_fitting": self._idle_waits(),
            "sources": list(engine.timeline.names),
            "scheduler_config": self._config.name,
            **engine.provenance(),
            "warnings": self._warnings(),
        }
        return report | {"trust": _trust(report)}

    def _idle_waits(self) -> list[Report]:
        return [
            {
                "pod": wait.pod,
                "time": seconds(wait.since - self._engine.start),
                "seconds": seconds(wait.until - wait.since),
                "nodes": wait.nodes[:_NODES_NAMED],
                "recorded_message": wait.message or None,
            }
            for wait in sorted(self._waits.found.values(), key=lambda wait: (wait.since - wait.until, wait.pod))
            if not self._recorded.touches_gap(wait.since, wait.until)
        ]

    def _warnings(self) -> list[str]:
        warnings = self._engine.warnings.texts()
        if unsearched := len(self._checker.unsearched):
            warnings.append(
                f"so many bindings are not among the best that {counted(unsearched, 'finding')} had no allowance made "
                "for timing; check the scheduler configuration first"
            )
        if self._waits.fell_behind:
            warnings.append(
                "too many different pods waited to ask about each in time, so some idle waits may be missed"
            )
        return warnings


def _trust(report: Report) -> dict[str, str]:
    """How far the scheduler that was asked can stand in for the recorded one, in plain words."""
    level, text = _of_bindings(report)
    if idle := len(report["waited_while_fitting"]):
        level = "partial" if level == "high" else level
        text += (
            f" {counted(idle, 'pod')} waited although a node fitted: production was slow or has a rule that is missing "
            "here, so a replay shows shorter waits."
        )
    if others := report["unchecked"]["other_scheduler"]:
        text += (
            f" Nothing is known of {counted(others, 'binding')} by {', '.join(report['other_schedulers'][:3])}, for "
            "which the configuration has no profile."
        )
    return {"level": level, "text": text}


def _of_bindings(report: Report) -> tuple[str, str]:
    checked, choices, infeasible = report["checked"], report["with_a_choice"], report["infeasible"]
    model = "The built-in model" if report["scheduler"] == "built-in" else report["scheduler"]
    if not checked:
        return "unknown", "No binding was checked, so this says nothing about how well the cluster is modelled."
    agreement = 1 - report["lower"] / max(choices, report["lower"], 1)
    advice = (
        "Give production's configuration with --scheduler-config"
        if report["scheduler_config"] is None
        else "Check that this is production's configuration"
    ) + (", or its scheduler with --scheduler-binary." if report["scheduler"] == "built-in" else ".")
    if infeasible:
        level = "partial" if infeasible / checked <= 1 - _HIGH and agreement >= _PARTIAL else "low"
        return level, (
            f"{model} refuses the node of {counted(infeasible, 'binding')}{_through(report, 'infeasible')}. Either "
            "something other than this scheduler bound those pods, or production filters otherwise, and then a replay "
            f"is wrong about what fits. {advice}"
        )
    if agreement < _HIGH:
        return "partial" if agreement >= _PARTIAL else "low", (
            f"{model} allows every node that production chose, but prefers another in {report['lower']:,} of "
            f"{counted(choices, 'real choice')}{_through(report, 'lower')}. Do not rely on where a replay puts pods. "
            + advice
        )
    if choices < _ENOUGH:
        return "unknown", (
            f"{model} agrees with production so far, but the scores decided only {counted(choices, 'binding')}. "
            "Record for longer before relying on it."
        )
    return "high", (
        f"{model} decides as production did in {choices - report['lower']:,} of {counted(choices, 'real choice')}, and "
        "allows every node that production chose. Replays of workloads like this one can be trusted, up to tie-breaks."
    )


def _through(report: Report, verdict: str) -> str:
    plugins = Counter(each["plugin"] for each in report["findings"] if each["verdict"] == verdict and each["plugin"])
    if not plugins:
        return ""
    ((plugin, count),) = plugins.most_common(1)
    return f", {'through' if count == report[verdict] else 'most often through'} {plugin}"
