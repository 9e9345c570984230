"""How far the scheduler that was asked can stand in for the recorded one, in plain words."""

from collections import Counter
from typing import Any

from seatrial.base.warnings import counted

_HIGH = 0.97
_PARTIAL = 0.8
_ENOUGH = 30
"""With fewer real choices, a model that is wrong one time in ten could well get them all right."""


def assess(report: dict[str, Any]) -> dict[str, str]:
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


def _of_bindings(report: dict[str, Any]) -> tuple[str, str]:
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


def _through(report: dict[str, Any], verdict: str) -> str:
    plugins = Counter(each["plugin"] for each in report["findings"] if each["verdict"] == verdict and each["plugin"])
    if not plugins:
        return ""
    ((plugin, count),) = plugins.most_common(1)
    return f", {'through' if count == report[verdict] else 'most often through'} {plugin}"
