import json
import pickle
import subprocess
import sys
import traceback

import numpy as np
import pytest

import seatrial
from seatrial import InputError, RealBackend, Simulation
from seatrial.base.warnings import Warnings
from seatrial.plugin import Plugin, PluginError, running_plugin
from seatrial.run.simulation import engine_of
from seatrial.scheduler.config.loader import load_config
from tests.support.commands import run
from tests.support.paths import ROOT
from tests.support.plugins import enabling, run_with
from tests.support.scenes import Run, node, pod, timed

EXAMPLES = ROOT / "examples"
OBJECTS = [node("a"), node("b"), *(timed(pod(f"p{n}"), n) for n in range(4))]
TURNS = """\
from seatrial.plugin import Plugin

class Turns(Plugin):
    turn = 0

    def filter(self, pod, node):
        return node.name == "aab"[self.turn % 3]

    def reserve(self, pod, node):
        self.turn += 1
"""


class Turns(Plugin):
    def __init__(self, order="aab"):
        self.order = list(order)

    def filter(self, pod, node):
        return node.name == self.order[0]

    def reserve(self, pod, node):
        self.order.append(self.order.pop(0))


def placed(simulation):
    return "".join(row["node"] for row in simulation.run().pods)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "turns.py"
    path.write_text("\ufeff" + TURNS, newline="\r\n")
    return path


@pytest.mark.parametrize("form", ["file", "class", "instance"])
def test_checkpoints_and_reruns_have_their_own_state(form, file):
    plugin = {"file": file, "class": Turns, "instance": Turns()}[form]
    simulation = Simulation(OBJECTS, plugins=[plugin], scheduler_config=enabling("Turns"))
    simulation.advance(1)
    checkpoint = simulation.checkpoint()
    assert placed(simulation) == placed(Simulation.restore(checkpoint)) == "aaba"
    assert seatrial.explain(simulation, "p2")[0]["node"] == "b"
    assert placed(Simulation(OBJECTS, plugins=[plugin], scheduler_config=enabling("Turns"))) == "aaba"


def test_another_process_goes_on_from_a_checkpoint_without_the_file(file):
    simulation = Simulation(OBJECTS, plugins=[file], scheduler_config=enabling("Turns"))
    simulation.advance(1)
    file.unlink()
    code = (
        "import pickle, sys, seatrial; simulation = seatrial.Simulation.restore(pickle.load(sys.stdin.buffer)); "
        "print(''.join(row['node'] for row in simulation.run().pods))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(simulation.checkpoint()), capture_output=True
    )
    assert done.stdout == b"aaba\n", done.stderr


def test_what_cannot_be_saved_is_named():
    simulation = Simulation(OBJECTS, plugins=[Turns], scheduler_config=enabling("Turns"))
    running_plugin(simulation, "Turns").key = lambda: 0
    with pytest.raises(InputError, match="the plugin Turns cannot be saved"):
        simulation.checkpoint()


def test_a_new_configuration_tells_its_plugins_of_the_pods_so_far():
    class Count(Plugin):
        def usage(self, pod, node):
            return 1

    simulation = Simulation([node("a"), pod("p"), pod("q")])
    simulation.run()
    engine_of(simulation).cluster.scheduler.reconfigure(load_config(enabling("Count"), Warnings(), plugins=[Count]))
    assert running_plugin(simulation, "Count").cluster.nodes[0].usage == 2


def test_an_installed_plugin_is_loaded_when_named_but_not_by_a_posted_configuration(tmp_path, monkeypatch):
    (tmp_path / "installed_turns.py").write_text(TURNS)
    (info := tmp_path / "turns-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: turns\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[seatrial.plugins]\nRota = installed_turns:Turns\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="does not have these plugins: Rota"):
        load_config(enabling("Rota"), Warnings(), may_read_files=False)
    assert "installed_turns" not in sys.modules
    assert placed(Simulation(OBJECTS, scheduler_config=enabling("Rota"))) == "aaba"
    del sys.modules["installed_turns"]


def test_a_posted_configuration_does_not_read_a_file_again(file):
    load_config(enabling("Turns"), Warnings(), plugins=[file])
    file.write_text("raise ValueError")
    assert (
        load_config(enabling("Turns"), Warnings(), plugins=[file], may_read_files=False).profiles[0].args["Turns"] == {}
    )


def test_a_plugin_that_nothing_enables_is_named():
    assert "Turns" in Run(OBJECTS, plugins=[Turns]).warning("no profile enables")
    with pytest.raises(InputError, match="did you mean Turns"):
        Run(OBJECTS, plugins=[Turns], scheduler_config=enabling("Turn"))


def test_the_real_backend_takes_none():
    with pytest.raises(InputError, match="only in the built-in scheduler"):
        Simulation(OBJECTS, plugins=[Turns], backend=RealBackend())


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("x = 1\ny = (", r"SyntaxError.*line 2"),
        ("x = 1\nimport no_such_module", r"ModuleNotFoundError.*turns.py, line 2"),
        ("def score(pod, node): return 1", "has no plugin"),
        (TURNS.replace("def reserve", "def postFilter"), "name it post_filter"),
        (TURNS.replace("class Turns", "class NodePorts"), "name of a built-in plugin"),
    ],
)
def test_a_faulty_file_is_named(file, text, fault):
    file.write_text(text)
    with pytest.raises(InputError, match=fault):
        Simulation(OBJECTS, plugins=[file])


@pytest.mark.parametrize(
    ("method", "answer", "fault"),
    [
        ("score", 101, "the score 101 for node a"),
        ("score", -1, "the score -1 for node a"),
        ("score", None, "returned None; return a number"),
        ("score_nodes", [1, 2, 3], "array of 2 numbers"),
        ("score_nodes", np.array([1, np.nan]), "NaN"),
        ("filter", 1, "return True or None"),
        ("filter_nodes", np.array([1, 0]), "array of 2 booleans"),
        ("permit", 30, "return True or None"),
        ("usage", 0.5, "whole numbers"),
    ],
)
def test_a_wrong_answer_is_an_error(method, answer, fault):
    plugin = type("Odd", (Plugin,), {method: lambda self, pod, nodes: answer})
    with pytest.raises(
        PluginError, match=rf"Odd failed in {method} for pod default/p0.*{fault}.*test_loading.py, line"
    ):
        run_with(plugin, OBJECTS)


def test_an_exception_names_plugin_pod_moment_and_line(file, tmp_path):
    file.write_text(TURNS.replace("% 3", "% 4"))
    with pytest.raises(PluginError) as caught:
        Run(OBJECTS, plugins=[file], scheduler_config=enabling("Turns"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.plugin, error.pod, error.time % 10**10) == ("Turns", "default/p3", 3 * 10**9)
    assert [frame.filename for frame in traceback.extract_tb(caught.value.__cause__.__traceback__)] == [str(file)]
    (objects := tmp_path / "objects.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": OBJECTS})
    )
    (config := tmp_path / "config.json").write_text(json.dumps(enabling("Turns")))
    said = run("replay", objects, "--plugin", file, "--scheduler-config", config, status=1).stderr
    assert "the plugin Turns failed in filter for pod default/p3 on node a, 3s into the run" in said
    assert f"IndexError: string index out of range ({file}, line 7)" in said


def test_the_two_forms_of_the_guide_agree_and_change_the_result():
    shop, folder = EXAMPLES / "shop.jsonl.gz", EXAMPLES / "plugins"
    nodes = [
        [
            row["node"]
            for row in Simulation(shop, plugins=[folder / name], scheduler_config=folder / "pack.yaml").run().pods
        ]
        for name in ("pack.py", "pack_fast.py")
    ]
    assert nodes[0] == nodes[1] != [row["node"] for row in Simulation(shop).run().pods]
