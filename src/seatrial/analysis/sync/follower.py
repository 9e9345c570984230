"""A run that wall time and a live cluster's events drive."""

import time
from collections.abc import Sequence

from seatrial.analysis.sync.comparison import Difference, PlacementComparison
from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient
from seatrial.client.connection import Connection
from seatrial.record.live import LiveTimeline
from seatrial.results.result import Result
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan


class Follower:
    """A copy of a live cluster in which our scheduler places the new pods. The source is only read.

    The copy changes only inside `step`, so that between two steps `cluster` can be looked at from the same thread.
    """

    def __init__(
        self, connection: Connection, plan: Plan, *, namespaces: Sequence[str] = (), selector: str | None = None
    ) -> None:
        """The plan has no sources: the cluster takes their place."""
        self._began = time.perf_counter()
        warnings = Warnings()
        config = plan.load_config(plan.scheduler_config, warnings)  # A mistake is found before the cluster is read.
        self._client = ApiClient(connection, read_only=True)
        try:
            self._source = LiveTimeline(self._client, warnings, namespaces=namespaces, selector=selector)
            engine = Engine(plan, open_timeline=lambda *_: self._source, configs={"": config}, warnings=warnings)
            self._engine = engine
            self.cluster = cluster = engine.cluster
            self._comparison = PlacementComparison(cluster.store, engine.clock, cluster.arrivals, cluster.scheduler)
            cluster.pods.subscribe(self._comparison.on_source_pod)
            cluster.scheduler.subscribe(self._comparison.on_decision)
            engine.loop.step(None)
        except BaseException:
            self._client.close()
            raise

    def close(self) -> None:
        self._source.close()
        self._client.close()

    @property
    def warnings(self) -> list[str]:
        return self._engine.warnings.texts()

    @property
    def verdicts(self) -> dict[str, int]:
        """How many of the pods that were compared have each verdict."""
        return dict(self._comparison.counts)

    def step(self, timeout: float, *, final: bool = False) -> list[Difference]:
        """Wait up to `timeout` seconds for news, catch up with the present, and give the differences found.

        A `final` step also gives those that might yet have resolved themselves.
        """
        self._source.receive(timeout)
        self._engine.loop.advance(self._source.now)
        return self._comparison.take(final=final)

    def result(self) -> Result:
        """The tables and figures so far."""
        return self._engine.result(wall_seconds=time.perf_counter() - self._began)
