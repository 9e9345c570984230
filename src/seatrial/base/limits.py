"""Every stated limit on users' input. Each is changed by an environment variable, which workers inherit."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from seatrial.base import limits
from seatrial.base.errors import InputError, LimitError, nearest
from seatrial.base.system import memory_cap

Unit = Literal["count", "bytes", "seconds"]

_PREFIX = "SEATRIAL_MAX_"
_AMOUNT = re.compile(r"(\d{1,3}(?:,\d{3}){1,6}|\d[\d_]{0,24}(?:\.\d{1,9})?(?:e\d)?) ?([a-z]*)")
_BINARY = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_FACTORS: dict[Unit, dict[str, int]] = {
    "count": {"": 1, "k": 10**3, "m": 10**6},
    "bytes": {
        name + end: size for name, size in _BINARY.items() for end in (("", "b", "i", "ib") if name else ("", "b"))
    },
    "seconds": {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600},
}
_EXAMPLES: dict[Unit, str] = {"count": "500000, 500k or 2M", "bytes": "64MiB or 8GiB", "seconds": "30s or 5m"}

ALL: dict[str, "Limit"] = {}
"""By variable."""
_loaded: dict[str, str] = {}


class Limit:
    __slots__ = ("ceiling", "default", "most", "unit", "variable")

    def __init__(self, name: str, default: int, unit: Unit = "count", *, ceiling: int = 2**62) -> None:
        self.variable = _PREFIX + name
        self.most = self.default = default
        self.unit: Unit = unit
        self.ceiling = ceiling
        ALL[self.variable] = self

    def __str__(self) -> str:
        return self.spelt(self.most)

    def spelt(self, amount: int) -> str:
        if self.unit == "bytes":
            return spelt_size(amount)
        return f"{amount:,} s" if self.unit == "seconds" else f"{amount:,}"

    @property
    def way_out(self) -> str:
        higher = self.spelt(min(2 * self.most, self.ceiling)).replace(",", "").replace(" ", "")
        return f"raise the limit, as with {self.variable}={higher} in the environment"

    def refusal(self, excess: str, fix: str = "") -> LimitError:
        """`excess` says what is over which amount, and `fix` what to do rather than raise the limit."""
        ways = [fix] * bool(fix) + [self.way_out] * (self.most < self.ceiling)
        return LimitError(f"{excess}, which is the limit; {', or '.join(ways)}".removesuffix("; "))

    def parsed(self, text: str) -> int:
        match = _AMOUNT.fullmatch(text.strip().lower())
        factor = _FACTORS[self.unit].get(match[2]) if match else None
        amount = float(match[1].replace(",", "").replace("_", "")) * factor if match and factor else 0
        if amount < 1 or (self.unit != "bytes" and amount != int(amount)):
            raise InputError(f"{self.variable} is {text[:40]!r}; give a whole amount such as {_EXAMPLES[self.unit]}")
        if amount > self.ceiling:
            raise InputError(f"{self.variable} is {text[:40]!r}, and cannot be over {self.spelt(self.ceiling)}")
        return int(amount)


def spelt_size(size: int) -> str:
    for name in "tgmk":
        if size % _BINARY[name] == 0:
            return f"{size // _BINARY[name]:,} {name.upper()}iB"
    return f"{size:,} B"


# `make docs` copies each docstring into docs/reference/limits.md.
OBJECT_SIZE = Limit("OBJECT_SIZE", 16 << 20, "bytes")
"""One object, line of a recording, watch event or configuration, as JSON."""
FILE_SIZE = Limit("FILE_SIZE", 4 << 30, "bytes")
"""One unpacked file that is held in memory. JSON Lines recordings are streamed, and may have any size."""
NESTING = Limit("NESTING", 200, ceiling=250)  # Deeper, and Python's own stack gives out.
"""Levels of maps and lists, up to 250."""
ALIAS_VALUES = Limit("ALIAS_VALUES", 1_000_000)
"""Values that one YAML document's aliases stand for, beyond 100 for each value written out."""
EXPANSION = Limit("EXPANSION", 500)
"""How many times its own size a compressed file unpacks to, once past 128 MiB."""
ZSTD_WINDOW = Limit("ZSTD_WINDOW", 128 << 20, "bytes", ceiling=2 << 30)
"""The window of a zstd file, up to 2 GiB."""
RENDER_TIME = Limit("RENDER_TIME", 120, "seconds")
"""Rendering one kustomization."""
CREDENTIAL_SIZE = Limit("CREDENTIAL_SIZE", 4 << 20, "bytes")
"""A token, key or certificate file, or an exec plugin's output."""

TABLE_LINE_SIZE = Limit("TABLE_LINE_SIZE", 1 << 20, "bytes")
"""One line of a CSV file."""
TABLE_CELL_SIZE = Limit("TABLE_CELL_SIZE", 128 << 10, "bytes", ceiling=1 << 30)
"""One cell of a table."""
TABLE_COLUMNS = Limit("TABLE_COLUMNS", 1000)
"""Columns of a table."""
TABLE_PODS = Limit("TABLE_PODS", 20_000_000)
"""Rows and pods of a table of jobs."""
TABLE_NODES = Limit("TABLE_NODES", 1_000_000)
"""Rows and nodes of a table of nodes."""
LOAD_POINTS = Limit("LOAD_POINTS", 1_000_000)
"""Rows and points of a Load's CSV file."""

REPLICAS = Limit("REPLICAS", 150_000)
"""The pods that one workload, autoscaler or HTTP request asks for at a time."""
COMPLETIONS = Limit("COMPLETIONS", 1_000_000)
"""A Job's `completions`."""
PODS = Limit("PODS", 1_000_000)
"""The pods that a cluster's workloads ask for together."""

STAGE_STEPS = Limit("STAGE_STEPS", 100)
"""Stages that one object plays at one instant."""
STAGE_FAST_STEPS = Limit("STAGE_FAST_STEPS", 5000)
"""Steps by which a kind's Stage loops outrun 40 a simulated second for each object."""
STAGE_DESCENDANTS = Limit("STAGE_DESCENDANTS", 10_000)
"""Objects that Stages apply in chains, past the fourth link."""
EXPRESSION_TIME = Limit("EXPRESSION_TIME", 3, "seconds", ceiling=86_400)
"""CPU time of one evaluation of jq, CEL or a template."""
EXPRESSION_MEMORY = Limit("EXPRESSION_MEMORY", 256 << 20, "bytes")
"""The memory of one evaluation. A template's output may be a 256th of this."""
EXPRESSION_ITEMS = Limit("EXPRESSION_ITEMS", 100_000)
"""Outputs of a jq expression, or iterations of a template."""

ROWS = Limit("ROWS", 50_000_000)
"""Allocation rows from `--every` or `--at`, in a file or as CSV."""
ROWS_IN_MEMORY = Limit("ROWS_IN_MEMORY", 5_000_000)
"""The same rows as text, JSON or Python dicts."""

SEEDS = Limit("SEEDS", 1000)
"""Seeds of one comparison."""
SWEEP_RUNS = Limit("SWEEP_RUNS", 10_000)
"""Runs of one sweep."""
SWEEP_FACTOR = Limit("SWEEP_FACTOR", 1000)
"""A factor in a sweep's `--nodes` or `--load`."""
SWEEP_NODES = Limit("SWEEP_NODES", 100_000)
"""Nodes in one scaled run."""
SWEEP_PODS = Limit("SWEEP_PODS", 2_000_000)
"""Pods in one scaled run."""

BODY_SIZE = Limit("BODY_SIZE", 64 << 20, "bytes")
"""A request to `serve`. Compress a large export before you import it."""
STREAMS = Limit("STREAMS", 32)
"""Streams that are open on `serve`."""
EXTENDER_ANSWER_SIZE = Limit("EXTENDER_ANSWER_SIZE", 64 << 20, "bytes")
"""An extender's answer, beyond twice the size of the request."""

IDLE_STEPS = Limit("IDLE_STEPS", 20_000)
"""Timers without progress, after which a run stops and gives its results."""
STAGE_REPEATS = Limit("STAGE_REPEATS", 1000)
"""Repeats of Stages for one object, after which they no longer extend the run."""
REPLACEMENTS = Limit("REPLACEMENTS", 100)
"""Times that a workload's pods are all replaced while nothing else changes. It then gets no more."""
REQUEUES = Limit("REQUEUES", 100)
"""Times that one preempted pod is queued again while the sources bring no new pod."""
PLUGIN_RETRIES = Limit("PLUGIN_RETRIES", 1000)
"""A plugin's delayed retries of one pod while the cluster stays the same. The pod then stays pending."""

ALIASES_PER_VALUE = 100
"""What each value that is written out adds to `ALIAS_VALUES`."""
FREE_EXPANSION_BYTES = 128 << 20
"""`EXPANSION` holds only past this."""


def load() -> None:
    """Take the limits from the environment, if that has changed."""
    given = {name: text for name, text in os.environ.items() if name.upper().startswith(_PREFIX) and text.strip()}
    if given == _loaded:
        return
    for name in given.keys() - ALL.keys():
        meant = nearest(name, ALL, cutoff=0)
        raise InputError(f"{name} is set, but there is no such limit; did you mean {meant}?")
    amounts = {name: ALL[name].parsed(text) for name, text in given.items()}
    for name, limit in ALL.items():
        limit.most = amounts.get(name, limit.default)
    _loaded.clear()
    _loaded.update(given)


with suppress(InputError):  # Each command and each simulation loads them again, and reports it.
    load()


def too_large_for_memory(name: str) -> LimitError:
    cap = memory_cap()
    memory = f"the limit of {limits.spelt_size(cap >> 20 << 20)} on this process's memory" if cap < 2**60 else "memory"
    return LimitError(
        f"{name} is too large for {memory}; split it, or allow more memory. Only JSON Lines recordings are streamed"
    )


@contextmanager
def in_memory(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold what filled the memory.
        raise too_large_for_memory(name) from None
