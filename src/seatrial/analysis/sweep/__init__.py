"""Runs one input over a grid. `points` lists the runs, `runner` makes them; see docs/guides/compare.md."""
