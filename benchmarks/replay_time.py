"""Times the whole `seatrial replay` process on a workload."""

import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

RUNS = 5
SEATRIAL = Path(sys.executable).with_name("seatrial")
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024

# Linux starts a child's peak memory at its parent's, so a small process stands between this one and seatrial.
STOPWATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class ReplayTime:
    seconds: float  # the median run
    cpu_seconds: float
    peak_bytes: int  # the hungriest run


def time_replay(workload, meanwhile=None):
    """`meanwhile` is called amid the runs, so that a machine whose speed drifts treats both alike."""
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "workload.jsonl"
        workload.write_recording(recording)
        runs = []
        for run in range(RUNS):
            if meanwhile and run == RUNS // 2:
                meanwhile()
            runs.append(_checked_run([recording, *workload.more_sources], Path(folder) / "out", workload.arriving))
    medians = statistics.median(run.seconds for run in runs), statistics.median(run.cpu_seconds for run in runs)
    return ReplayTime(*medians, max(run.peak_bytes for run in runs))


def replay_once(sources, out):
    """The time, and summary.json."""
    command = [sys.executable, "-c", STOPWATCH, SEATRIAL, "replay", *sources, "--out", out]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"seatrial replay failed:\n{done.stderr}")
    seconds, cpu_seconds, peak = done.stdout.split()
    run = ReplayTime(float(seconds), float(cpu_seconds), int(peak) * MAXRSS_BYTES)
    return run, json.loads((out / "summary.json").read_text())


def _checked_run(sources, out, objects):
    arriving, finishing = len(objects), objects[0]["kind"] == "Job"
    run, summary = replay_once(sources, out)
    if summary["pods"]["scheduled"] != arriving or summary["pods"]["pending"]:
        raise RuntimeError(f"seatrial replay should have bound {arriving} pods, but reports {summary['pods']}")
    if finishing and (out / "pods.csv").read_text().count(",Succeeded,") != arriving:
        raise RuntimeError(f"all {arriving} pods should have succeeded")
    return run
