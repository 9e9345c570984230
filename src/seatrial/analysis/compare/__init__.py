"""Runs one input under two set-ups. `contest.compare` is the way in, and docs/guides/compare.md the reference."""
