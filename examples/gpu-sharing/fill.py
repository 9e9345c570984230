"""Fills the GPU nodes of Alibaba's 2023 trace to 130%, and prints the share of GPU capacity that is allocated."""

import argparse
import csv
import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

import seatrial
from seatrial.plugin import running_plugin

HERE = Path(__file__).parent
POLICIES = ("best-fit", "fgd")
DEMANDS = (1.0, 1.3)
"""Requests so far, as a share of capacity, at which allocation is read."""
POD_COLUMNS = ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec")


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def arrivals(pods, capacity, draws):
    """The list in a random order, and then random copies. Gives the rows, and the second of each of DEMANDS."""
    shuffled, rows, moments, asked = draws.sample(pods, len(pods)), [], {}, 0
    while asked <= DEMANDS[-1] * capacity:
        second = len(rows)
        pod = shuffled[second] if second < len(pods) else draws.choice(pods)
        rows.append({"job": f"pod-{second}", "submit_time": second, **{name: pod[name] for name in POD_COLUMNS}})
        asked += int(pod["num_gpu"]) * int(pod["gpu_milli"])
        moments |= {demand: second for demand in DEMANDS if asked <= demand * capacity}
    return rows[:-1], moments.values()


def typical_pods(pods):
    counts = Counter((pod["cpu_milli"], pod["num_gpu"], pod["gpu_milli"], pod["gpu_spec"]) for pod in pods)
    return [
        {
            "cpu": int(cpu),
            "cards": int(cards),
            "share": int(share),
            "models": spec.replace("|", " ").split(),
            "count": n,
        }
        for (cpu, cards, share, spec), n in counts.items()
    ]


def fill(nodes, pods, policy, seed, args):
    """The percentage allocated at each of DEMANDS."""
    draws, capacity = random.Random(seed), 1000 * sum(int(node["gpu"]) for node in nodes)
    jobs, moments = arrivals(pods, capacity, draws)
    # Ties go to the first name, so each seed has its own order of names.
    shuffled = enumerate(draws.sample(nodes, len(nodes)))
    nodes = [{**node, "sn": f"node-{number:05}", "max_pods": 1001} for number, node in shuffled]
    config = yaml.safe_load((HERE / f"{policy}.yaml").read_text())
    config["profiles"][0]["pluginConfig"][0]["args"] |= args
    with tempfile.TemporaryDirectory() as folder:
        sources = [write(Path(folder, "nodes.csv"), nodes), write(Path(folder, "jobs.csv"), jobs)]
        simulation = seatrial.Simulation(sources, scheduler_config=config, plugins=[HERE / "gpu_share.py"], seed=seed)
        allocated = []
        for moment in moments:
            simulation.advance(moment)
            allocated.append(100 * running_plugin(simulation, "GpuShare").cluster.nodes.usage.sum() / capacity)
    return allocated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the openb_*.csv files")
    parser.add_argument("--pods", default="default", help="which openb_pod_list_*.csv (default: %(default)s)")
    parser.add_argument("--policy", choices=POLICIES, help="only this one")
    parser.add_argument("--seeds", type=int, nargs="+", default=[42], metavar="N")
    parser.add_argument("--ties", choices=("name", "random"), default="name", help="which of the best nodes is taken")
    parser.add_argument("--learn", action="store_true", help="do not tell FGD the pod list beforehand")
    options = parser.parse_args()
    try:
        nodes = read(options.data / "openb_node_list_gpu_node.csv")
        pods = read(options.data / f"openb_pod_list_{options.pods}.csv")
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")
    args = {"ties": options.ties, "typicalPods": None if options.learn else typical_pods(pods)}
    line = "{:<10}{:<6}{:>9}{:>9}"
    print(line.format("policy", "seed", *(f"at {demand:.0%}" for demand in DEMANDS)))
    for policy in [options.policy] if options.policy else POLICIES:
        runs = []
        for seed in options.seeds:
            runs.append(fill(nodes, pods, policy, seed, args))
            print(line.format(policy, seed, *(f"{each:.2f}" for each in runs[-1])), flush=True)
        if len(runs) > 1:
            print(line.format(policy, "mean", *(f"{statistics.mean(each):.2f}" for each in zip(*runs, strict=True))))


if __name__ == "__main__":
    try:
        main()
    except seatrial.SeatrialError as error:
        sys.exit(f"error: {error}")
