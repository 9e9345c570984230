"""Moving objects from a source into a cluster."""
