"""The key under which a run's checkpoints are cached. Any change of input, flag or code makes them unfindable."""

import os
import sys
from dataclasses import fields
from hashlib import blake2b
from pathlib import Path

import numpy as np

from seatrial.run.plan import Plan
from seatrial.sources.folders import entries_of, kustomized_files
from seatrial.sources.table import Table


def cache_key(plan: Plan) -> str:
    """Take it before the run reads its files, so that one which changes meanwhile does not pass for unchanged."""
    settings = [getattr(plan, field.name) for field in fields(plan) if field.name != "sources"]
    variables = sorted(item for item in os.environ.items() if item[0].startswith("SEATRIAL_"))
    code = [_stamp(path) for path in sorted(Path(__file__).parents[3].rglob("*.py"))]
    parts = _input_stamps(plan), settings, variables, code, sys.version, np.__version__
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def is_repeatable(plan: Plan) -> bool:
    """Whether files alone decide the run, so that their stamps tell if a state still holds."""
    if plan.backend or plan.members or plan.hooks or plan.plugins or plan.allow_extenders:
        return False
    return all(_is_stored(each) for each in _paths(plan))


def _is_stored(path: object) -> bool:
    if not isinstance(path, str) or path == "-" or path.startswith(("/dev/", "/proc/")):
        return False
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (these never raise)


def _paths(plan: Plan) -> list[object]:
    sources: list[object] = [each.source if isinstance(each, Table) else each for each in plan.sources]
    is_stock = plan.scheduler_config is None or (plan.scheduler_config == "default" and not Path("default").exists())
    return sources if is_stock else [*sources, plan.scheduler_config]


def _input_stamps(plan: Plan) -> list[object]:
    stamps: list[object] = [each.columns for each in plan.sources if isinstance(each, Table)]
    paths = list(map(str, _paths(plan)))
    for given in paths:
        stamps += [given, *map(_stamp, entries_of(given))]
    return stamps + list(map(_stamp, kustomized_files(paths)))


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except OSError:
        return (str(path.absolute()),)
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
