"""A simulation that can be run, stepped, checkpointed and restored."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from seatrial.kube.times import Moment
from seatrial.real.options import RealBackend
from seatrial.results.result import Result
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan, as_failover_delay, as_members, as_sources
from seatrial.sources.hooks import Hook
from seatrial.sources.timeline import Source

if TYPE_CHECKING:
    from seatrial.sim.packed_state import PackedState


@dataclass(frozen=True)
class Checkpoint:
    """A simulation's whole state at one moment. It is for this process, and not a file format."""

    _state: "PackedState" = field(repr=False)


class Simulation:
    """A fake cluster that replays some sources in virtual time.

    A source is a path, `-`, or a dict: a Kubernetes object, a List, or an event of a recording. A moment is
    seconds or a duration from the start (`90`, `"2h"`), an RFC 3339 time, or a datetime.

    `namespace` is that of the objects that name none. With `repack`, pods that come bound are placed afresh.

    With `members`, each a cluster's name and its sources, `sources` are those of their hub. After `failover_after`,
    a duration or seconds, the share of a member that the hub cannot reach goes to the others.

    With a `RealBackend` it runs programs, which end with `close` or a `with` block.
    """

    def __init__(
        self,
        sources: Source | Iterable[Source],
        *,
        scheduler_config: str | os.PathLike[str] | dict[str, Any] | None = None,
        seed: int = 0,
        as_recorded: bool = False,
        start_from: Moment | None = None,
        skip_unknown_plugins: bool = False,
        hooks: Iterable[Hook] = (),
        backend: RealBackend | None = None,
        plugins: Iterable[object] = (),
        allow_extenders: bool = False,
        members: Mapping[str, Source | Iterable[Source]] | None = None,
        failover_after: str | float | None = None,
        namespace: str = "default",
        repack: bool = False,
    ) -> None:
        if allow_extenders and isinstance(backend, RealBackend):
            backend = replace(backend, allow_extenders=True)
        plan = Plan(
            sources=as_sources(sources),
            scheduler_config=scheduler_config,
            seed=seed,
            as_recorded=as_recorded,
            start_from=start_from,
            skip_unknown_plugins=skip_unknown_plugins,
            hooks=tuple(hooks),
            backend=backend,
            plugins=tuple(plugins) if isinstance(plugins, Iterable) and not isinstance(plugins, str) else (plugins,),
            allow_extenders=allow_extenders,
            members=as_members(members),
            failover_after=as_failover_delay(failover_after),
            namespace=namespace,
            repack=repack,
        )
        self._engine = Engine(plan)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the programs of a real backend. The results so far stay."""
        self._engine.close()

    @property
    def kubeconfig(self) -> str | None:
        """The file by which kubectl and other programs reach a real backend."""
        path = self._engine.kubeconfig
        return str(path) if path else None

    @property
    def now(self) -> float:
        """Seconds from the start."""
        return self._engine.seconds(self._engine.clock.now)

    @property
    def warnings(self) -> list[str]:
        return self._engine.warnings.texts()

    def run(self, until: Moment | None = None, progress: Progress | None = None) -> Result:
        """Run to that moment, or until the sources are used up and nothing more is due.

        `progress` is called now and then with the fraction done and the simulated seconds.
        """
        self._engine.advance(None if until is None else self._engine.resolve(until), progress)
        return self.result()

    def advance(self, until: Moment) -> None:
        """Run to that moment, which then has settled."""
        self._engine.advance(self._engine.resolve(until))

    def step(self) -> bool:
        """Settle the next instant at which anything happens. False if the run is over."""
        with self._engine.working():
            return self._engine.loop.step(None)

    def result(self) -> Result:
        """The tables and figures so far."""
        return self._engine.result()

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self._engine.checkpoint())

    @staticmethod
    def restore(checkpoint: Checkpoint) -> "Simulation":
        """A new simulation that goes on from the checkpoint, independent of any other."""
        simulation = Simulation.__new__(Simulation)
        simulation._engine = checkpoint._state.unpack()
        return simulation


def engine_of(simulation: Simulation) -> Engine:
    """For seatrial's own analyses. The engine is no part of the public API."""
    return simulation._engine
