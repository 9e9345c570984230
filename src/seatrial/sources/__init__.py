"""Turns whatever users give into one stream of events, the timeline.

Nothing here writes to a store or decides what an event means for a run.
"""
