"""A client of an API server: kubeconfigs, credentials, requests, and list and watch.

Nothing here knows of a simulation.
"""
