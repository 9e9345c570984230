"""Kubernetes' vocabulary: kinds and their fields, admission, selectors, quantities, times and patches.

Nothing here does I/O or keeps the state of a run.
"""
