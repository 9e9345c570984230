"""A real scheduler, run as a process of its own."""
