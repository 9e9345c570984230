"""The Cluster port over a real API server."""
