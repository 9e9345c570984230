"""The kernel: a clock, a store of objects, and the loop that runs actors by phase.

Nothing here knows which actors there are, where events come from, or what kind of run this is.
"""
