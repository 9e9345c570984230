"""Ledgers written out by hand, with times in seconds."""

from seatrial.base.warnings import Warnings
from seatrial.results.ledger import Ledger
from seatrial.results.result import Result
from seatrial.results.run_facts import RunFacts
from seatrial.results.survey import ShortfallSurvey, SurveyContext
from seatrial.results.verdict import verdict_of
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore

POD_TIMES = ("waiting_since", "scheduled", "recorded_scheduled", "started", "finished")


def nanoseconds(seconds):
    return round(seconds * 10**9)


class Story:
    def __init__(self):
        self.ledger = Ledger()

    def offer(self, time, node, amounts, sign=1):
        return self._log(self.ledger.allocatable, time, node, amounts, sign)

    def request(self, time, node, amounts, sign=1):
        return self._log(self.ledger.requested, time, node, amounts, sign)

    def pod(self, name, created=0, namespace="shop", **cells):
        pods = self.ledger.pods
        row = pods.append(namespace, name, nanoseconds(created))
        pods.ever_placed[row] = bool(cells.get("node"))
        self.ledger.bindings += "scheduled" in cells
        for column, value in cells.items():
            getattr(pods, column)[row] = nanoseconds(value) if column in POD_TIMES else value
        return self

    def result(self, end=0, begin=0, **facts):
        usual = {"sources": ("shop.jsonl",), "start": 1767225600 * 10**9, "as_recorded": False}
        usual |= {"scheduler_config": None, "seed": 0, "wall_seconds": 0.25, "warnings": ()}
        cluster = MemoryStore(VirtualClock(0))
        survey = ShortfallSurvey(cluster, Arrivals(cluster), self.ledger, SurveyContext())
        usual["verdict"] = verdict_of({"": survey}, Warnings())
        return Result(self.ledger, RunFacts(begin=nanoseconds(begin), end=nanoseconds(end), **usual | facts))

    def _log(self, log, time, node, amounts, sign):
        log.append(nanoseconds(time), self.ledger.node_number(node), log.number(amounts), sign)
        return self
