"""The real backend: an API server of our own or a target's, and the scheduler that works on it."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.warnings import IfReplayed, Warnings
from seatrial.client.client import ApiClient
from seatrial.client.kubeconfig import load_connection
from seatrial.real.control_plane import plane as control_plane
from seatrial.real.control_plane.processes import Processes
from seatrial.real.control_plane.programs import checked_version, find_program
from seatrial.real.options import RealBackend
from seatrial.real.scheduler import launch
from seatrial.real.scheduler.actor import ExternalScheduler
from seatrial.real.scheduler.attempts import Attempts
from seatrial.real.scheduler.hold import Hold, can_hold
from seatrial.real.scheduler.journal import AttemptJournal
from seatrial.real.scheduler.lockstep import LockStep
from seatrial.real.scheduler.markers import QUEUED, Markers, marker_pod
from seatrial.real.scheduler.process import SchedulerProcess
from seatrial.real.scheduler.resident import ResidentScheduler
from seatrial.real.store.api_server import ApiServerStore
from seatrial.real.store.target import TargetCluster
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock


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
                self.target = TargetCluster(
                    self.client, warnings, f"the target {connection.server}", forced=options.force
                )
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
