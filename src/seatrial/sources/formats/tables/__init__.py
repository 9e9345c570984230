"""Datasets: tables of nodes or of jobs."""
