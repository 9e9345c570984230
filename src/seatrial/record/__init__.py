"""Writes recordings, from a live cluster or from other sources, redacted or anonymized.

A source cluster is only ever read, and nothing here simulates.
"""
