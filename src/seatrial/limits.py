"""Stated limits on input. Past one, the input is refused."""

ALLOCATION_ROWS_IN_FILE = 50_000_000
"""Rows that `--every` may put in allocation.csv."""
ALLOCATION_ROWS_IN_MEMORY = 5_000_000
"""Rows that `Result.allocation_every` may return."""
