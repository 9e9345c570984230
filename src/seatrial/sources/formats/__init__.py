"""One module or package for each file format that is read.

A format gives a feed of events, and knows nothing of the other sources.
"""
