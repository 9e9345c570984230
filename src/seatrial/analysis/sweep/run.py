"""One run of a sweep, wherever it is made."""

from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from seatrial.analysis.figures import Figures, measure
from seatrial.analysis.sweep.grid import OWN_NODES, NodeCount
from seatrial.analysis.sweep.inputs import Inputs
from seatrial.analysis.sweep.scaling import ScaledTimeline, Scaling
from seatrial.analysis.sweep.survey import SourceSurvey, saved_survey
from seatrial.analysis.verdicts import Entries
from seatrial.base.errors import LimitError, SeatrialError
from seatrial.base.warnings import AboutIdlePlugins, Warnings
from seatrial.kube.objects import Obj
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.sources.timeline import Timeline

_LISTED = 10


@dataclass(frozen=True)
class SweepRun:
    config: Obj | None
    nodes: NodeCount
    load: Fraction
    seed: int
    until: str | None

    @property
    def is_scaled(self) -> bool:
        return self.nodes != OWN_NODES or self.load != 1


class Outcome(NamedTuple):
    figures: Figures
    warnings: list[str]
    error: str | None = None
    is_past_limit: bool = False
    verdict: Entries | None = None


def make_run(inputs: Inputs, folder: Path, run: SweepRun) -> Outcome:
    with inputs.renaming_errors(folder):
        plan = replace(inputs.plan_in(folder), scheduler_config=run.config, seed=run.seed)
        engine = scaled_engine(plan, run, saved_survey(folder)) if run.is_scaled else Engine(plan)
        with closing(engine):
            measured = measure(engine, run.until)
    figures = {"node_count" if name == "nodes" else name: value for name, value in measured.figures.items()}
    # Other runs may use idle plugins, so the grid as a whole tells of them.
    warnings = [inputs.renamed(text, folder) for text in engine.warnings.texts(without=[AboutIdlePlugins])]
    verdict = measured.score.verdict
    verdict |= {name: verdict[name][:_LISTED] for name in ("shortfalls", "short_reasons")}
    verdict["unknowns"] = [inputs.renamed(text, folder) for text in verdict["unknowns"]]
    return Outcome(figures, warnings, verdict=verdict)


def outcome_of(answer: Outcome | SeatrialError) -> Outcome:
    return Outcome({}, [], str(answer), isinstance(answer, LimitError)) if isinstance(answer, SeatrialError) else answer


def scaled_engine(plan: Plan, run: SweepRun, survey: SourceSurvey) -> Engine:
    def open_timeline(plan: Plan, warnings: Warnings) -> Timeline:
        return ScaledTimeline(plan.timeline(warnings), Scaling(survey, run.nodes, run.load, warnings))

    return Engine(plan, open_timeline=open_timeline)
