"""Questions put to a Simulation."""
