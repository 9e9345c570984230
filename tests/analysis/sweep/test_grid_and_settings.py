import pytest

from seatrial.analysis.sweep.grid import parse_nodes, parse_seeds, parse_settings
from seatrial.analysis.sweep.settings import with_values
from seatrial.base.warnings import Warnings
from seatrial.scheduler.config.loader import load_config
from tests.support.sweeps import invoke, small_cluster, tripping

FIT = "NodeResourcesFit"


def profile(*texts, base=None):
    values = [(each.path, each.values[0]) for each in parse_settings(texts)]
    return load_config(with_values(load_config(base, Warnings()), values, ""), Warnings()).profiles[0]


def test_lists_and_ranges():
    assert [*map(str, parse_nodes(["10..30:10, 50%", "0.5X..1x:0.25"]))] == ["10", "20", "30", "0.5x", "0.75x", "1x"]
    assert (parse_seeds("3", 5), parse_seeds("7,1..2", 0)) == ([5, 6, 7], [7, 1, 2])
    assert parse_settings(["a=1..2,true,Most", "a=[1, 2],{b: 1}"])[0].values == [1, 2, True, "Most", [1, 2], {"b": 1}]


def test_a_weight_changes_alone_and_zero_means_no_score():
    stock = load_config(None, Warnings()).profiles[0]
    assert profile(f"{FIT}.weight=7").weights == stock.weights | {FIT: 7}
    assert profile("TaintToleration.enabled=true") == stock
    without = profile(f"{FIT}.weight=0")
    assert FIT not in without.weights and FIT in without.plugins["filter"]
    assert FIT not in profile(f"{FIT}.enabled=false").plugins["filter"]


def test_a_plugin_that_sorts_the_queue_changes_places_with_the_stock_one(shop):
    assert profile("Coscheduling.enabled=true").plugins["queueSort"] == ("Coscheduling",)
    without = profile("Coscheduling.enabled=false", base=shop.parent / "plugins" / "coscheduling.yaml")
    assert without == load_config(None, Warnings()).profiles[0]


def test_a_value_wins_over_what_the_file_says_at_a_deeper_level():
    own = {"percentageOfNodesToScore": 5, "plugins": {"score": {"enabled": [{"name": FIT, "weight": 2}]}}}
    changed = profile("percentageOfNodesToScore=40", f"{FIT}.weight=9", base={"profiles": [own]})
    assert (changed.percentage_of_nodes_to_score, changed.weights[FIT]) == (40, 9)


@pytest.mark.parametrize("path", ["scoringStrategy.resources.cpu", "args.scoringStrategy.resources[0]"])
def test_one_part_of_an_argument_keeps_the_defaults_of_the_rest(path):
    resources = [{"name": "cpu", "weight": 5}, {"name": "memory", "weight": 1}]
    strategy = profile(f"{FIT}.{path}.weight=5").args[FIT]["scoringStrategy"]
    assert strategy == {"type": "LeastAllocated", "resources": resources}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--set NodeResourceFit.weight=1", f"did you mean {FIT}?"),
        ("--set percentageOfNodeToScore=1", "did you mean percentageOfNodesToScore?"),
        (f"--set {FIT}.wieght=1", "has no argument wieght"),
        (f"--set {FIT}.scoringStrategy.typ=MostAllocated", "did you mean type?"),
        (f"--set {FIT}.scoringStrategy.type=MostAllocated,Most", "scoringStrategy.type=Most:"),
        (f"--set {FIT}.scoringStrategy.resources.gpu.weight=1", "it has cpu, memory"),
        (f"--set {FIT}.weight=1,1.5", "whole number"),
        (f"--set profiles.0.plugins=3 --set {FIT}.weight=1", "must be a map"),
        ("--set NodePorts.weight=2", "gives no score"),
        ("--set percentageOfNodesToScore=50,101", "percentageOfNodesToScore=101:"),
        ("--set percentageOfNodesToScore", "PATH=VALUE"),
        ("--set a=[1", "cannot read"),
        ("--nodes 0", "above 0"),
        ("--nodes 1.5", "write 1.5x"),
        ("--nodes 9999999", "over 100,000, which is the limit"),
        ("--load nan", "takes factors"),
        ("--seeds 1..99999999999", "over 10,000, which is the limit"),
        ("--nodes 1..200 --load 1..200", "120,000 runs (200 x 200 x 3), over 10,000"),
        ("--until soon", "soon"),
        ("--figure pods.pendng", "did you mean pods.pending?"),
        ("--figure nodes", "called node_count"),
        ("--figure node_cont", "did you mean node_count?"),
        ("--scheduler-config missing.yaml", "missing.yaml: no such file"),
        ("missing.csv", "missing.csv: no such file"),
    ],
)
def test_a_mistake_is_named_before_anything_is_run_or_written(tmp_path, options, said):
    done = invoke(small_cluster(tmp_path), *options.split(), "--out", tmp_path / "out", status=2)
    assert said in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("argument", ["stagee", "signal"])
def test_a_python_plugins_misspelt_argument_is_named(tmp_path, argument):
    done = invoke(small_cluster(tmp_path), *tripping(tmp_path, "pass"), "--set", f"Trip.{argument}=1", status=2)
    assert f"--set Trip.{argument}=1: " in done.stderr
