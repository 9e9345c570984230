"""Finds the few selectors or queries that a pod may match without trying them all."""

from collections.abc import Collection, Hashable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)


class AnchorIndex(Generic[Item]):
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
