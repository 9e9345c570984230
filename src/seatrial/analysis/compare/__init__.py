"""Runs one input under two set-ups. `comparison.compare` is the way in; see docs/guides/compare.md."""
