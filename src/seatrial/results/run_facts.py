"""What a result says about its run, beside the ledger."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunFacts:
    sources: tuple[str, ...]
    start: int
    """The sources' start as a Unix time in nanoseconds. All other times count from it."""
    begin: int
    """Where this run began: 0, or the moment given to `--from`."""
    end: int
    as_recorded: bool
    scheduler_config: str | None
    """The configuration's name, or None if the default one was assumed."""
    seed: int
    wall_seconds: float
    warnings: tuple[str, ...]
    backend: str = "memory"
    scheduler: str = "built-in"
