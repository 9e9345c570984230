"""The two designs of federated autoscaling side by side, under one load and one hub outage.

Run it with `python examples/federation/compare.py`. With a folder as its argument, it also writes both results there.
"""

import sys
from pathlib import Path

import seatrial

HERE = Path(__file__).parent
MEMBERS = dict.fromkeys(("east", "west", "north"), HERE / "nodes.yaml")
DESIGNS = ("distributed", "central")


def run(design):
    hub = [HERE / "workload.yaml", HERE / f"{design}.yaml", HERE / "rush.yaml"]
    return seatrial.Simulation(hub, members=MEMBERS).run(until="1h")


def replicas_at(result, seconds):
    desired = {row["cluster"]: row["desired"] for row in result.replicas if row["time"] <= seconds}
    return f"{sum(desired.values()):>2} = {' + '.join(str(desired[name]) for name in MEMBERS)}"


def print_row(*cells):
    print("{:<22}{:<7}{:<20}{}".format(*cells))


results = [run(design) for design in DESIGNS]
outage = results[0].summary["outages"][0]
print_row("replicas at", "hub", *DESIGNS)
for minute in (2, 7, 12, 17, 22, 27, 32, 47, 57):
    hub = "down" if outage["from"] <= minute * 60 < outage["to"] else "up"
    print_row(f"{minute}m", hub, *(replicas_at(result, minute * 60) for result in results))
loads = [result.summary["autoscaling"][0]["load_per_pod"]["cpu"]["p95"] for result in results]
print_row("cpu per pod, p95", "", *(f"{load * 1000:.0f}m" for load in loads))

for folder in sys.argv[1:]:
    for design, result in zip(DESIGNS, results, strict=True):
        result.write(Path(folder) / design)
