"""Several clusters under a Karmada hub: the hub's actors, outages, and `federate`, which runs them on real clusters.

Nothing here assembles a simulation.
"""
