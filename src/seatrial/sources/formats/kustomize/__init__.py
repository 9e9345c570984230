"""Kustomizations: which ones the sources mean, what they read, and what they render to."""
