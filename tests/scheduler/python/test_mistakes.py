import copy
import json
import sys

import pytest

from seatrial import InputError, SeatrialError, Simulation
from seatrial.plugin import Plugin, PluginError, running_plugin
from seatrial.scheduler.python.views import read_only
from tests.support.plugins import enabling, priority_class, run_with
from tests.support.scenes import Run, node, pod, timed

OBJECTS = [node("a"), node("b", cpu=8), pod("p"), timed(pod("q"), 5)]
HEAD = "from seatrial.plugin import *\nclass P(Plugin):\n    "


@pytest.fixture
def run_text(tmp_path):
    def run(text):
        (path := tmp_path / "p.py").write_text(HEAD + text)
        return Run(OBJECTS, plugins=[path], scheduler_config=enabling("P"))

    return run


@pytest.mark.parametrize(
    "change",
    [
        "pod.object['spec']['containers'][0]['image'] = 'x'",
        "pod.object.get('spec').get('containers').pop()",
        "{**node.object}['metadata']['labels'].update(a='b')",
        "node.object.copy()['status'].clear()",
        "[*node.object['status'].values()][0].clear()",
        "self.cluster.objects('Node')['a']['metadata'].setdefault('a', 1)",
    ],
)
def test_objects_cannot_be_changed(run_text, change):
    with pytest.raises(PluginError, match=r"cannot be changed.*line 3"):
        run_text(f"def filter(self, pod, node): {change}")


def test_a_read_only_object_is_plain_data_otherwise():
    original = pod("p")
    shown = read_only(original)
    assert json.loads(json.dumps(shown)) == shown == original
    copy.deepcopy(shown)["spec"]["containers"][0].clear()
    assert original == pod("p")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("def filter_nodes(self, pod, nodes): nodes.free('cpu') > 0", "filter_nodes only ever returned None"),
        ("def score_nodes(self, pod, nodes): nodes.free('cpu')", "score_nodes only ever returned None"),
        ("def score(self, pod, node): return 1 / node.free('cpu')", "only scores under 1"),
        ("def score(self, pod, node): return node.free('gpu')", "how much 'gpu'"),
        ("def score(self, pod, node): return len(self.cluster.objects('pods'))", "unknown kind 'pods'"),
        ("def score(self, pod, node): return len(self.cluster.objects('ConfigMap')) + node.free('a.io/b')", None),
        ("def score_nodes(self, pod, nodes): return {'p': None, 'q': 5}[pod.name]", None),
        ("def score(self, pod, node): return {'p': 0.5, 'q': 5}[pod.name]", None),
    ],
)
def test_what_has_no_effect_gets_a_warning(run_text, text, warning):
    warnings = run_text(text).summary["warnings"]
    assert [warning in each for each in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("def score_node(self, pod, node): pass", "name it score"),
        ("def queue_sort(self, pod, time): pass", "name it sort_key"),
        ("name = 3", "must be text"),
        ("@after('NodePorts', 'filter')\n    def hook(self, *_): pass", "decorator on its method hook"),
        ("def setup(self): self.retry_on = 'pod_added'", "retry_on of the plugin P"),
        ("def permit(self, pod, node): self.cluster.retry(pod.name)", "give the pod itself"),
        ("pass\n@after('NodePorts', 'filter')\ndef hook(pod, nodes, fits): fits[0] = False", "return that array"),
        ("pass\n@score_plugin\nclass Q: pass", "Q is a class"),
    ],
)
def test_a_mistake_is_named(run_text, text, fault):
    with pytest.raises(SeatrialError, match=fault):
        run_text(f"def filter(self, pod, node): pass\n    {text}")


def test_some_nodes_can_be_picked():
    simulation = Simulation([*OBJECTS, node("c")], plugins=[Sized], scheduler_config=enabling("Sized", args={"n": 3}))
    simulation.run()
    nodes = running_plugin(simulation, "Sized").cluster.nodes
    assert nodes.usage.sum(axis=0).tolist() == [2, 2, 2]
    assert nodes["b"] == nodes[1] and nodes["b"].as_nodes().allocatable("cpu").tolist() == [8000]
    assert nodes[nodes.allocatable("cpu") < 8000].names == nodes[::2].names == nodes[[0, 2]].names == ["a", "c"]
    assert "b" in nodes and "b" not in nodes[::2]
    with pytest.raises(KeyError):
        nodes[::2]["b"]


class Sized(Plugin):
    def setup(self):
        self.usage_shape = (self.args["n"],)

    def usage(self, pod, node):
        return [1] * self.args["n"]

    def filter(self, pod, node):
        return node.as_nodes().usage[0, 0] == 0


def test_picked_nodes_follow_a_what_if():
    classes = [priority_class("high", 9), priority_class("middle", 5)]
    residents = [pod("kept", on="a", priorityClassName="middle"), pod("low", on="b")]
    objects = [node("a"), node("b"), *classes, *residents, pod("p", priorityClassName="high")]
    assert run_with(Sized, objects, args={"n": 1}).pod("p", "node") == "b"


@pytest.mark.parametrize(
    "cell",
    [
        HEAD + "def filter(self, pod, node): return node.name == {!r}",
        "from seatrial.plugin import *\n@filter_plugin\ndef P(pod, node): return node.name == {!r}",
    ],
)
def test_a_checkpoint_keeps_the_plugin_that_a_notebook_has_since_redefined(cell, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := type(sys)("__main__"))
    exec(cell.format("a"), vars(notebook))
    simulation = Simulation(OBJECTS, plugins=[notebook.P], scheduler_config=enabling("P"))
    simulation.advance(1)
    earlier = simulation.checkpoint()
    exec(cell.format("b"), vars(notebook))
    for checkpoint in (earlier, simulation.checkpoint()):
        assert [row["node"] for row in Simulation.restore(checkpoint).run().pods] == ["a", "a"]
    assert Run(OBJECTS, plugins=[notebook.P], scheduler_config=enabling("P")).pod("q", "node") == "b"


@pytest.mark.parametrize(
    ("targets", "fault"),
    [(["no_such_module:P"], "cannot be loaded: ModuleNotFoundError"), (["a:P", "b:P"], "named P: a:P, b:P")],
)
def test_a_faulty_entry_point_is_named_only_if_it_is_enabled(targets, fault, tmp_path, monkeypatch):
    for number, target in enumerate(targets):
        (info := tmp_path / f"p{number}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: p{number}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[seatrial.plugins]\nP = {target}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert run_with(Sized, OBJECTS, args={"n": 1}).counts["scheduled"] == 2
    with pytest.raises(InputError, match=fault):
        Run(OBJECTS, scheduler_config=enabling("P"))


def test_the_exit_on_a_signal_is_not_blamed_on_the_plugin(run_text):
    with pytest.raises(SystemExit, match="143"):
        run_text("def filter(self, pod, node): raise SystemExit(143)")
    with pytest.raises(PluginError, match="SystemExit: 1"):
        run_text("def filter(self, pod, node): raise SystemExit(1)")
