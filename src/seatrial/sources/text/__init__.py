"""From a file's bytes to text, and from YAML or JSON text to documents.

Nothing here knows what the documents mean.
"""
