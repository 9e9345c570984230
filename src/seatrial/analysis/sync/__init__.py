"""A simulation that follows a live cluster."""
