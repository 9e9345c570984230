"""Chooses the kustomizations that the sources mean: each overlay once, and no base beside it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.sources.formats.kustomize.fields import CHART_NAME, FILE_NAMES
from seatrial.sources.formats.kustomize.kustomization import Kustomization, identity, kustomization_at, render_advice

_MANIFEST_NAME = re.compile(r"\.(ya?ml|json)$", re.IGNORECASE)
_CHOICES_SHOWN = 8


class KustomizationChoice:
    def __init__(self, sources: Sequence[Sequence[Path]]) -> None:
        """Each source is given as its files."""
        found = [_outermost(files) for files in sources]
        everyone = [each for group in found for each in group]
        self.files = [file for each in everyone for file in each.files]
        """All that any of them reads, which may lie outside the sources."""
        self._used = {identity(file) for each in everyone if not each.is_component for file in each.files[1:]}
        self._folders = {identity(each.files[0]).parent for each in everyone}
        self._chosen: dict[Path, Kustomization] = {}
        for group in found:
            unused = [each for each in group if not self.uses(each.files[0])]
            chosen = [each for each in unused if not each.is_component]
            if unused == group and unused and not chosen:
                raise InputError(f"{unused[0].folder} is a kustomize component; name an overlay that lists it")
            _refuse_shared_bases(chosen)
            self._chosen |= {identity(each.files[0]): each for each in chosen}
        self._used = {identity(file) for each in self._chosen.values() for file in each.files[1:]}
        for each in everyone:
            if not (each.is_component or self.chosen_at(each.files[0]) or self.uses(each.files[0])):
                raise InputError(f"{each.folder} is in or under a cycle of kustomizations that list each other")

    def chosen_at(self, file: Path) -> Kustomization | None:
        return self._chosen.get(identity(file))

    def uses(self, file: Path) -> bool:
        """Whether it is read as a part of a kustomization, and so must not be read again."""
        return identity(file) in self._used

    def leaves_out(self, file: Path) -> bool:
        """Whether it is a manifest in a kustomization's folder, which `kubectl apply -k` would take only if listed."""
        is_manifest = file.name in FILE_NAMES or _MANIFEST_NAME.search(file.name)
        return bool(is_manifest) and not self._folders.isdisjoint(identity(file).parents)


def rivalry(rivals: Sequence[Kustomization], reason: str) -> InputError:
    folders = [str(each.folder) for each in rivals[:_CHOICES_SHOWN]] + ["..."] * (len(rivals) > _CHOICES_SHOWN)
    return InputError(
        f"the kustomizations {', '.join(folders)} {reason}, so it is not clear which is meant; "
        f"name that one's folder, or {render_advice(rivals[0].folder)}"
    )


def _outermost(files: Iterable[Path]) -> list[Kustomization]:
    """A kustomization decides what counts of its folder, other kustomizations and charts included."""
    marks = [file for file in files if file.name in (*FILE_NAMES, CHART_NAME) and os.path.isfile(file)]  # noqa: PTH113
    found: dict[Path, Kustomization] = {}
    for file in sorted(marks, key=lambda each: (len(each.parts), each.name == CHART_NAME)):
        if not found.keys().isdisjoint(file.parents):
            continue
        if file.name == CHART_NAME:
            raise InputError(
                f"{file.parent} is a Helm chart, which needs a release name and values; run "
                f"`helm template NAME {system.quoted(str(file.parent))} > rendered.yaml` and give that file instead"
            )
        each = kustomization_at(file)
        if len(each.files) > 1 or not each.only_lists:
            found[file.parent] = each
    return [found[folder] for folder in sorted(found)]


def _refuse_shared_bases(overlays: Sequence[Kustomization]) -> None:
    users: dict[Path, list[Kustomization]] = {}
    for overlay in overlays:
        for file in overlay.resources:
            users.setdefault(identity(file), []).append(overlay)
    for rivals in users.values():
        if len(rivals) > 1:
            raise rivalry(rivals, "have a base in common")
