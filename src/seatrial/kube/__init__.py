"""Kubernetes' vocabulary: kinds and their fields, admission, selectors, quantities, times and patches.

Nothing here does I/O or keeps the state of a run.
"""

KUBERNETES_MINOR = "1.34"
"""The release whose behaviour is built in."""
