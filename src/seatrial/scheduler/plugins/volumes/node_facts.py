"""Per-node facts that come from other objects than the node, and are worked out only when a pod needs them."""

import numpy as np

from seatrial.kube.in_tree import migrated_plugins
from seatrial.kube.objects import Obj, labels_of
from seatrial.scheduler.arrays import Mask
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.columns import CodedColumn


class StaleNodes:
    """The nodes that have come, been relabelled or been marked since the last look. At first that is all of them."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._names: dict[str, None] | None = None

    def mark(self, name: str, *_: Obj | None) -> None:
        """Also serves as a watcher of objects that are named after their node."""
        if self._names is not None:
            self._names[name] = None

    def take(self) -> list[int]:
        rows = self._cache.nodes.rows
        if self._names is None:
            self._cache.watches.add("Node", self._note_node)
        names, self._names = rows if self._names is None else self._names, {}
        return [rows[name] for name in names if name in rows]

    def _note_node(self, name: str, old: Obj | None, new: Obj | None) -> None:
        if new and (old is None or labels_of(old) != labels_of(new)):
            self.mark(name)


class Migrations:
    """Which nodes have handed which in-tree plugins over to CSI drivers."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._plugins = CodedColumn(0)
        self._stale = StaleNodes(cache)
        cache.watches.add("CSINode", self._stale.mark)

    def of(self, plugin: str) -> Mask:
        nodes, column = self._cache.nodes, self._plugins
        if len(column.codes) < nodes.size:
            column.grow(nodes.size)
        for row in self._stale.take():
            column.set(row, migrated_plugins(self._cache.cluster.get("CSINode", nodes.names[row])))
        return column.mapped(lambda plugins: plugin in (plugins or "").split(","), np.arange(nodes.size))
