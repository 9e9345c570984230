"""Stated limits on input. Past one, the input is refused."""
