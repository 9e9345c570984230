import os
import subprocess
import sys

import pytest


@pytest.fixture
def seatrial(tmp_path):
    """Runs the real command in a process of its own, in an empty folder."""

    def run(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "seatrial", *map(str, arguments)],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": ""} | options,
            cwd=tmp_path,
            env=os.environ | {"COLUMNS": "80", "PYTHONIOENCODING": "utf-8"} | (env or {}),
            encoding="utf-8",
            timeout=120,
        )
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def cluster(tmp_path):
    """One node of two cores. `second` waits until `first` has gone, and `huge` never fits."""
    pod = """---
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: shop, annotations: {%s}}
spec:
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: app, resources: {requests: {cpu: %s}}}]
"""
    node = """apiVersion: v1
kind: Node
metadata: {name: small}
status: {allocatable: {cpu: 2, memory: 4Gi, pods: 10}}
"""
    pods = [
        ("first", "seatrial.io/delete-at: 60s", "1500m"),
        ("second", "seatrial.io/create-at: 10s", "1"),
        ("huge", "seatrial.io/create-at: 20s", "64"),
    ]
    (tmp_path / "my cluster.yaml").write_text(node + "".join(pod % each for each in pods))
    (tmp_path / "new.yaml").write_text(pod % ("tiny", "", "100m") + pod % ("big", "", "3"))
    return "my cluster.yaml"
