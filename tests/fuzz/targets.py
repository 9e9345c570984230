"""Every target, and how one case of it is run.

A target takes seeded dice and an empty folder. It may return, or raise a SeatrialError. All else is a finding.
"""

import os
import random
from unittest import mock

from seatrial import SeatrialError
from seatrial.base import limits
from tests.fuzz import files, objects, tools, values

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
        *(objects.backlogs, objects.histories, tools.analyses, tools.requests),
    ],
}
TARGETS = {target.__name__: target for targets in _BY_WEIGHT.values() for target in targets}
WEIGHTS = {target.__name__: weight for weight, targets in _BY_WEIGHT.items() for target in targets}
"""A target's share of the time."""
# Work just under the usual limits takes minutes, which could not be told from a hang.
_LOW_LIMITS = {
    f"SEATRIAL_MAX_{name}": "2000" for name in ("REPLICAS", "PODS", "TABLE_PODS", "TABLE_NODES", "LOAD_POINTS")
}


def run_case(name, seed, folder):
    """Whether the input was accepted."""
    try:
        with mock.patch.dict(os.environ, _LOW_LIMITS):
            TARGETS[name](random.Random(f"{name}/{seed}"), folder)
    except SeatrialError as error:
        assert str(error).strip(), "an error without a text"
        return False
    finally:
        limits.load()
    return True
