import csv
import random
import runpy
import statistics
from collections import Counter

import pytest
import yaml

from seatrial import Simulation
from seatrial.plugin import PluginError, running_plugin
from tests.support.commands import run
from tests.support.paths import ROOT, data_path
from tests.support.plugins import noted
from tests.support.scenes import node, pod

EXAMPLE = ROOT / "examples" / "gpu-sharing"
PLUGIN = EXAMPLE / "gpu_share.py"
GPU = "nvidia.com/gpu"


def machine(name, cards, cpu=64, model="T4"):
    made = node(name, cpu, {"nvidia.com/gpu.product": model})
    made["status"]["allocatable"][GPU] = str(cards)
    return made


def job(name, share=1000, cards=1, cpu=1, on=None, **annotations):
    made = pod(name, cpu, on=on)
    made["spec"]["containers"][0]["resources"]["limits"] = {GPU: str(cards)}
    return noted(made, gpu_milli=share, **annotations)


def simulate(policy, objects, **args):
    config = yaml.safe_load((EXAMPLE / f"{policy}.yaml").read_text())
    config["profiles"][0]["pluginConfig"][0]["args"] |= args
    simulation = Simulation(objects, plugins=[PLUGIN], scheduler_config=config)
    simulation.run()
    return simulation


def cards_of(simulation):
    nodes = running_plugin(simulation, "GpuShare").cluster.nodes
    return {each.name: f"{at.name}:{each.annotations.get('gpu_cards')}" for at in nodes for each in at.pods}


def test_best_fit_takes_the_fullest_node_and_card_that_have_room():
    jobs = [job("p", 600), job("q", 700), job("r", 300), job("s", 400), job("t", cards=2), job("u", 100)]
    late = [job("too-many", cards=2), job("whole"), job("left", 901)]
    placed = cards_of(simulate("best-fit", [machine("big", 4), machine("small", 2), *jobs, *late]))
    assert placed == {
        "p": "small:0",
        "q": "small:1",
        "r": "small:1",
        "s": "small:0",
        "t": "big:0,1",
        "u": "big:2",
        "whole": "big:3",
    }


@pytest.mark.parametrize(("policy", "card"), [("best-fit", "a:0"), ("fgd", "a:1")])
def test_fgd_leaves_room_that_a_typical_pod_can_use(policy, card):
    there = [job("half", 500, on="a", gpu_cards=0), job("some", 300, on="a", gpu_cards=1)]
    typical = [{"cpu": 1000, "cards": 1, "share": 500}]
    assert cards_of(simulate(policy, [machine("a", 2), *there, job("p", 200)], typicalPods=typical))["p"] == card


def test_fgd_scores_follow_the_definition_of_a_fragment():
    example, draw = runpy.run_path(str(PLUGIN)), random.Random(1)
    demand = example["Demand"]
    kinds = [demand(8000), demand(4000, 1, 300), demand(16000, 1, 800, ("A",)), demand(8000, 1), demand(20000, 2)]
    objects = [machine(f"n{n}", draw.choice([2, 4, 8]), draw.randint(20, 40), draw.choice("AB")) for n in range(30)]
    objects += [job(f"p{n}", draw.choice([200, 450, 1000]), on=f"n{n % 30}") for n in range(60)]
    plugin = running_plugin(simulate("fgd", objects), "GpuShare")
    nodes, workload = plugin.cluster.nodes, example["Workload"](Counter(kinds), 8)

    def fragments(cpu, free, model):
        def lost(kind):
            big_enough = [room for room in free if room >= kind.share]
            fits = 0 < kind.cards <= len(big_enough) and kind.cpu <= cpu and model in (kind.models or [model])
            return sum(free) - fits * sum(big_enough)

        return statistics.mean(map(lost, kinds))

    checked = 0
    for kind in kinds:
        gains = workload.gains(kind, nodes, plugin._free(nodes))
        for position, each in enumerate(nodes):
            free = (1000 - each.usage[: each.allocatable(GPU)]).tolist()
            roomy = [card for card, room in enumerate(free) if room >= kind.share]
            choices = {card: [card] for card in roomy} if kind.share < 1000 else {0: roomy[: kind.cards]}
            cpu, model = each.free("cpu"), each.labels["nvidia.com/gpu.product"]
            for row, taken in choices.items():
                if len(taken) == kind.cards and cpu >= kind.cpu:
                    left = [room - kind.share * (card in taken) for card, room in enumerate(free)]
                    expected = fragments(cpu, free, model) - fragments(cpu - kind.cpu, left, model)
                    assert gains[row, position] == pytest.approx(expected, abs=1e-6)
                    checked += 1
    assert checked > 200


@pytest.mark.parametrize("policy", ["best-fit", "fgd"])
def test_a_plain_replay_of_tables_shares_a_card_and_gives_it_back(policy, tmp_path):
    (tmp_path / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\nn,8000,8192,1,T4\n")
    rows = "".join(f"p{n},1000,1024,1,500,0,{10 + n}\n" for n in range(3))
    (tmp_path / "jobs.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli,submit_time,duration\n" + rows)
    options = ["--plugin", PLUGIN, "--scheduler-config", EXAMPLE / f"{policy}.yaml", "--out", tmp_path / "out"]
    run("replay", tmp_path / "nodes.csv", tmp_path / "jobs.csv", *options)
    with (tmp_path / "out" / "pods.csv").open() as file:
        assert [float(row["scheduled"]) for row in csv.DictReader(file)] == [0, 0, 10]


@pytest.mark.parametrize(
    ("objects", "args", "fault"),
    [
        ([], {"scoring": "best"}, "must be FGD or BestFit"),
        ([], {"tie": "name"}, "tie is not one of the args"),
        ([job("p", 1500)], {}, "must be from 1 to 1000"),
        ([machine("b", 16), job("p")], {}, "b has 16 GPUs; set the arg maxCards"),
    ],
)
def test_faults_are_named(objects, args, fault):
    with pytest.raises(PluginError, match=fault):
        simulate("fgd", [machine("a", 2), *objects], **args)


@pytest.mark.parametrize("policy", ["best-fit", "fgd"])
def test_equal_halves_of_cards_fill_every_card(policy):
    example, folder = runpy.run_path(str(EXAMPLE / "fill.py")), data_path("twins/gpu-trace")
    nodes, pods = (example["read"](folder / f"openb_{name}.csv") for name in ("node_list_all_node", "pod_list_default"))
    halves = [pods[1] | {"gpu_milli": "500"}]
    assert example["fill"](nodes, halves, policy, 42, {"typicalPods": example["typical_pods"](halves)})[-1] == 100


@pytest.mark.parametrize(("policy", "published"), [("best-fit", 93.08), ("fgd", 95.39)])
@pytest.mark.long
def test_the_alibaba_nodes_fill_as_in_the_paper(policy, published):
    example, folder = runpy.run_path(str(EXAMPLE / "fill.py")), data_path("alibaba-gpu-2023")
    nodes, pods = (example["read"](folder / f"openb_{name}.csv") for name in ("node_list_gpu_node", "pod_list_default"))
    allocated = example["fill"](nodes, pods, policy, 42, {"typicalPods": example["typical_pods"](pods)})
    assert allocated[-1] == pytest.approx(published, abs=0.5)
