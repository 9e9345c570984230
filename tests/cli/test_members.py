import json
import shlex
import subprocess
import sys

from tests.support.fleets import node, pod
from tests.support.paths import ROOT

EXAMPLE = ROOT / "examples" / "federation"


def written(folder, **files):
    for name, objects in files.items():
        (folder / f"{name}.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def test_the_summary_suggests_a_question_that_works(seatrial, tmp_path):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    written(tmp_path, hub=[namespace], nodes=[node()], big=[pod("a", 99)], small=[pod("a")])
    members = [
        f"--member={each}" for each in ("east=nodes.json", "west=nodes.json", "west=big.json", "east=small.json")
    ]
    text = seatrial("replay", "hub.json", *members).stdout
    assert "2 pods on 2 nodes in 2 clusters" in text
    assert "west: Insufficient cpu" in text
    answer = seatrial(*shlex.split(text.splitlines()[-1])[1:]).stdout
    assert answer.startswith("shop/a in west has no node")
    assert "in east" not in answer
    table = seatrial("allocation", "hub.json", *members, "--at", "0", "--resource", "cpu").stdout
    assert [line.split()[1:3] for line in table.splitlines()[-3:]] == [
        ["CLUSTER", "NODE"],
        ["east", "node-1"],
        ["west", "node-1"],
    ]


def test_a_member_needs_a_name_and_a_source(seatrial):
    assert "NAME=SOURCE" in seatrial("replay", "hub.yaml", "--member", "east.yaml", status=2).stderr


def test_the_summary_tells_how_each_member_scaled(seatrial):
    members = [f"--member={name}={EXAMPLE / 'nodes.yaml'}" for name in ("east", "west", "north")]
    text = seatrial("replay", *(EXAMPLE / f"{name}.yaml" for name in ("workload", "central", "rush")), *members).stdout
    for words in ("shop/checkout: 6 to 42 replicas", "east   3 to 21 replicas", "hub down from 10m to 30m"):
        assert words in text


def test_in_the_example_only_the_distributed_design_scales_while_the_hub_is_down():
    done = subprocess.run([sys.executable, EXAMPLE / "compare.py"], capture_output=True, text=True, check=True)
    totals = {
        words[0]: [int(words[place - 1]) for place, word in enumerate(words) if word == "="]
        for words in map(str.split, done.stdout.splitlines())
    }
    assert (totals["7m"], totals["27m"], totals["32m"]) == ([12, 12], [42, 12], [42, 42])


def test_columns_are_those_of_the_members_tables_and_new_pods_may_be_piped_in(seatrial, tmp_path):
    written(tmp_path, hub=[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}])
    for name, size in (("east", 1), ("west", 4)):
        (tmp_path / f"{name}.csv").write_text(f"name,brawn,memory\nn1,{size},8Gi\n")
    words = ["hub.json", "--member=east=east.csv", "--member=west=west.csv", "--column=cpu=brawn", "-f", "-", "-ojson"]
    entries = json.loads(seatrial("explain", *words, input=json.dumps(pod("new", 2))).stdout)
    assert [(each["cluster"], each["node"]) for each in entries] == [("east", None), ("west", "n1")]
