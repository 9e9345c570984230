"""Replays a scene on the real backend, and finds the first decision that the memory backend makes otherwise.

Where the real scheduler has drawn one of several equal choices, the built-in one is given that choice, so that a tie
hides nothing that comes after it.
"""

from dataclasses import dataclass, field
from unittest.mock import patch

from seatrial import RealBackend, Simulation
from seatrial.real.scheduler.attempts import Attempt
from seatrial.run.simulation import engine_of
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.cache.pod_matrix import start_of
from seatrial.scheduler.plugins.default_preemption import VictimSearch
from tests.real.against_memory.scenes import END

_COLUMNS = ("name", "node", "created", "scheduled", "started", "finished", "outcome")


def real_record(name, events):
    """Each attempt is [time, pod, node, victims, the nodes with the best score]; a failed one has no node."""
    begun, times = [], {}

    def begin(*fields):
        begun.append(attempt := Attempt(*fields))
        return attempt

    with Simulation(events, backend=RealBackend()) as simulation, patch(f"{Attempt.__module__}.Attempt", begin):
        engine_of(simulation).cluster.external.journal.add = lambda _, attempt, nodes: times.update(
            {id(attempt): simulation.now}
        )
        pods = _rows(simulation.run(END))
    attempts = [
        [times[id(each)], each.key, each.nominated if each.victims else each.node, sorted(each.victims), _best(each)]
        for each in begun
        if id(each) in times
    ]
    return {"name": name, "events": events, "attempts": attempts, "pods": pods}


def _best(attempt):
    return sorted(node for node, total in attempt.totals.items() if total == max(attempt.totals.values()))


def _rows(result):
    return sorted(([row[column] for column in _COLUMNS] for row in result.pods), key=lambda row: (row[0], row[2]))


@dataclass
class Outcome:
    decisions: int
    draws: list[str] = field(default_factory=list)
    """The ties that the two backends broke differently."""
    fault: str = ""


def compare(record):
    follower = _Follower(record)
    ours, theirs = ([each[:4] for each in side if each[2]] for side in (follower.attempts, record["attempts"]))
    outcome = Outcome(len(theirs), follower.draws)
    if odd := [each for each in ours + theirs if ours.count(each) != theirs.count(each)]:
        first = min(odd, key=lambda each: each[0])
        lines = [f"{'memory' if first in ours else 'real'} alone: {_text(first)}"]
        for side, attempts in (("memory", follower.attempts), ("real", record["attempts"])):
            lines.append(f"{side} tried: " + "; ".join(_text(each) for each in attempts if each[0] == first[0]))
        outcome.fault = f"at {first[0]:g} s, " + "\n    ".join(lines)
    elif rows := [pair for pair in zip(follower.pods, record["pods"], strict=True) if pair[0] != pair[1]]:
        outcome.fault = f"the same decisions, but memory has {rows[0][0]} and real {rows[0][1]}"
    return outcome


def _text(attempt):
    _, pod, node, victims = attempt[:4]
    text = f"{pod} preempts {', '.join(victims)} on {node}" if victims else f"{pod} to {node}" if node else pod
    return text.replace("default/", "")


class _Follower:
    """A run in memory that breaks ties as the record does."""

    def __init__(self, record):
        self.attempts, self.draws = [], []
        self._left = [each for each in record["attempts"] if each[2]]
        self._simulation = Simulation(record["events"])
        self._scheduler = engine_of(self._simulation).cluster.scheduler
        self._scheduler.subscribe(self._on_attempt)
        self._tied = {}
        """By node, the victims of the cheapest preemptions in the latest search."""
        cheapest = VictimSearch.cheapest

        def noting(search, wanted):
            best = cheapest(search, wanted)
            names = self._scheduler.cache.nodes.names
            self._tied = {names[search._rows[position]]: search.victims(position) for position in best.tolist()}
            return best

        with patch.object(VictimSearch, "cheapest", noting):
            self.pods = _rows(self._simulation.run(END))

    def _on_attempt(self, pod, decision, _):
        now, nodes = self._simulation.now, self._scheduler.cache.nodes
        real = next((each for each in self._left if each[:2] == [now, pod.key]), None)
        if real and (decision.row != NOWHERE or decision.post_filter.victims):
            self._left.remove(real)
            if self._follow(decision, *real[2:]):
                self.draws.append(f"at {now:g} s, {_text(real)}")
        victims = sorted(victim.key for victim in decision.post_filter.victims)
        node = decision.post_filter.node if victims else None if decision.row == NOWHERE else nodes.names[decision.row]
        self.attempts.append([now, pod.key, node, victims])

    def _follow(self, decision, node, victims, best):
        """True if the real choice is another one, and as good."""
        nodes, found = self._scheduler.cache.nodes, decision.post_filter
        if decision.row != NOWHERE:
            is_tie = node in best and best == sorted(nodes.names[row] for row in decision.best.tolist())
            if not is_tie or node == nodes.names[decision.row]:
                return False
            decision.row = nodes.rows[node]
            return True
        theirs = [self._scheduler.pods[key] for key in victims if key in self._scheduler.pods]
        if node not in self._tied or _importance(theirs) != _importance(self._tied[node]):
            return False
        decision.post_filter = found._replace(
            node=node, victims=theirs if set(theirs) != set(self._tied[node]) else self._tied[node]
        )
        return set(theirs) != set(found.victims)


def _importance(victims):
    """Among pods of one priority that started in the same second, the order of eviction is not defined."""
    return sorted((victim.signature.priority, start_of(victim)) for victim in victims)
