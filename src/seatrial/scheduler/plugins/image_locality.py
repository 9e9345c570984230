"""Mirrors pkg/scheduler/framework/plugins/imagelocality/image_locality.go."""

from functools import partial

import numpy as np

from seatrial.kube.images import ENOUGH_PER_CONTAINER, TOO_SMALL_TO_MATTER, sizes_by_name, tagged
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.interface import MAX_SCORE, FrameworkPlugin, Scores

_LARGEST = 2**53  # Far past where scores level off, and a sum over a pod's images cannot wrap round.


class _Image:
    """An image's size is the one that the first node to hold it reported."""

    def __init__(self, size: int) -> None:
        self.size = max(min(size, _LARGEST), -_LARGEST)
        self.rows: set[int] = set()
        self._mask: Mask = np.zeros(0, np.bool_)

    def set(self, row: int, held: bool) -> None:
        (self.rows.add if held else self.rows.discard)(row)
        if row < len(self._mask):
            self._mask[row] = held

    def mask(self, size: int) -> Mask:
        if len(self._mask) != size:
            self._mask = np.zeros(size, np.bool_)
            self._mask[list(self.rows)] = True
        return self._mask


class ImageLocality(FrameworkPlugin):
    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._images: dict[str, _Image] = {}
        self._listed: dict[str, tuple[int, list[Obj]]] = {}
        cache.watches.add("Node", self._on_node)

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        if not self._images:
            return 0
        held = [image for name in pod.signature.images if (image := self._images.get(tagged(name)))]
        if not held:
            return 0
        sizes = np.zeros(len(rows), np.int64)
        for image in held:
            # Weighted by how widespread it is, so that pods do not all flock to the one node that has it.
            spread = len(image.rows) / len(self.nodes.order)
            sizes += image.mask(self.nodes.size).take(rows) * int(image.size * spread)
        span = ENOUGH_PER_CONTAINER * len(pod.signature.images) - TOO_SMALL_TO_MATTER
        return MAX_SCORE * np.minimum(np.maximum(sizes - TOO_SMALL_TO_MATTER, 0), span) // span

    def _restore_size(self, name: str, size: int) -> None:
        self._images[name].size = size

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        listed = new.get("status", EMPTY).get("images", []) if new else []
        row, before = self._listed.get(key, (0, []))
        if listed == before:
            return
        for name in sizes_by_name(before):
            self._images[name].set(row, False)
            if not self._images[name].rows:
                size = self._images.pop(name).size
                if self.cache.undo is not None:
                    self.cache.undo.append(partial(self._restore_size, name, size))
        self._listed.pop(key, None)
        if listed:
            row = self.nodes.rows[key]
            self._listed[key] = (row, listed)
            for name, size in sizes_by_name(listed).items():
                if name not in self._images:
                    self._images[name] = _Image(size)
                self._images[name].set(row, True)
