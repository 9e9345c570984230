"""Every target, and how one case of it is run.

A target takes seeded dice and an empty folder. It may return, or raise a SeatrialError. All else is a finding.
"""

import random

from seatrial import SeatrialError
from tests.fuzz import files, objects, values

_BY_WEIGHT = {
    1: [
        *(values.quantities, values.durations, values.moments, values.schedules, values.selectors, values.patches),
        *(values.gates, files.yaml_text, files.kubeconfigs, files.serve_settings),
    ],
    3: [
        *(values.jq, values.cel, values.templates, files.manifests, files.dumps, files.tables, files.series),
        *(files.parquet, files.recordings, files.simkube, files.kwok, files.scheduler_configs, objects.gangs),
    ],
    8: [
        *(objects.pods, objects.volumes, objects.workloads, objects.stages, objects.autoscalers, objects.members),
        objects.histories,
    ],
}
TARGETS = {target.__name__: target for targets in _BY_WEIGHT.values() for target in targets}
WEIGHTS = {target.__name__: weight for weight, targets in _BY_WEIGHT.items() for target in targets}
"""A target's share of the time."""


def run_case(name, seed, folder):
    """Whether the input was accepted."""
    try:
        TARGETS[name](random.Random(f"{name}/{seed}"), folder)
    except SeatrialError as error:
        assert str(error).strip(), "an error without a text"
        return False
    return True
