"""Among a run's warnings, a note says how input was understood. It is no fault, and is not shown as one."""

NOTE = "note: "
"""A note begins with this. Any lines after its first are a list."""
