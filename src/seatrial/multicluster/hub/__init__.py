"""The hub's actors: propagation and the federated HPA.

They see only links and a clock, so the same code runs in a simulation and in `federate`.
"""
