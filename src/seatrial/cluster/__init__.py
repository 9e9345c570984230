"""The Cluster and Clock ports, and their adapters."""
