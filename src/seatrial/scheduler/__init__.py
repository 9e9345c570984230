"""The built-in scheduler, which decides as kube-scheduler does.

It reads and writes a cluster through the store alone, and knows nothing of sources, runs or results.
"""
