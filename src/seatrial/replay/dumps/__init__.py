"""Leaves objects from a cluster to the simulated controllers once they need them. Until then, each stays as it came."""
