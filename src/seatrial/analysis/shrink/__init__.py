"""Cuts sources down to a small recording that still shows one symptom, for the same reason."""
