"""The ledger of a run, and everything derived from it."""
