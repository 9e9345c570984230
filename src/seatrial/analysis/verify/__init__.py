"""Judges the bindings of a recording. `audit.verify` is the way in, and docs/guides/verify.md the reference."""
