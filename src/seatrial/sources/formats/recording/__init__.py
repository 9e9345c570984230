"""Recordings: JSON Lines of timed events, with notes, in one file or a folder of segments."""
