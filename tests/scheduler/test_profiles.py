"""A built-in plugin is one module and one line of the registry, and may serve any extension point."""

import subprocess
import sys
from types import SimpleNamespace

from seatrial.scheduler.framework.interface import FrameworkPlugin, Wait
from seatrial.scheduler.plugins import registry
from tests.support.scenes import Run, node, pod


def test_a_built_in_plugin_runs_at_reserve_permit_and_post_bind(monkeypatch):
    bound = []

    class Picky(FrameworkPlugin):
        def reserve(self, pod, row):
            return "not this one" if "refuse" in pod.signature.labels else None

        def permit(self, pod, row):
            return Wait(5) if "wait" in pod.signature.labels else None

        def post_bind(self, pod, row):
            bound.append((pod.key, pod.obj["spec"]["nodeName"]))

    points = ("reserve", "permit", "postBind")
    monkeypatch.setitem(sys.modules, "seatrial.scheduler.plugins.picky", SimpleNamespace(Picky=Picky))
    monkeypatch.setitem(registry.PLUGINS, "Picky", registry.Registration("picky", points))
    monkeypatch.setitem(registry.IN_TREE, "Picky", points)
    run = Run([node("a"), pod("refused", 1, {"refuse": ""}), pod("waits", 1, {"wait": ""}), pod("plain")])
    assert bound == [("default/plain", "a")]
    assert run.pod("refused", "message") == "0/1 nodes are available: 1 not this one."
    assert "timeout after waiting 5s at plugin Picky" in run.pod("waits", "message")


def test_a_plugin_that_no_profile_runs_is_not_loaded():
    code = f"import sys, seatrial; seatrial.Simulation([{node('a')}, {pod('p')}]).run(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "plugins.node_ports" in loaded
    assert not [
        part
        for part in ("coscheduling", "scheduler.python", "scheduler.extenders", "scheduler.snapshot")
        if part in loaded
    ]
