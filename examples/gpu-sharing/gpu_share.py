"""Shares single GPUs between pods, with best-fit or fragmentation-aware scoring. See docs/guides/plugins.md.

Amounts of GPU are in thousandths of a card.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from seatrial.plugin import SKIP, Plugin, Unresolvable

GPU = "nvidia.com/gpu"
MODEL = "nvidia.com/gpu.product"
SHARE = "gpu_milli"
CARDS = "gpu_cards"
WHOLE = 1000
DEFAULTS = {"scoring": "FGD", "ties": "name", "maxCards": 8, "typicalPods": None}
CHOICES = {"scoring": ("FGD", "BestFit"), "ties": ("name", "random")}
LARGEST_CPU = 128_000
"""Best fit weighs this many millicores like `maxCards` cards."""
TYPICAL = 0.95
"""The commonest demands that make up this part of all pods are the typical ones."""


class Demand(NamedTuple):
    cpu: int
    cards: int = 0
    share: int = WHOLE
    """Of each card."""
    models: tuple[str, ...] = ()


def demand_of(pod):
    cards = pod.request(GPU)
    share = int(float(pod.annotations.get(SHARE, WHOLE))) if cards == 1 else WHOLE
    if not 0 < share <= WHOLE:
        raise ValueError(f"the annotation {SHARE} is {share}, and must be from 1 to {WHOLE}")
    return Demand(pod.request("cpu"), cards, share)


def models_of(pod):
    """Those that its node affinity names. NodeAffinity is what holds it to them."""
    affinity = pod.object["spec"].get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", ())
    rules = [rule for term in terms for rule in term.get("matchExpressions", ())]
    return tuple(name for rule in rules if (rule["key"], rule["operator"]) == (MODEL, "In") for name in rule["values"])


class Workload:
    """How much of a node's free GPU the next pod could use, on average over the typical pods. The rest is fragments.

    That is a sum over cards, so it is looked up in tables by the node's class: its model and its free CPU.
    """

    def __init__(self, counts, max_cards):
        typical, covered = {}, 0
        for demand, count in counts.most_common():
            if covered < TYPICAL * counts.total():
                typical[demand] = count
                covered += count
        self.cpu_steps = np.unique([demand.cpu for demand in typical])
        self.models = sorted({model for demand in typical for model in demand.models})
        classes = (len(self.models) + 1, len(self.cpu_steps) + 1)
        by_card, by_idle_cards = np.zeros((*classes, WHOLE + 1)), np.zeros((*classes, max_cards + 1))
        for demand, count in typical.items():
            models = [self.models.index(model) + 1 for model in set(demand.models)] or slice(None)
            step = self.cpu_steps.searchsorted(demand.cpu, "right")
            if demand.cards == 1:
                by_card[models, step:, demand.share :] += count / covered
            elif demand.cards:
                by_idle_cards[models, step:, demand.cards :] += count / covered
        self.by_card = (by_card * np.arange(WHOLE + 1)).ravel()
        self.by_idle_cards = (by_idle_cards * np.arange(max_cards + 1) * WHOLE).reshape(-1, max_cards + 1)

    def gains(self, demand, nodes, free):
        """By how much the pod would lessen each node's fragments: a row for each card, or one for whole cards."""
        model = sum(number * nodes.label_in(MODEL, name) for number, name in enumerate(self.models, 1))
        first, cpu = model * (len(self.cpu_steps) + 1), nodes.free("cpu")
        before = first + self.cpu_steps.searchsorted(cpu, "right")
        after = first + self.cpu_steps.searchsorted(cpu - demand.cpu, "right")
        is_idle = free == WHOLE
        idle = is_idle.sum(axis=0)
        usable = self._of_cards(before, free).sum(axis=0) + self.by_idle_cards[before, idle]
        cards = self._of_cards(after, free)
        gain = demand.cards * demand.share + cards.sum(axis=0) - usable
        if demand.share == WHOLE:
            gain += self.by_idle_cards[after, idle - demand.cards] - demand.cards * self._of_cards(after, WHOLE)
            return gain[np.newaxis]
        gain = gain + self._of_cards(after, np.maximum(free - demand.share, 0)) - cards
        gain += np.where(is_idle, self.by_idle_cards[after, idle - 1], self.by_idle_cards[after, idle])
        return np.where(free >= demand.share, gain, -np.inf)

    def _of_cards(self, node_class, free):
        return self.by_card.take(node_class * (WHOLE + 1) + free)


class GpuShare(Plugin):
    retry_on = ("pod_removed",)

    def setup(self):
        self.settings = {**DEFAULTS, **self.args}
        for name, value in self.settings.items():
            if name not in DEFAULTS:
                raise ValueError(f"{name} is not one of the args, which are {', '.join(DEFAULTS)}")
            if value not in CHOICES.get(name, [value]):
                raise ValueError(f"{name} is {value!r}, and must be {' or '.join(CHOICES[name])}")
        self.max_cards = self.settings["maxCards"]
        self.usage_shape = (self.max_cards,)
        self.empty_nodes = WHOLE * (np.arange(self.max_cards)[:, np.newaxis] < np.arange(self.max_cards + 1))
        self.seen = Counter()
        for kind in self.settings["typicalPods"] or ():
            fields = {**kind, "models": tuple(kind.get("models", ()))}
            count = fields.pop("count", 1)
            self.seen[Demand(**fields)] += count
        self.workload = Workload(self.seen, self.max_cards)

    def pre_filter(self, pod):
        return None if pod.request(GPU) else SKIP

    def filter_nodes(self, pod, nodes):
        demand = demand_of(pod)
        return {
            Unresolvable("node(s) had too few GPUs"): nodes.allocatable(GPU) >= demand.cards,
            "node(s) had too few GPUs with room": (self._free(nodes) >= demand.share).sum(axis=0) >= demand.cards,
        }

    def score_nodes(self, pod, nodes):
        demand, free = demand_of(pod), self._free(nodes)
        if self.settings["scoring"] == "FGD":
            scores = _squashed(self.workload.gains(demand, nodes, free).max(axis=0))
        else:
            cpu_left = (nodes.free("cpu") - demand.cpu) / LARGEST_CPU
            gpu_left = (free.sum(axis=0) - demand.cards * demand.share) / (self.max_cards * WHOLE)
            scores = np.floor(100 - 50 * (cpu_left + gpu_left))
            scores = 99 * (scores - scores.min()) // max(np.ptp(scores), 1)
        # Whole scores often tie. One point more for the first name keeps the other nodes empty for longer.
        if self.settings["ties"] == "name":
            best = (scores == scores.max()).nonzero()[0]
            names = nodes[best].names
            scores[best[names.index(min(names))]] += 1
        return scores

    def reserve(self, pod, node):
        if pod.request(GPU):
            pod.annotate({CARDS: ",".join(map(str, self._choose(demand_of(pod), node)))})

    def usage(self, pod, node):
        demand, held = demand_of(pod), np.zeros(self.max_cards, int)
        if demand.cards:
            chosen = pod.annotations.get(CARDS)
            cards = [int(card) for card in chosen.split(",")] if chosen else self._tightest(demand, node)
            held[cards] = demand.share
        return held

    def pod_added(self, pod, node):
        if self.settings["scoring"] == "FGD" and not self.settings["typicalPods"]:
            self.seen[demand_of(pod)._replace(models=models_of(pod))] += 1
            if (total := self.seen.total()) <= 100 or total % 100 == 0:
                self.workload = Workload(self.seen, self.max_cards)

    def _free(self, nodes):
        """A row for each card and a column for each node. A card that a node lacks has nothing free."""
        cards = nodes.allocatable(GPU)
        if cards.max() > self.max_cards:
            raise ValueError(f"{nodes[cards.argmax()].name} has {cards.max()} GPUs; set the arg maxCards to that")
        free = self.empty_nodes.take(cards, axis=1)
        free -= nodes.usage.T
        return np.maximum(free, 0, out=free)

    def _choose(self, demand, node):
        if self.settings["scoring"] == "FGD" and demand.share < WHOLE:
            nodes = node.as_nodes()
            free = self._free(nodes)
            scores = _squashed(self.workload.gains(demand, nodes, free))
            return [np.where(free >= demand.share, scores, -1).argmax()]
        return self._tightest(demand, node)

    def _tightest(self, demand, node):
        """The fullest cards that have room. A pod that others bound may find none, and then gets the emptiest."""
        free = self._free(node.as_nodes())[:, 0].tolist()
        cards = sorted(
            range(self.max_cards), key=lambda card: (free[card] < demand.share, abs(free[card] - demand.share))
        )
        return cards[: demand.cards]


def _squashed(gains):
    """From 0 to 99, and 50 for no change."""
    return np.minimum(np.floor(100 / (1 + np.exp(gains.round(6) / -WHOLE))), 99)
