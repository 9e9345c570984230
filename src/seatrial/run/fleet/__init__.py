"""A hub and its member clusters on one clock, and what a cluster without a hub makes of the same objects."""
