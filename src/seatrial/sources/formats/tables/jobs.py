"""The pods that a table of jobs stands for. Each is made only when it is due."""

import re
from array import array
from collections.abc import Callable

import numpy as np

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings, counted
from seatrial.kube.defaults.core import SYSTEM_PRIORITIES
from seatrial.kube.objects import Obj
from seatrial.kube.pods import RUN_FOR, SOURCE_NAME
from seatrial.kube.times import format_duration
from seatrial.sources.formats.tables.amounts import GPU, quantity_text, read_resources, whole_number
from seatrial.sources.formats.tables.grid import CellColumn, Texts
from seatrial.sources.formats.tables.metadata import Labels, Maps, filled, key_for, label_value, read_counts
from seatrial.sources.formats.tables.nodes import GPU_MODEL
from seatrial.sources.formats.tables.numbers import is_number
from seatrial.sources.formats.tables.row_times import job_times
from seatrial.sources.formats.tables.sheet import ABSENT, Sheet

_WORDS = {"lowest": -2, "low": -1, "medium": 0, "normal": 0, "default": 0, "high": 1, "highest": 2, "critical": 3}
_SPECS_REMEMBERED = 4096
_USABLE_NAME = re.compile(
    r"(?!.*\.r\d+(?:t\d+)?$)(?=.{1,200}$)[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*"
)


class Priorities:
    def __init__(self, sheet: Sheet) -> None:
        column, number = sheet.column("priority"), whole_number(sheet, -(2**31), 2**31 - 1)
        values = sheet.parsed("priority", column, lambda text: str(number(text)) if is_number(text) else text, "")
        self.texts = Texts(column._replace(values=values))
        self._names = [text for text in values if text and not is_number(text) and text not in SYSTEM_PRIORITIES]
        self._ranks: dict[str, int] = {}
        has_numbers = any(map(is_number, values))
        unranked = next((name for name in self._names if has_numbers or _word(name) not in _WORDS), None)
        self._refusal = unranked and str(
            sheet.fault(
                "priority",
                column.first_row(values.index(unranked)),
                "is no number, and the sources hold no PriorityClass; "
                "write numbers, add the classes, or leave the column out with --column priority=",
            )
        )
        self._where = f"{sheet.grid.name}: {sheet.header('priority')!r}"
        reading = "priority, or the name of a PriorityClass; a higher one preempts, and a victim does not come back"
        sheet.understood("priority", reading)

    def do_without_classes(self, warnings: Warnings) -> None:
        if self._refusal:
            raise InputError(self._refusal)
        self._ranks = {name: _WORDS[_word(name)] for name in self._names}
        if self._ranks:
            ranks = ", ".join(f"{name} {rank}" for name, rank in sorted(self._ranks.items(), key=lambda pair: pair[1]))
            warnings.add(f"{self._where} holds words, and the sources no PriorityClass, so these are used: {ranks}")

    def spec(self, text: str) -> Obj:
        if text in self._ranks:
            return {"priority": self._ranks[text]}
        return {"priority": int(text)} if is_number(text) else {"priorityClassName": text}


def _word(name: str) -> str:
    return re.sub(r"[-_ ]?priority$", "", name.lower())


class JobRows:
    def __init__(self, sheet: Sheet, namespace: str) -> None:
        self._namespace = namespace
        self.row_times = job_times(sheet)
        self.suffix = ""
        """Keeps the pods' object names apart from those of other sources."""
        self._run_times = array("q", self.row_times.run_time.tobytes())
        self._resources = {
            name: array("q", sizes.tobytes()) for name, sizes in read_resources(sheet, of_jobs=True).items()
        }
        counts = read_counts(sheet, limits.TABLE_PODS, "pod")
        self._counts = array("q", counts.tobytes())
        self._names, self._repeats = _names(sheet)
        self._namespaces = _texts(sheet, "namespace", "namespace", _slug)
        self._models = _texts(sheet, "gpu_model", f"node affinity to these values of {GPU_MODEL}", str)
        self.priorities = Priorities(sheet) if "priority" in sheet.uses else None
        self._selectors = Maps(sheet, "node_selector") if "node_selector" in sheet.uses else None
        if self._selectors:
            sheet.understood("node_selector", "node selector")
        self._labels = Labels(sheet)
        self._annotations = _annotations(sheet)
        self._specs: dict[tuple[object, ...], Obj] = {}
        sheet.explain(int(counts.sum()), "pod")

    def objects(self, row: int) -> list[Obj]:
        annotations = filled(self._annotations, row)
        if self._run_times[row] != ABSENT:
            annotations[RUN_FOR] = format_duration(self._run_times[row])
        shared: Obj = {"namespace": (self._namespaces[row] if self._namespaces else "") or self._namespace}
        if labels := self._labels[row]:
            shared["labels"] = labels
        spec, pods = self._spec(row), []
        for name, shown in self._names_of(row):
            own = annotations if name == shown else annotations | {SOURCE_NAME: shown}
            meta = {"name": name, **shared, "annotations": own} if own else {"name": name, **shared}
            pods.append({"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec})
        return pods

    def _names_of(self, row: int) -> list[tuple[str, str]]:
        """Each pod's object name, which is unique, and the name that results show."""
        given, count = self._names[row] if self._names else "", self._counts[row]
        shown = given or f"job-{row + 1}"
        is_unique = not self._repeats[row] and not self.suffix and (given or not self._names)
        if count == 1 and is_unique and _USABLE_NAME.fullmatch(shown):
            return [(shown, shown)]
        stem = _slug(shown) if shown.isascii() else "job"
        copies = [""] if count == 1 else [f"-{copy}" for copy in range(count)]
        return [(f"{stem}{copy}.r{row + 1}{self.suffix}", shown + copy) for copy in copies]

    def _spec(self, row: int) -> Obj:
        models, priority = (
            texts[row] if texts else "" for texts in (self._models, self.priorities and self.priorities.texts)
        )
        sizes = [each[row] for each in self._resources.values()]
        shape = (*sizes, models, priority, self._selectors and self._selectors.codes[row])
        if shape not in self._specs:
            if len(self._specs) == _SPECS_REMEMBERED:
                self._specs.clear()
            requests = {
                name: quantity_text(name, size) for name, size in zip(self._resources, sizes, strict=True) if size
            }
            self._specs[shape] = _new_spec(requests, models, self._selectors[row] if self._selectors else {})
            if self.priorities and priority:
                self._specs[shape] |= self.priorities.spec(priority)
        return self._specs[shape]


def _slug(text: str) -> str:
    """`Data Science` becomes `data-science`."""
    return re.sub(r"[\W_]+", "-", text.lower())[:200].strip("-") or "x"


def _new_spec(requests: dict[str, str], models: str, selector: dict[str, str]) -> Obj:
    resources = {"requests": requests}
    if limits := {name: size for name, size in requests.items() if "/" in name or name.startswith("hugepages-")}:
        resources["limits"] = limits
    spec: Obj = {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job", "resources": resources}]}
    if selector:
        spec["nodeSelector"] = selector
    if values := list(dict.fromkeys(filter(None, map(label_value, re.split(r"[|,;]", models))))):
        terms = [{"matchExpressions": [{"key": GPU_MODEL, "operator": "In", "values": values}]}]
        spec["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        }
    return spec


def _names(sheet: Sheet) -> tuple[Texts | None, bytes]:
    """The names, and for each row whether an earlier one has its name."""
    if "name" not in sheet.uses:
        sheet.rule("With no name column, the jobs are job-1, job-2 and so on.")
        return None, bytes(sheet.rows)
    column = sheet.column("name")
    repeats = np.diff(np.maximum.accumulate(column.codes), prepend=-1) == 0
    again = (
        f"; {counted(int(repeats.sum()), 'row')} with an earlier row's name, each a new pod" if repeats.any() else ""
    )
    sheet.understood("name", "name" + again)
    return Texts(column), repeats.tobytes()


def _texts(sheet: Sheet, field: str, reading: str, parse: Callable[[str], str]) -> Texts | None:
    if field not in sheet.uses:
        return None
    column = sheet.column(field)
    sheet.understood(field, reading)
    return Texts(column._replace(values=sheet.parsed(field, column, parse, "")))


def _annotations(sheet: Sheet) -> dict[str, Texts]:
    annotations, taken = {}, {SOURCE_NAME}
    for place in sheet.other_places():
        header, column = sheet.grid.headers[place], sheet.grid.column(place)
        key = key_for(header, place, taken)
        annotations[key] = Texts(column)
        sheet.understood(place, "annotation" if key == header else f"the annotation {key}")
        if re.fullmatch(r"gpu[\W_]?milli", header.lower()) and (parts := _shares(column)):
            rows = counted(parts, "row")
            sheet.warn(
                f"fractions of a GPU in {header!r} are rounded up to whole GPUs, as {GPU} cannot be shared ({rows})"
            )
    return annotations


def _shares(column: CellColumn) -> int:
    is_part = [bool(re.fullmatch(r"[1-9]\d{0,2}(?:[.,]0{1,2})?", text)) for text in column.values]
    return int(np.array(is_part)[column.codes].sum())
