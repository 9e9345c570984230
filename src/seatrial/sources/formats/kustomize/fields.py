"""What a kustomization is called, and which of its fields name files."""

from collections.abc import Iterator
from typing import Any

from seatrial.kube.objects import Obj

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
CHART_NAME = "Chart.yaml"
KUSTOMIZE_KINDS = ("Kustomization", "Component")
KUSTOMIZATION_LISTS = frozenset(("resources", "bases", "components", "patches", "helmCharts"))
"""One of these shows a kustomization that has no `kind`."""

# Keys are in lower case here, since kustomize matches them in any.
HEAD = frozenset(("apiversion", "kind", "metadata"))
RESOURCES = ("resources", "bases")
PLUGINS = ("generators", "transformers", "validators")
HELM = ("helmcharts", "helmchartinflationgenerator")
_GENERATOR_PATHS = ("files", "envs", "env")
PATHS = (
    *("crds", "configurations", "openapi.path", "patchesstrategicmerge"),
    *(f"{field}.path" for field in ("patches", "patchesjson6902", "replacements")),
    *(f"{field}.{key}" for field in ("configmapgenerator", "secretgenerator") for key in _GENERATOR_PATHS),
)
BUILTIN_PATHS = ("path", "paths", "targetfilepath", "replacements.path", *_GENERATOR_PATHS)
"""In the settings of a generator or transformer that is built into kustomize."""
KNOWN = HEAD.union(
    RESOURCES,
    PLUGINS,
    HELM,
    (path.partition(".")[0] for path in PATHS),
    ("components", "nameprefix", "namesuffix", "namespace", "commonlabels", "labels", "commonannotations", "images"),
    ("imagetags", "replicas", "vars", "sortoptions", "helmglobals", "generatoroptions", "buildmetadata"),
)


def values_at(value: Any, path: str) -> Iterator[Any]:
    """Whatever is under these dotted keys, with lists spread out."""
    key, _, rest = path.partition(".")
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif not path:
        yield from () if value in (None, "") else (value,)
    elif isinstance(value, dict):
        for name, child in value.items():
            yield from values_at(child, rest) if name.casefold() == key else ()


def keys_of(document: Obj) -> set[str]:
    """Those that ask for something."""
    return {key.casefold() for key, value in document.items() if value} - HEAD


def is_kustomization(document: Obj) -> bool:
    """By its content, wherever it is. Flux's Kustomization is of another group, and lives in a cluster."""
    if document.get("kind") or document.get("apiVersion"):
        group = str(document.get("apiVersion") or "kustomize.config.k8s.io").partition("/")[0]
        is_named = document.get("kind") in (*KUSTOMIZE_KINDS, None)
        return group == "kustomize.config.k8s.io" and is_named and bool(keys_of(document))
    lists = (document.get(key) for key in KUSTOMIZATION_LISTS)
    return keys_of(document) <= KNOWN and any(each and isinstance(each, list) for each in lists)
