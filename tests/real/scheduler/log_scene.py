"""One scene with every kind of line that seatrial reads in a stock scheduler's log.

`python -m tests.real.scheduler.log_scene NAME [BINARY]` runs it and writes `logs/NAME.log`. Without a binary, NAME
is the version of Kubernetes to run.
"""

import sys
from pathlib import Path

from seatrial import RealBackend, Simulation
from seatrial.real.scheduler import klog
from tests.support.config_cases import configuration
from tests.support.plugins import priority_class
from tests.support.scenes import node, pod, timed

LOGS = Path(__file__).with_name("logs")
_FILES = (b"schedule_one", b"eventhandlers", b"preemption", b"executor", b"default_binder", b"scheduling_queue")
_FILES += (b"active_queue", b"backoff_queue", b"binder")
_FAILING = "example.com/failing"


def scene():
    unlucky = pod("unlucky", 0)
    unlucky["spec"]["containers"][0]["resources"]["limits"] = {_FAILING: "1"}
    return [
        node("small", 4),
        node("large", 8),
        priority_class("high", 9),
        pod("scored", 3, terminationGracePeriodSeconds=5),
        pod("gated", schedulingGates=[{"name": "example.com/hold"}]),
        timed(pod("urgent", 8, priorityClassName="high"), 10, run_for=20),
        timed(pod("wide", 6), 20),
        timed(unlucky, 60, 70),
    ]


def simulation(**options):
    """The extender's address is no URL that Go can call, so it fails at once and reaches nothing."""
    extender = {"urlPrefix": "none", "filterVerb": "filter"}
    extender["managedResources"] = [{"name": _FAILING, "ignoredByScheduler": True}]
    backend = RealBackend(allow_extenders=True, **options)
    return Simulation(scene(), scheduler_config=configuration(extenders=[extender]), backend=backend)


def lines_of(running):
    """Those of the queue and the scheduling cycle, understood or not."""
    with Path(running.kubeconfig).with_name("scheduler.log").open("rb") as log:
        headers = filter(None, map(klog.HEADER.match, klog.records(log)))
        return b"".join(
            each.string
            for each in headers
            if (each["file"].startswith(_FILES) or b" on permit" in each.string)
            and b"seatrial-marker" not in each.string
        )


if __name__ == "__main__":
    name, *binary = sys.argv[1:]
    with simulation(**{"scheduler_binary": binary[0]} if binary else {"kubernetes_version": name}) as running:
        result = running.run()
        print(name, [(row["name"], row["node"], row["scheduled"]) for row in result.pods], *result.warnings, sep="\n")
        (LOGS / f"{name}.log").write_bytes(lines_of(running))
