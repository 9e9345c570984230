"""The nodes that a table stands for."""

import re

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.kube.defaults.kubelet_labels import ARCH, OS
from seatrial.kube.objects import HOSTNAME, ZONE, Obj
from seatrial.sources.formats.tables.amounts import quantity_text, read_resources, whole_number
from seatrial.sources.formats.tables.grid import CellColumn, Texts
from seatrial.sources.formats.tables.metadata import Labels, filled, fits_a_label, key_for, read_counts
from seatrial.sources.formats.tables.row_times import node_times
from seatrial.sources.formats.tables.sheet import Sheet

GPU_MODEL = "nvidia.com/gpu.product"
_USUAL_PODS = 110
_WELL_KNOWN = {
    "zone": ZONE,
    "availabilityzone": ZONE,
    "region": "topology.kubernetes.io/region",
    "instancetype": "node.kubernetes.io/instance-type",
}
_PROCESSORS = {"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64"} | {
    name: name for name in ("amd64", "arm64", "arm", "ppc64le", "s390x", "riscv64")
}
_SYSTEMS = {"linux": "linux", "windows": "windows"}
_PLATFORM = {
    "arch": (ARCH, _PROCESSORS),
    "architecture": (ARCH, _PROCESSORS),
    "os": (OS, _SYSTEMS),
    "operatingsystem": (OS, _SYSTEMS),
}


class NodeRows:
    def __init__(self, sheet: Sheet) -> None:
        self.row_times = node_times(sheet)
        self._resources = read_resources(sheet, of_jobs=False)
        if "pods" in sheet.uses:
            pods = whole_number(sheet, 0, 2**31 - 1)
            self._resources["pods"] = sheet.integers("pods", sheet.column("pods"), pods, _USUAL_PODS)
            sheet.understood("pods", "how many pods the node can hold")
        else:
            sheet.rule(f"Each node can hold {_USUAL_PODS} pods.")
        self._names = _names(sheet)
        self._labels = Labels(sheet)
        self._annotations: dict[str, Texts] = {}
        taken: set[str] = set()
        for place in sheet.other_places() + [sheet.uses[field].place for field in sheet.uses if field == "gpu_model"]:
            self._keep(sheet, place, key_for(sheet.grid.headers[place], place, taken))
        sheet.explain(sum(map(len, self._names)), "node")

    def objects(self, row: int) -> list[Obj]:
        capacity = {name: quantity_text(name, int(sizes[row])) for name, sizes in self._resources.items() if sizes[row]}
        capacity.setdefault("pods", "0" if "pods" in self._resources else str(_USUAL_PODS))
        status = {"capacity": capacity, "allocatable": capacity}
        shared = {"annotations": annotations} if (annotations := filled(self._annotations, row)) else {}
        metas = ({"name": name, "labels": {HOSTNAME: name} | self._labels[row], **shared} for name in self._names[row])
        return [{"apiVersion": "v1", "kind": "Node", "metadata": meta, "spec": {}, "status": status} for meta in metas]

    def _keep(self, sheet: Sheet, place: int, key: str) -> None:
        column = sheet.grid.column(place)
        is_model = "gpu_model" in sheet.uses and sheet.uses["gpu_model"].place == place
        flat = re.sub(r"[\W_]", "", key.lower())
        usual = GPU_MODEL if is_model else _WELL_KNOWN.get(flat)
        if flat in _PLATFORM and (known := _in_kubelets_words(column, _PLATFORM[flat][1])):
            self._labels.add(sheet, [key], column)
            self._labels.add(sheet, [_PLATFORM[flat][0]], known)
            sheet.understood(place, f"the labels {key} and {_PLATFORM[flat][0]}")
        elif usual or fits_a_label(column):
            keys = [key, usual] if usual and usual != key else [key]
            self._labels.add(sheet, keys, column)
            sheet.understood(place, f"the label{'s' * (len(keys) - 1)} {' and '.join(keys)}")
        else:
            self._annotations[key] = Texts(column)
            sheet.understood(place, f"the annotation {key}")


def _in_kubelets_words(column: CellColumn, words: dict[str, str]) -> CellColumn | None:
    """None for a column of other things, such as the architectures of GPUs."""
    values = [words.get(text.lower().partition(" ")[0], "") for text in column.values]
    return column._replace(values=values) if any(values) else None


def _names(sheet: Sheet) -> list[list[str]]:
    given = Texts(sheet.column("name")) if "name" in sheet.uses else None
    if given:
        sheet.understood("name", "name")
    else:
        sheet.rule("With no name column, the nodes are node-1, node-2 and so on.")
    names = []
    rows: dict[str, int] = {}
    for row, count in enumerate(read_counts(sheet, limits.TABLE_NODES, "node").tolist()):
        stem = (given[row].replace("/", "-") if given else "") or f"node-{row + 1}"
        names.append([stem] if count == 1 else [f"{stem}-{copy}" for copy in range(count)])
        for name in names[-1]:
            if name in rows:
                earlier = f"{sheet.grid.row_word} {sheet.grid.lines[rows[name]]}"
                raise InputError(
                    f"{sheet.grid.where(row)}: the node {name[:60]!r} is in {earlier} already; rename or remove one. "
                    "If the rows are jobs, say so with --column job=HEADER"
                )
            rows[name] = row
    return names
