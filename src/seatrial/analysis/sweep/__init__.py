"""Runs one input over a grid. `points` spells it out, `campaign` runs it; see docs/guides/compare.md."""
