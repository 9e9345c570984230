"""Runs candidates, and counts the runs."""

import gc
import os
from collections.abc import Collection
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from seatrial.analysis.shrink.case import Case
from seatrial.analysis.shrink.symptom import Symptom, SymptomResult
from seatrial.base.errors import SeatrialError
from seatrial.run.plan import Plan

_WORTH_COLLECTING = 2000
"""Events. A finished run is all cycles, and the collector is paused while the next one works."""


class Runs:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.count = 0
        self.folder = folder
        self.plan = plan

    def look(self, symptom: Symptom, plan: Plan, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        self.count += 1
        with (
            Path(os.devnull).open("w", encoding="utf-8") as nowhere,
            redirect_stdout(nowhere),
        ):  # What a plugin prints is no result.
            return symptom.look(plan, until, kinds)

    def of_case(self, symptom: Symptom, case: Case, *, with_state: bool = False) -> SymptomResult:
        path = self.folder / "candidate.jsonl"
        case.write(path, overwrite=True)
        if len(case.lines) > _WORTH_COLLECTING:
            gc.collect()
        return self.of_file(symptom, case, path, with_state=with_state)

    def of_file(self, symptom: Symptom, case: Case, path: Path, *, with_state: bool = False) -> SymptomResult:
        """The file holds the configuration, and what hooks and --from made of the sources."""
        plan = replace(self.plan, sources=(path,), scheduler_config=None, start_from=None, hooks=(), seed=case.seed)
        try:
            return self.look(symptom, plan, case.until, {span.kind for span in case.firsts} if with_state else None)
        except SeatrialError as error:
            return SymptomResult(missing=f"the run fails: {error}")
