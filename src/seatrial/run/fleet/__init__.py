"""A hub and its member clusters on one clock."""
