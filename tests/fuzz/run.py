"""`make fuzz`: runs fresh cases of each target for a share of the time, and reports crashes and hangs."""

import ctypes
import faulthandler
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import click

from tests.fuzz import scenes
from tests.fuzz.checks import command
from tests.fuzz.targets import TARGETS, WEIGHTS, run_case

HANG_CPU_SECONDS = 20
HANG_WALL_SECONDS = 300
MEMORY_BYTES = 4 << 30
_FORBIDDEN = {"socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system"}
_FORK = multiprocessing.get_context("fork")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--seconds", type=click.FloatRange(0), default=600, show_default=True, help="For all targets together.")
@click.option("--seed", type=int, help="That of each target's first case.  [default: a random one]")
@click.option("--out", type=click.Path(path_type=Path), default="out/fuzz", help="Where findings' inputs are kept.")
def main(names, seconds, seed, out):
    """Fuzz the targets named, or all. Each gets at least one case."""
    first = random.randrange(10**9) if seed is None else seed
    names = names or list(TARGETS)
    click.echo(f"Seed {first}", err=True)
    _warm_up()
    tallies = []
    for name in names:
        tally = fuzz(name, first, seconds * WEIGHTS[name] / sum(WEIGHTS[each] for each in names), out)
        click.echo(
            f"{name:18} {tally.cases:8,} cases {tally.accepted / tally.cases:4.0%} accepted {tally.failed:4} failed"
        )
        tallies.append(tally)
    cases, failed = sum(each.cases for each in tallies), sum(each.failed for each in tallies)
    click.echo(f"{failed:,} of {cases:,} cases failed, in {sum(os.times()[2:4]):.0f} s of CPU.")
    sys.exit(bool(failed))


def _warm_up():
    """Import and record once, and not in each process."""
    scenes.texts()
    with tempfile.TemporaryDirectory() as scratch:
        command("lint", scenes.SEEDS / "nodes.yaml")
        command("replay", scenes.SEEDS / "nodes.yaml", "--out", scratch)


class Tally(ctypes.Structure):
    """Shared with the process that runs the cases. `cases` includes the one that is running."""

    _fields_ = tuple((name, ctypes.c_long) for name in ("cases", "accepted", "failed"))


def fuzz(name, first, seconds, out):
    """Cases run in a child process, since a hang or a crash in compiled code can only be ended with it."""
    tally, end = _FORK.RawValue(Tally), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "case"
        while not tally.cases or time.monotonic() < end:
            child = _FORK.Process(target=_work, args=(name, first, end, tally, folder, out), daemon=True)
            child.start()
            child.join()
            if child.exitcode:
                hung = -child.exitcode in (signal.SIGPROF, signal.SIGALRM)
                tally.failed += 1
                what = "It hung." if hung else f"Its process ended with status {child.exitcode}."
                _report(name, first + tally.cases - 1, what, folder, out)
    return tally


def _work(name, first, end, tally, folder, out):
    _confine()
    seen = set()
    while True:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        seed = first + tally.cases
        tally.cases += 1
        signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
        signal.alarm(HANG_WALL_SECONDS)
        try:
            tally.accepted += run_case(name, seed, folder)
        except Exception as error:
            tally.failed += 1
            frames = traceback.extract_tb(error.__traceback__)
            if (place := (type(error), frames[-1].filename, frames[-1].lineno)) not in seen:
                seen.add(place)
                _report(
                    name, seed, "".join(traceback.format_exception(error, limit=-6, chain=False))[:3000], folder, out
                )
            else:
                click.echo(f"{name} failed at the same place with SEED={seed}")
        if time.monotonic() >= end:
            return


def _confine():
    def forbid(event, arguments):
        is_jq_worker = event == "subprocess.Popen" and arguments[0] == sys.executable
        assert event not in _FORBIDDEN or is_jq_worker, f"the input led to {event}"

    sys.addaudithook(forbid)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
        faulthandler.register(number, sys.__stderr__, chain=True)  # Shows where it was, and then ends the process.


def _report(name, seed, what, folder, out):
    kept = out / f"{name}-{seed}"
    shutil.copytree(folder, kept, dirs_exist_ok=True)
    click.echo(f"\n{name} failed on the input in {kept}\n{what.rstrip()}")
    click.echo(f"Run it again with: make fuzz NAMES={name} SEED={seed} SECONDS=0\n")


if __name__ == "__main__":
    main()
