"""The real backend: a local control plane, a store on an API server, and a scheduler process.

Nothing here is imported by a run in memory, apart from its options.
"""
