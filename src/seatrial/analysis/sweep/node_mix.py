"""Chooses which nodes to leave out or copy, so that the mix of shapes, pools and zones stays."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable

from seatrial.analysis.node_states import ZONE_LABELS
from seatrial.kube.objects import EMPTY, HOSTNAME, Obj, labels_of
from seatrial.kube.quantity import amount

_MOST_POOLS = 32
_LABELS_TRIED = 200
_OF_PLACE = (*ZONE_LABELS, HOSTNAME)


def node_counts(nodes: dict[str, Obj], wanted: int) -> dict[str, int]:
    """How many there are to be of each node, itself included. A larger `wanted` never has fewer of any."""
    each, rest = divmod(wanted, len(nodes))
    chosen = set(_fair_sample(nodes, rest))
    return {name: each + (name in chosen) for name in nodes}


def shape_of(node: Obj) -> Hashable:
    """Machines of one type differ a little in memory and disk, so those count roughly or not at all."""
    status = node.get("status", EMPTY)
    sizes = status.get("allocatable") or status.get("capacity", {})
    offered = {name: amount(name, size) for name, size in sizes.items()}
    offered |= {"memory": round(offered.get("memory", 0) / 2**30), "ephemeral-storage": 0}
    taints = node.get("spec", EMPTY).get("taints", ())
    lasting = (each for each in taints if not each["key"].startswith("node.kubernetes.io/"))
    return frozenset(offered.items()), frozenset((each["key"], each.get("value")) for each in lasting)


def _fair_sample(nodes: dict[str, Obj], size: int) -> list[str]:
    """Each next node is of the shape, then the pool, then the zone that is furthest behind its share."""
    pools, shapes = _pools(nodes), dict[Hashable, int]()
    cells: dict[Hashable, dict[tuple[Hashable, ...], deque[str]]] = defaultdict(lambda: defaultdict(deque))
    total, taken = Counter[Hashable](), Counter[Hashable]()
    for name, node in nodes.items():
        shape, pool, labels = shapes.setdefault(shape_of(node), len(shapes)), pools[name], labels_of(node)
        zone = next(filter(None, map(labels.get, ZONE_LABELS)), "")
        groups = ((shape, pool), (shape, pool, zone), (shape, zone), zone)
        cells[shape][groups].append(name)
        total.update((shape, *groups))

    def turn(group: Hashable) -> float:
        return (taken[group] + 0.5) / total[group]

    sample = []
    for _ in range(size):
        behind = min(cells, key=turn)
        cell = min((each for each, left in cells[behind].items() if left), key=lambda each: [*map(turn, each)])
        sample.append(cells[behind][cell].popleft())
        taken.update((behind, *cell))
    return sample


def _pools(nodes: dict[str, Obj]) -> dict[str, int]:
    """Labels split the nodes, those with the fewest values first. One that splits too finely names machines."""
    pairs = {pair for node in nodes.values() for pair in labels_of(node).items() if pair[0] not in _OF_PLACE}
    values, pools = Counter(key for key, _ in pairs), dict.fromkeys(nodes, 0)
    for key in sorted(values, key=lambda key: (values[key], key))[:_LABELS_TRIED]:
        numbers: dict[tuple[int, str | None], int] = {}
        finer = {
            name: numbers.setdefault((pools[name], labels_of(node).get(key)), len(numbers))
            for name, node in nodes.items()
        }
        if len(numbers) <= _MOST_POOLS and values[key] < len(nodes):
            pools = finer
    return pools
