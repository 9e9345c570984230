"""The real backend: an API server of our own or a target's, and the scheduler that works on it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seatrial.base.errors import InputError, PluginError, SeatrialError
from seatrial.base.warnings import IfReplayed, Unknown, Warnings
from seatrial.client.client import ApiClient
from seatrial.client.kubeconfig import load_connection
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.times import format_duration
from seatrial.real.control_plane import plane as control_plane
from seatrial.real.control_plane.processes import Processes
from seatrial.real.control_plane.programs import checked_version, find_program
from seatrial.real.options import RealBackend
from seatrial.real.scheduler import launch
from seatrial.real.scheduler.actor import ExternalScheduler, ResidentScheduler
from seatrial.real.scheduler.attempts import Attempt, Attempts
from seatrial.real.scheduler.hold import Hold, can_hold
from seatrial.real.scheduler.journal import AttemptJournal
from seatrial.real.scheduler.lockstep import LockStep
from seatrial.real.scheduler.markers import QUEUED, Markers, marker_pod
from seatrial.real.scheduler.process import SchedulerError, SchedulerProcess
from seatrial.real.scheduler.retries import Retries
from seatrial.real.store.api_server import ApiServerStore
from seatrial.real.store.target import TargetCluster
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.loop import Actors
from seatrial.sim.ports import Clock, UnavailableError
from seatrial.sources.event import Event


class Backend:
    def __init__(
        self, options: RealBackend, config: SchedulerConfig, warnings: Warnings, *, config_was_given: bool
    ) -> None:
        self.options = options
        self.target: TargetCluster | None = None
        self.scheduler_name = ""
        self._config = config
        self._any_hold: Hold | None = None
        self._config_was_given = config_was_given
        self._warnings = warnings
        self._version = checked_version(options.kubernetes_version) if options.kubernetes_version else None
        self._binary = launch.find_binary(options.scheduler_binary) if options.scheduler_binary else None
        with ExitStack() as cleanup:
            self._processes = Processes()
            cleanup.callback(self._processes.close)
            given = options.target_kubeconfig
            self.kubeconfig = Path(os.path.expanduser(given)).absolute() if given else self._start_plane()  # noqa: PTH111
            connection = load_connection(str(self.kubeconfig))
            self.client = cleanup.enter_context(ApiClient(connection, read_only=False))
            if given:
                name = f"the target {connection.server}"
                self.target = TargetCluster(self.client, warnings, name, forced=options.force)
            self.server_version: str = self.client.version().get("gitVersion", "")
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def check_plane(self) -> None:
        self._processes.check(control_plane.ETCD, control_plane.API_SERVER)

    def scheduler(
        self, cluster: ApiServerStore, clock: Clock, arrivals: Arrivals, journal: AttemptJournal
    ) -> ExternalScheduler:
        profiles = [profile.name for profile in self._config.profiles]
        if taken := [name for name in profiles if self.target and self.target.schedules(marker_pod(QUEUED, name))]:
            return self._resident(cluster, taken, profiles)
        self.scheduler_name = os.fspath(self.options.scheduler_binary or "kube-scheduler")
        text = (
            f"Pods were placed by {self.scheduler_name} on a real API server ({self.server_version}). "
            "It breaks ties at random, whatever the seed, so another run may differ"
        )
        self._warnings.add(IfReplayed(text))
        markers = Markers(self.client, profiles[0], self.target)
        if self.target:
            self._cleanup.callback(_remove, markers)
        elif self.options.speed is None:
            self._any_hold = Hold(markers)
            self._cleanup.callback(self._any_hold.close)
        parts = cluster, clock, arrivals, self._config, self._warnings
        return LockStep(*parts, journal=journal, markers=markers, hold=self._hold, launch=self._launcher())

    def restart_scheduler(self, scheduler: LockStep, config: SchedulerConfig) -> None:
        """The caller has decided which services the new configuration may call."""
        self._config = config
        scheduler.restart(config, self._hold, self._launcher())

    @property
    def _hold(self) -> Hold | None:
        return self._any_hold if can_hold(self._config) else None

    def _launcher(self) -> Callable[[Attempts], SchedulerProcess]:
        binary = self._binary or find_program("kube-scheduler", self._version)
        folder, args, in_step = self._processes.folder, self.options.scheduler_args, self.options.speed is None
        document = self._config.document
        if self._hold:
            args = (launch.NO_PERIODIC_RETRIES, *args) if launch.is_stock(document) else args
            document = self._hold.added_to(document)
        command = launch.command(binary, args, document, self.kubeconfig, folder, in_step=in_step)

        def start(attempts: Attempts) -> SchedulerProcess:
            self._check_kubeconfig()
            return SchedulerProcess(self._processes, command, attempts, self.options.scheduler_timeout)

        return start

    def _check_kubeconfig(self) -> None:
        """The scheduler reads the file for itself, and `kubectl config use-context` may have changed it by then."""
        server, now = self.client.connection.server, load_connection(str(self.kubeconfig)).server
        if now != server:
            raise SeatrialError(
                f"{self.kubeconfig} now leads to {now}, not to {server}, so no scheduler was started with it. Give "
                "--target-kubeconfig a file of its own, from `kubectl config view --minify --flatten`"
            )

    def _resident(self, cluster: ApiServerStore, taken: list[str], profiles: list[str]) -> ExternalScheduler:
        if self._binary or self.options.scheduler_args or taken != profiles or self._config_was_given:
            raise InputError(
                f"the target runs a scheduler of its own for {', '.join(taken)}, which would compete with yours. "
                "Turn it off (kwokctl create cluster --disable-kube-scheduler), or leave out --target-kubeconfig"
            )
        self.scheduler_name = "the target's own scheduler"
        self._warnings.add(
            f"Pods were placed by {self.scheduler_name} ({self.server_version}), with its own configuration. Its log "
            "cannot be read, so explain has no scores, and a slow retry may be dated to a later instant"
        )
        return ResidentScheduler(cluster, profiles, self.options.scheduler_timeout)

    def _start_plane(self) -> Path:
        plane = control_plane.ControlPlane(self._processes, self._version)
        plane.start_etcd()
        unwanted = [*control_plane.WAITS_FOR_CONTROLLERS, *control_plane.CHANGES_STORED_OBJECTS]
        plane.start_api_server(unwanted, ["--enable-priority-and-fairness=false"])
        return plane.kubeconfig


def _remove(markers: Markers) -> None:
    with suppress(SeatrialError):  # The next replay clears away what this one could not.
        markers.remove()


class FailureGuard:
    """Ends a run for good at its first failure, and says how far it got."""

    def __init__(self, backend: Backend, clock: Clock, start: int, warnings: Warnings) -> None:
        self._backend = backend
        self._clock = clock
        self._start = start
        self._warnings = warnings
        self._last_event: Event | None = None
        self._stopped_by = ""

    def close(self) -> None:
        self._stopped_by = self._stopped_by or "this simulation has been closed; make a new one"
        self._backend.close()

    def refuse_if_source(self, events: Sequence[Event]) -> None:
        """The cluster that the events come from is never written to."""
        if target := self._backend.target:
            target.refuse_if_source({uid for each in events if (uid := each.obj.get("metadata", {}).get("uid"))})

    @contextmanager
    def applying(self, events: Sequence[Event]) -> Iterator[None]:
        with self.working():
            self.refuse_if_source(events)
            self._last_event = next((each for each in reversed(events) if each.action != "Snapshot"), self._last_event)
            yield

    @contextmanager
    def working(self) -> Iterator[None]:
        if self._stopped_by:
            raise SeatrialError(self._stopped_by)
        try:
            try:
                yield
            except UnavailableError:
                self._backend.check_plane()
                raise
        except InputError as error:
            self._stopped_by = str(error)
            raise
        except SeatrialError as error:
            moment = format_duration(self._clock.now - self._start)
            cause = str(error).partition("\n")[0].removesuffix(" The end of its log:")
            self._warnings.add(Unknown(f"The run stopped at {moment}, and these are the results until then: {cause}"))
            self._stopped_by = f"{error}\n{self._last_applied(moment)}"
            if isinstance(error, PluginError | SchedulerError):  # Callers read their attributes.
                error.args = (self._stopped_by,)
                raise
            raise SeatrialError(self._stopped_by) from None

    def _last_applied(self, moment: str) -> str:
        if (event := self._last_event) is None:
            return "No event had been applied."
        what = f"{event.action} {kind_of(event.obj)} {key_of(event.obj)}"
        return f"The run had reached {moment}. The last event applied: {what} ({event.where})"


class ExternalScheduling:
    """The scheduler process as the cluster's clients see it: its logged attempts, questions and restarts."""

    def __init__(self, backend: Backend, store: ApiServerStore, clock: Clock, guard: FailureGuard) -> None:
        self.store = store
        self.journal = AttemptJournal(clock)
        self.actor: ExternalScheduler | None = None
        """None until the run begins."""
        self._backend = backend
        self._clock = clock
        self._guard = guard

    @property
    def name(self) -> str:
        return self._backend.scheduler_name

    def start(self, actors: Actors, arrivals: Arrivals, built_in: BuiltinScheduler) -> None:
        self.actor = self._backend.scheduler(self.store, self._clock, arrivals, self.journal)
        actors.start("scheduler", self.actor)
        if isinstance(self.actor, LockStep):
            actors.start("scheduler", Retries(self.store, self._clock, self.actor, built_in))

    def restart(self, config: SchedulerConfig) -> None:
        if isinstance(self.actor, LockStep):
            self._backend.restart_scheduler(self.actor, config)

    def ask(self, pod: Obj) -> Attempt | None:
        """The scheduler's attempt at a pod that is created alone and then removed."""
        if not isinstance(self.actor, LockStep):
            raise InputError("the log of the target's own scheduler cannot be read, so it cannot be asked about a pod")
        with self._guard.working():
            return self.actor.ask(pod)
