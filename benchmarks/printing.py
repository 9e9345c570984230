"""The benchmarks' Markdown tables."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import click

from tests.support.programs import VERSION


def print_header(columns):
    print_row(columns)
    print_row(["---"] + ["---:"] * (len(columns) - 1))


def print_row(cells):
    click.echo(f"| {' | '.join(cells)} |")


def machine():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{_processor()}, {cores} cores, {memory:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, Kubernetes {VERSION}."
    )


def _processor():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return model[1] if model else platform.machine()
