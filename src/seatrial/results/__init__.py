"""The ledger of a run, and the tables, summary, verdict and report that are derived from it.

Nothing here changes a cluster.
"""
