"""Workloads and their autoscalers, spread from a hub over member clusters."""
