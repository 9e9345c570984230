"""Follows a kustomization to every file that it reads, so that rendering it fetches nothing and runs no plugin."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seatrial.base import limits, system
from seatrial.base.errors import InputError, nearest
from seatrial.kube.objects import Obj
from seatrial.sources.formats.kustomize import fields
from seatrial.sources.formats.kustomize.fields import keys_of, values_at
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import Text, decoded
from seatrial.sources.text.yaml_text import yaml_documents

# kustomize takes these for an address even if there is a folder of that name.
_REMOTE = re.compile(r"\s*(?:[\w+.-]{2,}:\S|[\w.-]+@|(?:github\.com|gitlab\.com|bitbucket\.org)[/:])", re.IGNORECASE)
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+/")
_INLINE = re.compile(r"\n|:\s|^\s*\{")
_BUILTIN_KIND = re.compile(r"(?!Helm)\w+(?:Transformer|Generator)")
_NOT_DEPLOYED = b"config.kubernetes.io/local-config"
_PLUGIN_FLAGS = "--enable-alpha-plugins"


@dataclass
class Kustomization:
    folder: Path
    is_component: bool = False
    files: list[Path] = field(default_factory=list)
    """All that it reads, its own file first."""
    resources: list[Path] = field(default_factory=list)
    """The files of objects, its bases' too, but not its components'."""
    only_lists: bool = True
    """It changes nothing in its resources, which can therefore be read as they are."""


def identity(path: Path) -> Path:
    """A file that is a link belongs to the folder that it is in."""
    return Path(os.path.realpath(path.parent), path.name)


def kustomization_at(file: Path) -> Kustomization:
    walk = _Walk(Kustomization(file.parent))
    walk.visit(file.parent, 0, in_component=False)
    return walk.found


def render_advice(folder: Path, flags: str = "") -> str:
    command = " ".join(filter(None, ("kubectl kustomize", flags, system.quoted(str(folder)))))
    return f"run `{command} > rendered.yaml` and give that file instead"


class _Walk:
    def __init__(self, found: Kustomization) -> None:
        self.found = found
        self._seen: set[Path] = set()
        self._followed: set[Path] = set()
        """A kustomization's file may have been seen as mere data, as in a ConfigMap."""

    def visit(self, folder: Path, depth: int, *, in_component: bool) -> None:
        files = [folder / name for name in fields.FILE_NAMES if (folder / name).is_file()]
        if len(files) != 1:
            problem = "more than one kustomization file; keep one" if files else "no kustomization.yaml; add one"
            raise InputError(f"{folder}, which the kustomization of {self.found.folder} uses, has {problem}")
        if depth > limits.NESTING.most:
            raise limits.NESTING.refusal(f"{self.found.folder} has bases over {limits.NESTING} deep", "flatten it")
        self._is_new(files[0])
        if identity(files[0]) in self._followed:
            return
        self._followed.add(identity(files[0]))
        documents = _documents(files[0], whole_text(File(files[0])))
        if not documents:
            raise InputError(f"{files[0]} is empty; list the folder's files under `resources`, or remove it")
        for document in documents:
            if depth == 0:
                self.found.is_component = "Component" in values_at(document, "kind")
            self._follow(files[0], document, depth, in_component)

    def _follow(self, file: Path, document: Obj, depth: int, in_component: bool) -> None:
        keys = keys_of(document)
        self.found.only_lists &= keys <= {*fields.RESOURCES}
        for key in sorted(keys - fields.KNOWN):
            hint = f" (is `{meant}` meant?)" if (meant := nearest(key, fields.KNOWN)) else ""
            raise self._refusal(file, f"has the field `{key[:60]}`, which is not known here{hint}")
        if not keys.isdisjoint(fields.HELM):
            raise self._refusal(file, "uses a Helm chart, and seatrial runs no helm", "--enable-helm")
        for key in (*fields.RESOURCES, "components"):
            for entry in values_at(document, key):
                path = self._local(file, entry)
                if path.is_dir():
                    self.visit(path, depth + 1, in_component=in_component or key == "components")
                elif self._is_new(path) and not in_component:
                    self.found.resources.append(path)
                    self.found.only_lists = self.found.only_lists and _NOT_DEPLOYED not in whole_text(File(path))
        self._add_paths(file, document, fields.PATHS)
        for key in fields.PLUGINS:
            for entry in values_at(document, key):
                self._add_builtin(file, entry)

    def _add_paths(self, file: Path, document: Obj, paths: tuple[str, ...]) -> None:
        for path in paths:
            for entry in map(str, values_at(document, path)):
                may_be_inline = path in ("patchesstrategicmerge", "paths")
                if not (may_be_inline and _is_inline(entry)):
                    self._is_new(self._local(file, entry.split("=", 1)[-1] if path.endswith("files") else entry))

    def _add_builtin(self, file: Path, entry: Any) -> None:
        if _is_inline(str(entry)):
            documents = _documents(file, str(entry).encode())
        elif (path := self._local(file, entry)).is_file():
            self._is_new(path)
            documents = _documents(path, whole_text(File(path)))
        else:
            raise self._refusal(file, f"takes plugins from {path}, and seatrial runs none", _PLUGIN_FLAGS)
        for each in documents:
            kind = str(each.get("kind"))
            if each.get("apiVersion") != "builtin" or not _BUILTIN_KIND.fullmatch(kind):
                flags = "--enable-helm" if kind.startswith("Helm") else _PLUGIN_FLAGS
                raise self._refusal(file, f"uses the plugin {kind[:60]}, and seatrial runs none", flags)
            self._add_paths(file, each, fields.BUILTIN_PATHS)

    def _local(self, file: Path, entry: Any) -> Path:
        text = str(entry)
        path = file.parent / os.path.normpath(text)
        exists = os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (these never raise)
        if _REMOTE.match(text) or (not exists and _HOST.match(text)):
            shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", text)  # An address may hold a token.
            raise self._refusal(file, f"uses {shown[:200]}, and seatrial fetches nothing")
        if not exists:
            raise InputError(f"{file} names {text[:200]!r}, but there is no such file or folder; check the path")
        tidy = Path(os.path.normpath(path))
        return tidy if identity(tidy) == identity(path) else path  # `..` leads elsewhere from a linked folder.

    def _is_new(self, path: Path) -> bool:
        if identity(path) in self._seen:
            self.found.only_lists = False  # Whether that is allowed is for kustomize to say.
            return False
        self._seen.add(identity(path))
        self.found.files.append(path)
        return True

    def _refusal(self, file: Path, problem: str, flags: str = "") -> InputError:
        return InputError(f"{file} {problem}; {render_advice(self.found.folder, flags)}")


def _is_inline(entry: str) -> bool:
    return bool(_INLINE.search(entry)) and not _REMOTE.match(entry)


def _documents(file: Path, text: Text) -> list[Obj]:
    documents = []
    for document in yaml_documents(str(file), text):
        for line, key in document.repeated_keys:
            raise InputError(f"{file}, line {line}: {key[:60]} is written twice; merge the two")
        value = decoded(document.text)
        if not isinstance(value, dict | None):
            raise InputError(f"{file}, line {document.line}: kustomize needs a map of fields here")
        documents += [value] if value else []
    return documents
