"""Checks the bindings of a recording. `verification.verify` is the way in, and docs/guides/verify.md the reference."""
