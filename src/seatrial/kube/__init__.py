"""Kubernetes vocabulary: kinds, quantities, selectors, times, defaults. No I/O."""
