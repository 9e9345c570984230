"""A researcher's table of jobs, which come faster than the nodes can run them, so that a long queue builds up."""

import csv
import random

NODES = 1_000
_CORES, _GIBIBYTES, _GPUS = 64, 256, 8
_JOB_CORES = (1, 1, 2, 2, 4, 4, 8, 16)
_MEAN_SECONDS = 3_600
_LOAD = 1.15


def write_tables(folder, jobs, seed):
    """Gives the two paths. A job's memory is any number of MiB, so that few waiting jobs are alike."""
    draw = random.Random(seed)
    paths = folder / "nodes.csv", folder / "jobs.csv"
    paths[0].write_text(f"name,cpu,memory_gib,gpu,count\nnode,{_CORES},{_GIBIBYTES},{_GPUS},{NODES}\n")
    a_second = _LOAD * NODES * _CORES / (sum(_JOB_CORES) / len(_JOB_CORES) * _MEAN_SECONDS)
    with paths[1].open("w", newline="") as out:
        rows = csv.writer(out)
        rows.writerow(["name", "submit_time", "duration", "cpu", "memory_mib", "gpu"])
        now = 0.0
        for number in range(jobs):
            now += draw.expovariate(a_second)
            cores, seconds = draw.choice(_JOB_CORES), 1 + int(draw.expovariate(1 / _MEAN_SECONDS))
            memory = draw.randint(512 * cores, 4096 * cores)
            rows.writerow([f"job-{number}", f"{now:.3f}", seconds, cores, memory, int(draw.random() < 0.2)])
    return paths
