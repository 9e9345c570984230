"""A file per command, named after it, with a click command of that name."""
