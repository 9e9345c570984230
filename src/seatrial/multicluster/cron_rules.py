"""Karmada's CronFederatedHPA: at set times, a rule sets a workload's replicas or a FederatedHPA's range."""

from seatrial.base.warnings import IfOpenEnded, Warnings
from seatrial.controllers.hpa.spec import target_of
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA, SCALABLE
from seatrial.kube.objects import EMPTY, Obj, edited
from seatrial.kube.times import format_time
from seatrial.sim.ports import Clock, ClusterStore, UnavailableError
from seatrial.sim.reconciler import Reconciler

_GOES_ON = IfOpenEnded(
    "CronFederatedHPAs would go on for ever, and do not keep a run going; --until says how long to run them"
)
_HISTORY_KEPT = 3
_RANGE = {"targetMinReplicas": "minReplicas", "targetMaxReplicas": "maxReplicas"}
_Timing = tuple[str, str, str | None]
"""A rule's name, schedule and time zone."""


class CronRules(Reconciler):
    def __init__(self, hub: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        super().__init__(hub, clock)
        self._warnings = warnings
        self._upcoming: dict[str, dict[_Timing, int | None]] = {}
        hub.watch(CRON_FEDERATED_HPA, self._on_change)
        for key in hub.all(CRON_FEDERATED_HPA):
            self.wake(key)

    def reconcile(self, key: str) -> None:
        cron, before = self.cluster.get(CRON_FEDERATED_HPA, key), self._upcoming.pop(key, {})
        self.clock.cancel_timer(self, key)
        if cron is None:
            return
        self._warnings.add_provisional(_GOES_ON, "CronFederatedHPA", key)
        upcoming = self._upcoming[key] = {}
        known = {each["ruleName"]: each for each in cron.get("status", EMPTY).get("executionHistories", ())}
        histories = []
        for rule in cron["spec"]["rules"]:
            timing = rule["name"], rule["schedule"], rule.get("timeZone")
            history = {**known.get(rule["name"], EMPTY), "ruleName": rule["name"]}
            history.pop("nextExecutionTime", None)
            if not rule.get("suspend"):
                due = before[timing] if timing in before else self._next(timing)
                if due is not None and due <= self.clock.now:
                    history, due = history | self._execute(key, cron, rule, history), self._next(timing)
                upcoming[timing] = due
                if due is not None:
                    history["nextExecutionTime"] = format_time(due)
            histories.append(history)
        if times := [each for each in upcoming.values() if each is not None]:
            self.clock.set_timer(self, key, min(times), periodic=True)
        if histories != list(known.values()):
            self._write(cron, edited(cron, "status", executionHistories=histories))

    def _next(self, timing: _Timing) -> int | None:
        from seatrial.kube.cron import parse_schedule  # Time zones are slow to import.

        return parse_schedule(*timing[1:]).after(self.clock.now)

    def _execute(self, key: str, cron: Obj, rule: Obj, history: Obj) -> Obj:
        """Gives the part of the rule's history that changes."""
        kind, target_key = target_of(cron["metadata"]["namespace"], cron["spec"]["scaleTargetRef"])
        names = _RANGE if kind == "FederatedHPA" else {"targetReplicas": "replicas"}
        fields = {field: rule[name] for name, field in names.items() if name in rule}
        held = FEDERATED_HPA if kind == "FederatedHPA" else kind
        target = self.cluster.get(held, target_key) if held in (FEDERATED_HPA, *SCALABLE) else None
        stamp = format_time(self.clock.now)
        entry: Obj = {"scheduleTime": stamp, "executionTime": stamp}
        problem = f"{kind} {target_key} was not found" if target is None else self._set(target, fields)
        if problem:
            self._warnings.count("CronFederatedHPA rules failed", "time", f"{key}, {rule['name']}: {problem}")
            outcome, entry = "failed", entry | {"message": problem}
        else:
            applied = {f"applied{name[0].upper()}{name[1:]}": value for name, value in fields.items()}
            outcome, entry = "successful", entry | applied
        entries = [entry, *history.get(f"{outcome}Executions", ())]
        return {f"{outcome}Executions": entries[: rule.get(f"{outcome}HistoryLimit", _HISTORY_KEPT)]}

    def _set(self, target: Obj, fields: Obj) -> str:
        """What went wrong, if anything."""
        changed = edited(target, "spec", **fields)
        least, most = changed["spec"].get("minReplicas", 1), changed["spec"].get("maxReplicas")
        if most is not None and least > most:
            return f"minReplicas {least} would be above maxReplicas {most}"
        return "" if changed == target or self._write(target, changed) else "the hub cannot be reached"

    def _write(self, old: Obj, new: Obj) -> bool:
        try:
            self.cluster.update(old, new)
        except UnavailableError:
            return False
        return True

    def _on_change(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or new is None or old["spec"] != new["spec"]:
            self.wake(key)
