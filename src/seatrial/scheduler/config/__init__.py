"""Reads and checks a KubeSchedulerConfiguration. Nothing here runs a plugin or looks at a cluster."""
