"""An exact size names a public image, so each becomes the roundest with which ImageLocality scores as before."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from seatrial.kube.images import ENOUGH_PER_CONTAINER, TOO_SMALL_TO_MATTER, sizes_by_name, tagged
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.workloads import pod_template_of

_MOST_CASES = 2000
"""A size that so many scores depend on has no room to move, and stays."""
_STEPS = tuple(10**power for power in range(9, 0, -1))

_Images = tuple[str, ...]
_Case = tuple[int, tuple[tuple[int, float], ...]]
"""A pod's number of images, and for each that a node holds its size and the share of nodes that hold it."""


class ImageSizes:
    def __init__(self) -> None:
        self.used: set[str] = set()
        """By some pod or template. No decision depends on the others."""
        self._pods: dict[_Images, None] = {}
        self._latest: dict[str, dict[str, int]] = {}
        self._changes: dict[int, list[tuple[str, dict[str, int] | None]]] = {}
        self._sizes: dict[int, int] = {}

    def survey(self, obj: Obj, time: int, *, is_deleted: bool) -> None:
        if kind_of(obj) == "Node":
            name = obj["metadata"]["name"]
            held = None if is_deleted else sizes_by_name(obj.get("status", EMPTY).get("images", []))
            if held != self._latest.pop(name, None):
                self._changes.setdefault(time, []).append((name, held))
            if held is not None:
                self._latest[name] = held
        elif pod := obj if kind_of(obj) == "Pod" else pod_template_of(obj):
            spec = pod.get("spec", EMPTY)
            containers = (*spec.get("containers", ()), *spec.get("initContainers", ()))
            self._pods[tuple(tagged(each.get("image", "")) for each in containers)] = None

    def settle(self) -> None:
        self.used = {image for images in self._pods for image in images}
        cases: defaultdict[int, set[_Case]] = defaultdict(set)
        for case in self._cases():
            for size, _ in case[1]:
                if len(cases[size]) < _MOST_CASES:
                    cases[size].add(case)
        self._sizes = {size: size for size in cases}
        for size in sorted(cases):
            if len(cases[size]) < _MOST_CASES:
                self._round(size, cases[size])

    def size(self, old: int) -> int:
        return self._sizes.get(old, 0)

    def _round(self, size: int, cases: set[_Case]) -> None:
        scores = [(case, self._score(case)) for case in cases]
        for step in _STEPS:
            for rounded in (size // step * step, size // step * step + step):
                self._sizes[size] = rounded
                if all(self._score(case) == score for case, score in scores):
                    return
        self._sizes[size] = size

    def _score(self, case: _Case) -> int:
        count, held = case
        span = ENOUGH_PER_CONTAINER * count - TOO_SMALL_TO_MATTER
        total = sum(int(self._sizes[size] * share) for size, share in held)
        return 100 * min(max(total - TOO_SMALL_TO_MATTER, 0), span) // span

    def _cases(self) -> Iterator[_Case]:
        """For every pod and node, after every instant that changes the nodes."""
        users: defaultdict[str, list[_Images]] = defaultdict(list)
        for images in self._pods:
            for image in set(images):
                users[image].append(images)
        nodes: dict[str, dict[str, int]] = {}
        holders: Counter[str] = Counter()
        sizes: dict[str, int] = {}
        together: defaultdict[_Images, set[_Images]] = defaultdict(set)
        for changes in self._changes.values():
            count, touched = len(nodes), set[str]()
            for name, listed in changes:
                before = nodes.pop(name, EMPTY)
                held = {image: size for image, size in (listed or EMPTY).items() if image in self.used}
                holders.subtract(before.keys())
                sizes |= {image: size for image, size in held.items() if not holders[image]}  # The first one's counts.
                holders.update(held.keys())
                touched |= before.keys() | held.keys()
                for images in {images for image in held for images in users[image]}:
                    together[images].add(tuple(image for image in images if image in held))
                if listed is not None:
                    nodes[name] = held
            affected = together if len(nodes) != count else {images for image in touched for images in users[image]}
            for images in affected:
                for part in together[images]:
                    if all(holders[image] for image in part):
                        yield len(images), tuple((sizes[image], holders[image] / len(nodes)) for image in part)
