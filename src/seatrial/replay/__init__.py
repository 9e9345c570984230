"""What a replay means: which parts of the sources' objects are applied, and which are left to the simulation.

Nothing here reads a file, or does a controller's work.
"""
