"""All nodes as arrays, in place of upstream's NodeInfo (pkg/scheduler/framework/types.go).

A node keeps its row for as long as it, or any pod that names it, exists.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.resources import Amounts, allocatable_of
from seatrial.kube.selectors import NodeTerm, Requirement, Selector
from seatrial.kube.taints import taints_of
from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector, grown
from seatrial.scheduler.cache.node_tree import NodeTree

_VECTOR_CELLS_KEPT = 20_000_000
_LARGEST_HELD = 2**54  # 16Pi, so that the sum over a node's pods cannot wrap round
_FREE_CHANGES_KEPT = 2048
_SCORED = ("cpu", "memory")


ABSENT = 0
BLANK = 1


class CodedColumn:
    """One property of every node as integer codes. ABSENT means no value, and BLANK the empty string."""

    def __init__(self, size: int) -> None:
        self.codes: Rows = np.zeros(size, np.intp)
        self.values: list[Any] = [None, ""]
        self._code_of: dict[Hashable, int] = {None: ABSENT, "": BLANK}

    def set(self, row: int, value: Hashable) -> None:
        code = self._code_of.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        self.codes[row] = code

    def grow(self, size: int) -> None:
        self.codes = grown(self.codes, (size,))

    def mapped(self, function: Callable[[Any], int], rows: Rows) -> Vector:
        """The function of each node's value, called once for each distinct value."""
        return np.array([function(value) for value in self.values]).take(self.codes.take(rows))

    def meets(self, requirement: Requirement, rows: Rows) -> Mask:
        if requirement.operator in ("Gt", "Lt"):
            return self.mapped(requirement.accepts, rows)
        # Every value that the requirement does not name fares alike, which spares a loop over host names.
        table = np.full(len(self.values), requirement.operator in ("NotIn", "Exists"))
        for value in (None, *requirement.values):
            if value in self._code_of:
                table[self._code_of[value]] = requirement.accepts(value)
        return table.take(self.codes.take(rows))


class _ByResource(dict[str, Ints]):
    """An array per resource, all zeros until something is stored."""

    size = 0

    def __missing__(self, resource: str) -> Ints:
        amounts = self[resource] = np.zeros(self.size, np.int64)
        return amounts

    def grow(self, size: int) -> None:
        self.size = size
        self.update({resource: grown(amounts, (size,)) for resource, amounts in self.items()})


class _Lacking(dict[str, Mask | None]):
    """For each resource, the nodes that offer none of it; None if there is no such node."""

    def __init__(self, nodes: "NodeArrays") -> None:
        self._nodes = nodes

    def __missing__(self, resource: str) -> Mask | None:
        mask = (self._nodes.allocatable[resource] == 0) & self._nodes.present
        lacking = self[resource] = mask if mask.any() else None
        return lacking


class NodeArrays:
    def __init__(self) -> None:
        self.size = 0
        """The length of every array. Rows without a node are not `present`."""
        self.version = 0
        """Goes up whenever a node changes in a way that a filter can see."""
        self.names: list[str] = []
        self.objects: list[Obj | None] = []
        self.rows: dict[str, int] = {}
        self.order = NodeTree()
        self.present: Mask = np.zeros(0, np.bool_)
        self.cordoned: Mask = np.zeros(0, np.bool_)
        self.taints = CodedColumn(0)
        self.allocatable = _ByResource()
        self.lacking = _Lacking(self)
        self.free = _ByResource()
        """Allocatable less requested; negative where pods that came bound overcommit a node."""
        self.nominal_free = _ByResource()
        """The same for CPU and memory as scoring counts them."""
        self.free_log: list[int] = []
        """The rows that pods have lately come to or left, after the `free_log_dropped` earlier ones."""
        self.free_log_dropped = 0
        self._least_free: dict[str, int] = {}
        self._row_amounts: dict[int, tuple[int, ...]] = {}
        """Those asked for since the last change."""
        self._amounts: list[Amounts] = []
        self._labels: dict[str, CodedColumn] = {}
        self._changed_in: Ints = np.zeros(0, np.int64)
        """The version in which each row last changed."""
        self._vectors: dict[Hashable, tuple[int, Vector, Vector | None]] = {}
        self._spare_rows: list[int] = []

    def row_for(self, name: str) -> int:
        row = self.rows.get(name)
        if row is not None:
            return row
        if self._spare_rows:
            row = self._spare_rows.pop()
            self.names[row] = name
        else:
            row = len(self.names)
            self.names.append(name)
            self.objects.append(None)
            self._amounts.append({})
            if row == self.size:
                self._grow(row + row // 8 + 16)
        self.rows[name] = row
        return row

    def release(self, row: int) -> None:
        """Give up the row of a node that is gone and has no pods."""
        del self.rows[self.names[row]]
        self._spare_rows.append(row)

    def set(self, row: int, node: Obj | None) -> bool:
        """Add, update or remove a node. False if nothing that a filter reads has changed."""
        old, self.objects[row] = self.objects[row], node
        if old and node and _filtered_on(old) == _filtered_on(node):
            return False
        self.version += 1
        self._changed_in[row] = self.version
        self._least_free.clear()
        self._row_amounts.clear()
        self.lacking.clear()
        self.present[row] = node is not None
        labels = labels_of(node) if node else EMPTY
        for key, column in self._labels.items():
            column.set(row, labels.get(key))
        self.taints.set(row, (node and taints_of(node)) or None)
        self.cordoned[row] = bool(node and node.get("spec", EMPTY).get("unschedulable"))
        self._resize(row, allocatable_of(node) if node else {})
        if node:
            self.order.set(row, labels)
        else:
            self.order.remove(row)
        return True

    def fork_order(self) -> Callable[[], None]:
        """Returns what restores the present order, which a node that is removed and put back would not."""
        order, self.order = self.order, self.order.forked()
        return partial(setattr, self, "order", order)

    def occupy(self, row: int, requests: Amounts, nominal: Amounts, sign: int) -> None:
        least_free = self._least_free
        for resource, size in requests.items():
            free = self.free[resource]
            left = free[row] = free.item(row) - sign * (size if size < _LARGEST_HELD else _LARGEST_HELD)
            if left < least_free.get(resource, left):
                least_free[resource] = left
        for resource in _SCORED:
            free, size = self.nominal_free[resource], nominal.get(resource, 0)
            free[row] = free.item(row) - sign * (size if size < _LARGEST_HELD else _LARGEST_HELD)
        self._row_amounts.clear()
        self.free_log.append(row)
        if len(self.free_log) == 2 * _FREE_CHANGES_KEPT:
            del self.free_log[:_FREE_CHANGES_KEPT]
            self.free_log_dropped += _FREE_CHANGES_KEPT
            least_free.clear()

    def amounts(self, row: int) -> tuple[int, ...]:
        """All the amounts of a row. Nodes with equal ones get equal resource scores."""
        amounts = self._row_amounts.get(row)
        if amounts is None:
            arrays = (*self.allocatable.values(), *self.free.values(), *self.nominal_free.values())
            amounts = self._row_amounts[row] = tuple([array.item(row) for array in arrays])
        return amounts

    def least_free(self, resource: str) -> int:
        """Every node has at least this much free. It may have been exact only a while ago."""
        bound = self._least_free.get(resource)
        if bound is None:
            bound = self._least_free[resource] = int(self.free[resource].min(where=self.present, initial=_LARGEST_HELD))
        return bound

    def label(self, key: str) -> CodedColumn:
        column = self._labels.get(key)
        if column is None:
            column = self._labels[key] = CodedColumn(self.size)
            for row, node in enumerate(self.objects):
                if node:
                    column.set(row, labels_of(node).get(key))
        return column

    def matching(self, selector: Selector, rows: Rows) -> Mask:
        mask = np.ones(len(rows), np.bool_)
        for requirement in selector:
            mask &= self.label(requirement.key).meets(requirement, rows)
        return mask

    def matching_any(self, terms: tuple[NodeTerm, ...], rows: Rows) -> Mask:
        mask = np.zeros(len(rows), np.bool_)
        for term in terms:
            matched = self.matching(term.labels, rows)
            for requirement in term.fields:
                named = np.zeros(self.size, np.bool_)
                named[[self.rows[name] for name in requirement.values if name in self.rows]] = True
                matched &= named.take(rows) == (requirement.operator == "In")
            mask |= matched
        return mask

    def vector(self, compute: Callable[["NodeArrays", Any, Rows], Vector], key: Hashable) -> Vector | None:
        """`compute(nodes, key, rows)` for all rows, or None if it is zero or false for every node.

        The value of a row must depend on that node alone: it is kept, and computed again only where a node changed.
        """
        entry = self._vectors.get((compute, key))
        if entry is not None and entry[0] == self.version:
            return entry[2]
        if entry is None:
            if len(self._vectors) * self.size > _VECTOR_CELLS_KEPT:
                self._vectors.clear()
            vector = compute(self, key, np.arange(self.size)) * self.present
        else:
            changed = (self._changed_in > entry[0]).nonzero()[0]
            vector = entry[1].copy()
            vector[changed] = compute(self, key, changed) * self.present.take(changed)
        answer = vector if vector.any() else None
        self._vectors[compute, key] = (self.version, vector, answer)
        return answer

    def _resize(self, row: int, amounts: Amounts) -> None:
        before, self._amounts[row] = self._amounts[row], amounts
        for resource in before | amounts:
            growth = amounts.get(resource, 0) - before.get(resource, 0)
            self.allocatable[resource][row] += growth
            self.free[resource][row] += growth
            if resource in _SCORED:
                self.nominal_free[resource][row] += growth

    def _grow(self, size: int) -> None:
        self.size = size
        self.version += 1
        self.present = grown(self.present, (size,))
        self.cordoned = grown(self.cordoned, (size,))
        self._changed_in = grown(self._changed_in, (size,))
        for amounts in (self.allocatable, self.free, self.nominal_free):
            amounts.grow(size)
        for column in (self.taints, *self._labels.values()):
            column.grow(size)
        self.lacking.clear()
        self._vectors.clear()


def _filtered_on(node: Obj) -> tuple[object, ...]:
    spec = node.get("spec", EMPTY)
    allocatable = node.get("status", EMPTY).get("allocatable")
    return labels_of(node), spec.get("taints"), spec.get("unschedulable"), allocatable
