"""The scheduler process of a cluster, as the cluster's clients see it: its logged attempts, questions and restarts."""

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.real.backend import Backend
from seatrial.real.failures import FailureGuard
from seatrial.real.scheduler.actor import ExternalScheduler
from seatrial.real.scheduler.attempts import Attempt
from seatrial.real.scheduler.journal import AttemptJournal
from seatrial.real.scheduler.lockstep import LockStep
from seatrial.real.scheduler.retries import Retries
from seatrial.real.store.api_server import ApiServerStore
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.loop import Actors
from seatrial.sim.ports import Clock


class ExternalScheduling:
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
