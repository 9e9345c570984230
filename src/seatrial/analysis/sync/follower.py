"""The loop in which wall time and a live cluster's events drive a simulation."""

import time
from collections.abc import Collection, Sequence
from typing import Self

from seatrial.analysis.sync.comparison import Difference, PlacementComparison
from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient
from seatrial.client.connection import Connection
from seatrial.kube.objects import Obj
from seatrial.record.live import LiveTimeline
from seatrial.results.result import Result
from seatrial.results.run_facts import RunFacts
from seatrial.results.verdict import judge
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.plan import check_repack
from seatrial.scheduler.config.loader import load_config
from seatrial.sim.clock import VirtualClock
from seatrial.sources.hooks import Hook


class Follower:
    """A copy of a live cluster in which our scheduler places the new pods. The source is only read.

    The copy changes only inside `step`, so that between two steps `cluster` can be looked at from the same thread.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        namespaces: Sequence[str] = (),
        selector: str | None = None,
        scheduler_config: str | Obj | None = None,
        skip_unknown_plugins: bool = False,
        seed: int = 0,
        as_recorded: bool = False,
        repack: bool = False,
        hooks: Sequence[Hook] = (),
        plugins: Sequence[object] = (),
        allow_extenders: bool | Collection[str] = False,
    ) -> None:
        check_repack(repack=repack, as_recorded=as_recorded)
        self._began = time.perf_counter()
        self._warnings = Warnings()
        self._seed, self._as_recorded = seed, as_recorded
        self._config = load_config(
            scheduler_config,
            self._warnings,
            skip_unknown_plugins=skip_unknown_plugins,
            plugins=plugins,
            allow_extenders=allow_extenders,
        )
        self._client = ApiClient(connection, read_only=True)
        try:
            self._source = LiveTimeline(self._client, self._warnings, namespaces=namespaces, selector=selector)
            self._open(hooks, repack=repack)
        except BaseException:
            self._client.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()
        self._client.close()

    @property
    def warnings(self) -> list[str]:
        return self._warnings.texts()

    @property
    def verdicts(self) -> dict[str, int]:
        """How many of the pods that were compared have each verdict."""
        return dict(self._comparison.counts)

    def step(self, timeout: float, *, final: bool = False) -> list[Difference]:
        """Wait up to `timeout` seconds for news, catch up with the present, and give the differences found.

        A `final` step also gives those that might yet have resolved themselves.
        """
        self._source.receive(timeout)
        while (due := self._next_time()) is not None and due <= self._source.now:
            self._clock.now = due
            self.cluster.apply_due()
            self._settle()
        self._clock.now = self._source.now
        return self._comparison.take(final=final)

    def result(self) -> Result:
        """The tables and figures so far."""
        ledger = self.cluster.ledger()
        facts = RunFacts(
            sources=self._source.names,
            start=self._source.start,
            begin=0,
            end=self._clock.now - self._source.start,
            as_recorded=self._as_recorded,
            scheduler_config=self._config.name,
            seed=self._seed,
            wall_seconds=time.perf_counter() - self._began,
            warnings=tuple(self.warnings),
            verdict=judge({"": self.cluster.survey(ledger)}, self._warnings),
        )
        return Result(ledger, facts)

    def _open(self, hooks: Sequence[Hook], *, repack: bool) -> None:
        self._clock = clock = VirtualClock(self._source.start)
        self.cluster = cluster = SimulatedCluster(
            self._source,
            clock,
            self._config,
            self._warnings,
            seed=self._seed,
            as_recorded=self._as_recorded,
            hooks=hooks,
            repack=repack,
        )
        self._comparison = PlacementComparison(cluster.store, clock, cluster.arrivals, cluster.scheduler)
        cluster.pods.subscribe(self._comparison.on_source_pod)
        cluster.scheduler.subscribe(self._comparison.on_decision)
        cluster.open()
        self._settle()

    def _next_time(self) -> int | None:
        return min(
            (due for due in (self._source.next_time(), self._clock.next_time()) if due is not None), default=None
        )

    def _settle(self) -> None:
        while self._clock.wake_due() | self.cluster.act():
            pass
