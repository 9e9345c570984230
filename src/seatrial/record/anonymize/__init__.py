"""Renames what is in a recording without changing any decision. Whatever is not listed here is left out."""
