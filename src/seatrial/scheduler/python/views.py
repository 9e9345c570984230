"""Pods, nodes and other objects as plugins see them. CPU is in millicores, and other resources in whole units."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, NoReturn, overload

import numpy as np

from seatrial.kube.objects import EMPTY, Obj, annotations_of, labels_of
from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector, grown
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import DryRunView

_PLAIN_NAMES = frozenset(("cpu", "memory", "pods", "ephemeral-storage"))


class Pod:
    __slots__ = ("_info", "_reserving")

    def __init__(self, info: PodInfo, *, reserving: bool = False) -> None:
        self._info = info
        self._reserving = reserving

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pod) and other._info.arrival == self._info.arrival

    def __hash__(self) -> int:
        return self._info.arrival

    def __repr__(self) -> str:
        return f"<Pod {self.key}>"

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def name(self) -> str:
        return self._info.obj["metadata"]["name"]

    @property
    def namespace(self) -> str:
        return self._info.signature.namespace

    @property
    def priority(self) -> int:
        return self._info.signature.priority

    @property
    def labels(self) -> Mapping[str, str]:
        return MappingProxyType(self._info.signature.labels)

    @property
    def annotations(self) -> Mapping[str, str]:
        written, notes = annotations_of(self._info.obj), self._info.notes
        return MappingProxyType({**written, **notes} if notes else written)

    @property
    def requests(self) -> Mapping[str, int]:
        return MappingProxyType(self._info.requests)

    @property
    def object(self) -> Obj:
        """The whole Pod, which cannot be changed."""
        return read_only(self._info.obj)

    def request(self, resource: str) -> int:
        return self._info.requests.get(resource, 0)

    def annotate(self, annotations: Mapping[str, str]) -> None:
        """Plugins see these at once, and the pod gets them when it is bound. They go if its reservation does."""
        if not self._reserving:
            raise RuntimeError("a pod can be annotated only in reserve or permit")
        if not all(isinstance(text, str) for pair in annotations.items() for text in pair):
            raise TypeError("the names and values of annotations must be text")
        self._info.notes = {**(self._info.notes or EMPTY), **annotations}


class Nodes:
    """Some nodes, with an entry for each in every array. In a dry run of preemption they are as they would be."""

    def __init__(
        self,
        cache: Cache,
        rows: Rows,
        usage: "PluginUsage | None" = None,
        dry_run: tuple[DryRunView, Rows] | None = None,
    ) -> None:
        """`dry_run` comes with the positions of these nodes in it."""
        self._cache = cache
        self._rows = rows
        self._totals = usage
        self._dry_run = dry_run
        self._usage: Ints | None = None
        self._lists: dict[tuple[str, str], list[int]] = {}
        self._changes: dict[int, list[tuple[PodInfo, int]]] | None = None

    def __repr__(self) -> str:
        return f"<{len(self)} Nodes>"

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator["Node"]:
        return (Node(self, position, row) for position, row in enumerate(self._rows.tolist()))

    def __contains__(self, node: object) -> bool:
        name = node.name if isinstance(node, Node) else node
        return isinstance(name, str) and self._cache.nodes.rows.get(name, -1) in self._rows

    @overload
    def __getitem__(self, which: "int | np.integer[Any] | str") -> "Node": ...
    @overload
    def __getitem__(self, which: slice | Vector | Sequence[int]) -> "Nodes": ...
    def __getitem__(self, which: Any) -> "Node | Nodes":
        """One node by position or name; or some, by a slice, a mask or positions."""
        if isinstance(which, str):
            if which not in self:
                raise KeyError(which)
            which = (self._rows == self._cache.nodes.rows[which]).argmax()
        if isinstance(which, int | np.integer):
            return Node(self, range(len(self._rows))[which], self._rows.item(which))
        dry_run = self._dry_run and (self._dry_run[0], self._dry_run[1][which])
        some = Nodes(self._cache, self._rows[which], self._totals, dry_run)
        if self._usage is not None:
            some._usage = self._usage[which]
        return some

    @property
    def names(self) -> list[str]:
        names = self._cache.nodes.names
        return [names[row] for row in self._rows.tolist()]

    @property
    def usage(self) -> Ints:
        """For each node, the sum of the plugin's `usage` over its pods."""
        if self._usage is None:
            if self._totals is None:
                raise RuntimeError("only a plugin with a `usage` method has a usage")
            usage = self._usage = self._totals.of_rows(self._rows)
            # Those that go come first, so that a nominated pod sees what they free.
            for position, changes in self._differences().items():
                for pod, sign in changes:
                    usage[position] += (
                        self._totals.measure(pod, self[position]) if sign > 0 else -self._totals.of_pod(pod)
                    )
        return self._usage

    def allocatable(self, resource: str) -> Ints:
        self._check_name(resource)
        return self._cache.nodes.allocatable[resource].take(self._rows)

    def free(self, resource: str) -> Ints:
        self._check_name(resource)
        if self._dry_run:
            return self._dry_run[0].free(resource).take(self._dry_run[1])
        return self._cache.nodes.free[resource].take(self._rows)

    def requested(self, resource: str) -> Ints:
        return self.allocatable(resource) - self.free(resource)

    def label(self, key: str) -> Vector:
        """Each node's value, or None."""
        column = self._cache.nodes.label(key)
        return np.array(column.values, object).take(column.codes.take(self._rows))

    def label_in(self, key: str, values: Collection[str]) -> Mask:
        wanted = {values} if isinstance(values, str) else set(values)
        return self._cache.nodes.label(key).mapped(wanted.__contains__, self._rows)

    def _check_name(self, resource: str) -> None:
        if resource in _PLAIN_NAMES or "/" in resource or resource.startswith("hugepages-"):
            return
        if not self._cache.nodes.allocatable[resource].any():
            self._cache.warnings.add(
                f"A plugin asked how much {resource!r} nodes have, which is 0. Resources have names such as cpu, "
                "memory and nvidia.com/gpu"
            )

    def _amount(self, measure: str, resource: str, position: int) -> int:
        amounts = self._lists.get((measure, resource))
        if amounts is None:
            amounts = self._lists[measure, resource] = getattr(self, measure)(resource).tolist()
        return amounts[position]

    def _differences(self) -> dict[int, list[tuple[PodInfo, int]]]:
        if self._changes is None:
            self._changes = {}
            if self._dry_run:
                ours = {theirs: position for position, theirs in enumerate(self._dry_run[1].tolist())}
                for theirs, pod, sign in self._dry_run[0].differences():
                    if theirs in ours:
                        self._changes.setdefault(ours[theirs], []).append((pod, sign))
        return self._changes


class Node:
    """One of some `Nodes`. It holds for the call that it was passed to; to remember a node, keep its name."""

    __slots__ = ("_nodes", "_position", "_row", "name")

    def __init__(self, nodes: Nodes, position: int, row: int) -> None:
        self._nodes = nodes
        self._position = position
        self._row = row
        self.name = nodes._cache.nodes.names[row]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Node {self.name}>"

    @property
    def object(self) -> Obj:
        """The whole Node, which cannot be changed."""
        return read_only(self._manifest())

    @property
    def labels(self) -> Mapping[str, str]:
        return MappingProxyType(labels_of(self._manifest()))

    @property
    def annotations(self) -> Mapping[str, str]:
        return MappingProxyType(annotations_of(self._manifest()))

    @property
    def pods(self) -> list[Pod]:
        pods = dict(self._nodes._cache.assigned_pods.on_row.get(self._row, EMPTY))
        for pod, sign in self._nodes._differences().get(self._position, ()):
            if sign > 0:
                pods[pod.key] = pod
            else:
                del pods[pod.key]
        return [Pod(pod) for pod in pods.values()]

    @property
    def usage(self) -> Any:
        usage = self._nodes.usage[self._position]
        return usage.copy() if usage.ndim else usage.item()

    def allocatable(self, resource: str) -> int:
        return self._nodes._amount("allocatable", resource, self._position)

    def free(self, resource: str) -> int:
        return self._nodes._amount("free", resource, self._position)

    def requested(self, resource: str) -> int:
        return self._nodes._amount("requested", resource, self._position)

    def as_nodes(self) -> Nodes:
        """This node alone, for code that is written in the array form."""
        return self._nodes[self._position : self._position + 1]

    def _manifest(self) -> Obj:
        return self._nodes._cache.nodes.objects[self._row] or {"metadata": {"name": self.name}}


class PluginUsage:
    """What the pods of each node hold by a plugin's own measure. Being a sum, it can be had for a dry run too."""

    def __init__(self, cache: Cache, measure: Callable[[PodInfo, Node], Ints]) -> None:
        self._cache = cache
        self.measure = measure
        self.set_shape(())
        self._of_pod: dict[str, Ints] = {}
        self._lifted: tuple[PodInfo, int, Ints] | None = None
        """The last bound pod to leave. If it is put straight back, it was only replaced by its next version."""

    def set_shape(self, shape: tuple[int, ...]) -> None:
        """Before any pod is added."""
        self.shape = shape
        self._nothing: Ints = np.zeros(shape, np.int64)
        self._totals: Ints = np.zeros((0, *shape), np.int64)

    def of_rows(self, rows: Rows) -> Ints:
        return self._sized().take(rows, axis=0)

    def of_pod(self, pod: PodInfo) -> Ints:
        return self._of_pod.get(pod.key, self._nothing)

    def add(self, pod: PodInfo) -> None:
        lifted = None
        if self._cache.undo is None:
            lifted, self._lifted = self._lifted, None
        if lifted and lifted[1] == pod.row and _is_same(lifted[0], pod):
            usage = lifted[2]
        else:
            usage = self.measure(pod, one_node(self._cache, pod.row, self))
        self._of_pod[pod.key] = usage
        self._sized()[pod.row] += usage

    def remove(self, pod: PodInfo) -> None:
        usage = self._of_pod.pop(pod.key)
        self._totals[pod.row] -= usage
        if self._cache.undo is None:
            self._lifted = (pod, pod.row, usage) if "nodeName" in pod.obj["spec"] else None
        else:
            self._cache.undo.append(partial(self._restore, pod, usage))

    def _restore(self, pod: PodInfo, usage: Ints) -> None:
        """A pod that a snapshot has put back holds what it held, whatever it would be given now."""
        if pod.key in self._of_pod:
            self._totals[pod.row] += usage - self._of_pod[pod.key]
            self._of_pod[pod.key] = usage

    def _sized(self) -> Ints:
        if len(self._totals) < self._cache.nodes.size:
            self._totals = grown(self._totals, (self._cache.nodes.size, *self.shape))
        return self._totals


def _is_same(old: PodInfo, new: PodInfo) -> bool:
    return old.arrival == new.arrival and old.requests == new.requests and old.notes is new.notes


def one_node(cache: Cache, row: int, usage: "PluginUsage | None" = None) -> Node:
    return Node(Nodes(cache, np.array([row]), usage), 0, row)


def info_of(pod: Pod) -> PodInfo:
    if not isinstance(pod, Pod):
        raise TypeError(f"give the pod itself, and not a {type(pod).__name__}")
    return pod._info


def row_of(node: Node) -> int:
    return node._row


def read_only(value: Any) -> Any:
    """Pods share their parts, so a change to one would quietly reach others.

    It is still a dict or a list, for `json` and `isinstance`. What is inside is wrapped when it is reached.
    """
    if isinstance(value, dict):
        return _Dict(value)
    return _List(map(read_only, value)) if isinstance(value, list) else value


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("the cluster's objects cannot be changed; use pod.annotate, or work on a copy.deepcopy")


class _Dict(dict[str, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __getitem__(self, key: str) -> Any:
        return read_only(super().__getitem__(key))

    def __iter__(self) -> Iterator[str]:
        """Its being overridden makes `dict(...)`, `**` and `copy` go through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def values(self) -> Any:
        return dict(self).values()

    def items(self) -> Any:
        return dict(self).items()


class _List(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class ReadOnlyObjects(Mapping[str, Obj]):
    """All of one kind, without a copy of their index."""

    def __init__(self, objects: Mapping[str, Obj]) -> None:
        self._objects = objects

    def __getitem__(self, key: str) -> Obj:
        return _Dict(self._objects[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._objects)

    def __len__(self) -> int:
        return len(self._objects)
