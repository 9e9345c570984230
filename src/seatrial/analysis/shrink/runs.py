"""Runs candidates, and counts the runs."""

import gc
import os
from collections.abc import Collection
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path

from seatrial.analysis.shrink.case import Case
from seatrial.analysis.shrink.symptom import Symptom, SymptomResult, state_of
from seatrial.base.errors import SeatrialError
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import is_waiting
from seatrial.replay.source_pods import as_successor
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan

_WORTH_COLLECTING = 2000
"""Events. A finished run is all cycles, and the collector is paused while the next one works."""
_SLOW_TO_GO = ("Namespace", "CustomResourceDefinition")
"""An API server does not remove these at once, so they stay."""


class Runs:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.count = 0
        self.folder = folder
        self.plan = plan

    def look(self, symptom: Symptom, plan: Plan, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        self.count += 1
        # What a plugin prints is no result.
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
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


class ReusedScheduler(Runs):
    """Asks one real scheduler about each snapshot in which one pod waits, which spares a control plane for each.

    A plugin may remember earlier ones, so only a fresh run is proof.
    """

    def __init__(self, runs: Runs, key: str, kinds: Collection[str]) -> None:
        super().__init__(runs.plan, runs.folder)
        self._key = key
        self._kinds = kinds
        self._engine: Engine | None = None
        self._shown: dict[tuple[str, str], Obj] = {}

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine, self._shown = None, {}

    def look(self, symptom: Symptom, plan: Plan, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        self.count += 1
        with closing(Engine(replace(plan, backend=None, as_recorded=True, skip_unknown_plugins=True))) as model:
            model.advance(until)
            objects = {(kind_of(obj), key_of(obj)): obj for obj in state_of(model, self._kinds) or ()}
            waiting = [key for (kind, key), obj in objects.items() if kind == "Pod" and is_waiting(obj)]
            if waiting != [self._key]:
                return SymptomResult(missing=f"{self._key} is not the one pod that waits")
            pod = objects.pop(("Pod", self._key))
            try:
                engine = self._engine or self._start(plan)
                assert engine.cluster.external is not None
                self._show(engine, objects)
                attempt = engine.cluster.external.ask(pod)
            except SeatrialError:
                self.close()  # The next question gets a new scheduler.
                raise
            return symptom.answered(model, attempt) if attempt else SymptomResult(missing="the pod is never tried")

    def _start(self, plan: Plan) -> Engine:
        self._engine = engine = Engine(plan)
        engine.cluster.timeline.take()  # The cluster begins empty, and the engine's own loop never runs.
        engine.open()
        return engine

    def _show(self, engine: Engine, objects: dict[tuple[str, str], Obj]) -> None:
        """Few fields can be changed on a server, so an object that differs is made anew."""
        cluster, shown = engine.cluster.store, self._shown
        for kind, key in reversed(list(shown)):
            if kind not in _SLOW_TO_GO and shown[kind, key] != objects.get((kind, key)):
                cluster.delete(kind, key, 0)
                del shown[kind, key]
        for (kind, key), obj in objects.items():
            if shown.get((kind, key)) != obj:
                if current := cluster.get(kind, key):
                    cluster.update(current, as_successor(current, obj))
                else:
                    cluster.create(obj, stored=True)
                shown[kind, key] = obj
