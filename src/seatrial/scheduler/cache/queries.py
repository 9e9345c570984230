"""Questions about pods whose answer depends on the signature alone, so that `PodCountIndex` can keep count."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from seatrial.kube.selectors import Selector, matches
from seatrial.scheduler.cache.signature import PodSignature


class Query(Hashable, Protocol):
    def matches(self, signature: PodSignature) -> bool: ...

    def anchors(self) -> Sequence[Collection[Hashable]]:
        """Groups of features. Every match has at least one of each group."""


class MatchingSelector(Struct, frozen=True, cache_hash=True):
    selector: Selector
    namespaces: frozenset[str] | None
    """None means all."""
    with_terminating: bool = True

    def matches(self, signature: PodSignature) -> bool:
        if self.namespaces is not None and signature.namespace not in self.namespaces:
            return False
        return (self.with_terminating or not signature.terminating) and matches(self.selector, signature.labels)

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return selector_anchors(self.selector)


class HavingFeature(Struct, frozen=True, cache_hash=True):
    """Pods with any of these features."""

    features: frozenset[Hashable]

    def matches(self, signature: PodSignature) -> bool:
        return not self.features.isdisjoint(signature.features)

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return [self.features]


class BelowPriority(Struct, frozen=True):
    priority: int

    def matches(self, signature: PodSignature) -> bool:
        return signature.priority < self.priority

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return ()


def selector_anchors(selector: Selector) -> list[list[tuple[str, str]]]:
    return [[(each.key, value) for value in each.values] for each in selector if each.operator == "In"]


Item = TypeVar("Item", bound=Hashable)


class AnchorIndex(Generic[Item]):
    """Finds the few selectors that may match without trying all. An anchor is a feature that every match must have."""

    def __init__(self) -> None:
        self._by_anchor: dict[Hashable, dict[Item, None]] = {}

    def add(self, item: Item, anchors: Collection[Hashable] | None) -> None:
        """File the item under each anchor; with None, it is a candidate for every pod."""
        for anchor in (None,) if anchors is None else anchors:
            self._by_anchor.setdefault(anchor, {})[item] = None

    def remove(self, item: Item, anchors: Collection[Hashable] | None) -> None:
        for anchor in (None,) if anchors is None else set(anchors):
            items = self._by_anchor[anchor]
            del items[item]
            if not items:
                del self._by_anchor[anchor]

    def rarest(self, choices: Iterable[Collection[Hashable]]) -> Collection[Hashable] | None:
        """The anchors under which the fewest items are filed. Charts give many workloads a label in common."""
        return min(choices, key=lambda each: sum(len(self._by_anchor.get(one, ())) for one in each), default=None)

    def candidates(self, features: Iterable[Hashable]) -> dict[Item, None]:
        found = dict(self._by_anchor.get(None, ()))
        for feature in features:
            found.update(self._by_anchor.get(feature, ()))
        return found
