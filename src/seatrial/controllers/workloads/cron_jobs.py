"""The CronJob controller. Mirrors pkg/controller/cronjob/cronjob_controllerv2.go."""

from msgspec.structs import replace

from seatrial.base.warnings import IfOpenEnded
from seatrial.controllers.workloads.controller import WorkloadController, without_zeros
from seatrial.controllers.workloads.owned_pods import OwnedPods, described
from seatrial.controllers.workloads.saved import SavedOwnedPods, moved
from seatrial.kube.cron import parse_schedule
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.kube.times import SECOND, format_time, parse_time
from seatrial.kube.workloads import RECURRING, job_ending, reference_to

_SCHEDULED_FOR = "batch.kubernetes.io/cronjob-scheduled-timestamp"


class CronJobState(OwnedPods):
    """A CronJob has no pods of its own."""

    spec: Obj = EMPTY
    owed: int | None = None
    """The latest scheduled time that has passed with no Job."""
    upcoming: int | None = None
    is_announced = False

    def __init__(self, controller: "CronJobController", key: str, cron_job: Obj) -> None:
        super().__init__(controller, key, cron_job)
        status = cron_job.get("status", EMPTY)
        self.last_schedule: str | None = status.get("lastScheduleTime")
        self.last_success: str = status.get("lastSuccessfulTime", "")
        # What was due before the simulation knew of it is not made up for.
        self.counted_to = controller.clock.now

    def saved(self, now: int) -> SavedOwnedPods:
        times = {"counted_to": self.counted_to - now, "owed": moved(self.owed, -now)}
        is_following = self.upcoming is not None and self.upcoming > now and self._follows_its_spec()
        return replace(super().saved(now), is_following=is_following, **times)

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        """It goes by the clock that it now has, on which its schedule may have been due at other moments."""
        super().restore(saved, now)
        self.counted_to = now + min(saved.counted_to, 0)
        if saved.is_following:
            self.spec = spec = self.controller.cluster.all("CronJob")[self.key]["spec"]
            self.owed, self.upcoming = (
                moved(saved.owed, now),
                parse_schedule(spec["schedule"], spec.get("timeZone")).after(now),
            )

    def _follows_its_spec(self) -> bool:
        return self.spec is self.controller.cluster.all("CronJob")[self.key]["spec"]

    def advance(self, spec: Obj, now: int) -> None:
        schedule = parse_schedule(spec["schedule"], spec.get("timeZone"))
        if spec is not self.spec:
            self.spec, self.upcoming = spec, schedule.after(self.counted_to)
            self.owed = None
        while self.upcoming is not None and self.upcoming <= now:
            self.owed, self.upcoming = self.upcoming, schedule.after(self.upcoming)
        if self.owed is not None and now - self.owed > spec.get("startingDeadlineSeconds", now) * SECOND:
            self.counted_to, self.owed = self.owed, None


class CronJobController(WorkloadController[CronJobState]):
    def new_owned_pods(self, key: str, workload: Obj) -> CronJobState:
        return CronJobState(self, key, workload)

    def sync(self, workload: Obj, owned: CronJobState) -> None:
        spec = workload["spec"]
        active = self._clear_history(workload, owned)
        if spec["suspend"]:
            self.clock.cancel_timer(self, owned.key)
        else:
            self._announce(workload, owned)
            owned.advance(spec, self.clock.now)
            if owned.owed is not None and not (active and spec["concurrencyPolicy"] == "Forbid"):
                self._start_job(workload, owned, owned.owed, active)
            self._await_next(workload, owned)
        status = without_zeros(
            active=[_mention(job) for job in active],
            lastScheduleTime=owned.last_schedule,
            lastSuccessfulTime=owned.last_success,
        )
        self.report(workload, status)

    def _announce(self, cron_job: Obj, calendar: CronJobState) -> None:
        if not calendar.is_announced:
            calendar.is_announced = True
            text = "CronJobs would go on for ever, and do not keep a run going; --until says how long to run them"
            self.warnings.count(IfOpenEnded(text), "CronJob", key_of(cron_job))

    def _await_next(self, cron_job: Obj, calendar: CronJobState) -> None:
        if calendar.upcoming is None:
            self.warnings.add(f"{described(cron_job)} never runs, since no date fits its schedule")
            self.clock.cancel_timer(self, calendar.key)
        else:
            self.clock.set_timer(self, calendar.key, calendar.upcoming, periodic=True)

    def _clear_history(self, cron_job: Obj, calendar: CronJobState) -> list[Obj]:
        """Gives the Jobs that are still active."""
        jobs: dict[str | None, list[Obj]] = {None: [], "Complete": [], "Failed": []}
        for job in self.dependents(cron_job, "Job"):
            jobs[(job_ending(job) or EMPTY).get("type")].append(job)
        ends = (job["status"].get("completionTime", "") for job in jobs["Complete"])
        calendar.last_success = max((calendar.last_success, *ends))
        for ending, limit in (("Complete", "successfulJobsHistoryLimit"), ("Failed", "failedJobsHistoryLimit")):
            by_start = sorted(jobs[ending], key=_start)
            for job in by_start[: max(len(by_start) - cron_job["spec"][limit], 0)]:
                self.cluster.delete("Job", key_of(job))
        return jobs[None]

    def _start_job(self, cron_job: Obj, calendar: CronJobState, scheduled: int, active: list[Obj]) -> None:
        meta, template = cron_job["metadata"], cron_job["spec"]["jobTemplate"]
        name = f"{meta['name']}-{scheduled // (60 * SECOND)}"
        if self.cluster.get("Job", f"{meta['namespace']}/{name}") is None:
            for job in active if cron_job["spec"]["concurrencyPolicy"] == "Replace" else ():
                self.cluster.delete("Job", key_of(job))
            given = template.get("metadata", EMPTY)
            marks = {_SCHEDULED_FOR: format_time(scheduled), RECURRING: "true"}
            job_meta = {
                "namespace": meta["namespace"],
                "labels": given.get("labels", {}),
                "annotations": {**given.get("annotations", EMPTY), **marks},
                "ownerReferences": [reference_to(cron_job)],
            }
            draft = {"apiVersion": "batch/v1", "kind": "Job", "metadata": job_meta, "spec": template["spec"]}
            if not self.context.maker.create(cron_job, calendar, draft, name):
                return
            calendar.last_schedule = format_time(scheduled)
        calendar.counted_to, calendar.owed = scheduled, None


def _start(job: Obj) -> int:
    return parse_time(job["status"].get("startTime") or job["metadata"]["creationTimestamp"])


def _mention(job: Obj) -> Obj:
    identity = {field: job["metadata"][field] for field in ("namespace", "name", "uid")}
    return {"apiVersion": "batch/v1", "kind": "Job", **identity}
