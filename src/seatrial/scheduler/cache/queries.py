"""Questions about pods whose answer depends on the shape alone, so that the census can keep count."""

from collections.abc import Collection, Hashable, Sequence
from typing import Protocol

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
