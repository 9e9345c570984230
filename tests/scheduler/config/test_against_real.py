"""The configuration loader beside the real kube-scheduler."""

import itertools
import json
import random
import subprocess
import time

import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.scheduler.config.loader import load_config
from seatrial.scheduler.plugins.registry import IN_TREE
from tests.support import config_cases as cases
from tests.support import config_mistakes as mistakes
from tests.support.config_cases import configuration, switch
from tests.support.paths import data_path
from tests.support.programs import program

pytestmark = pytest.mark.real


@pytest.fixture
def start(plane, tmp_path):
    """Runs kube-scheduler until it has built its profiles and written its configuration to `out.yaml`."""

    def run(document):
        file = tmp_path / "in.json"
        file.write_text(json.dumps({**document, "clientConnection": {"kubeconfig": str(plane.kubeconfig)}}))
        flags = [f"--config={file}", f"--write-config-to={tmp_path}/out.yaml", "--logging-format=json", "-v=2"]
        command = [program("kube-scheduler"), "--secure-port=0", *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    return run


def refusal(profile):
    try:
        load_config(configuration(profiles=[profile]), Warnings())
    except InputError as error:
        return str(error)
    return None


def random_profile(rng, name):
    plugins = {}
    for point in rng.sample(["multiPoint", "preEnqueue", "preFilter", "filter", "postFilter", "preScore", "score"], 3):
        able = [plugin for plugin, points in IN_TREE.items() if point in (*points, "multiPoint")]
        enabled = [(each, rng.choice([None, 0, 4, 9])) for each in rng.sample(able, rng.randint(0, min(len(able), 4)))]
        plugins[point] = switch(*enabled, off=rng.sample([*able, "*"], rng.randint(0, 2)))
    return {"schedulerName": name, "plugins": plugins}


def test_plugins_run_in_the_same_order_with_the_same_weights(start):
    rng = random.Random(1)
    few = switch("DefaultBinder", "ImageLocality", ("NodeAffinity", 7), "PrioritySort", off=["*"])
    profiles = [{"schedulerName": "stock"}, {"schedulerName": "few", "plugins": {"multiPoint": few}}]
    profiles += [each for each in (random_profile(rng, f"p{n}") for n in range(200)) if refusal(each) is None]
    document = configuration(profiles=profiles)
    log = start(document).stderr.splitlines()
    real = [json.loads(line)["Plugins"] for line in log if "starts to work with those plugins" in line]

    ours = load_config(document, Warnings()).profiles
    assert len(real) == len(ours) > 50
    for profile, lists in zip(ours, real, strict=True):
        enabled = {point: lists[point[0].upper() + point[1:]]["Enabled"] or [] for point in profile.plugins}
        assert profile.plugins == {point: tuple(each["Name"] for each in enabled[point]) for point in enabled}
        assert profile.weights == {each["Name"]: each["Weight"] for each in enabled["score"]}


@pytest.mark.parametrize(
    "document",
    [
        configuration(),
        cases.with_curve((0, 0), (100, 10)),
        cases.with_strategy(type="MostAllocated", resources=[{"name": "example.com/gpu", "weight": 0}]),
        cases.with_args("DefaultPreemption", minCandidateNodesPercentage=0),
        cases.with_args("PodTopologySpread", defaultingType="List", defaultConstraints=[cases.CONSTRAINT]),
        cases.with_added_affinity(operator="Gt", values=["3"]),
        {
            **cases.with_args("NodeResourcesFit", ignoredResources=["example.com/own"]),
            "extenders": [{**cases.EXTENDER, "managedResources": [{"name": "a.io/b", "ignoredByScheduler": True}]}],
        },
    ],
)
def test_arguments_get_the_same_defaults(start, tmp_path, document):
    assert start(document).returncode == 0
    entries = yaml.safe_load((tmp_path / "out.yaml").read_text())["profiles"][0]["pluginConfig"]
    real = {
        each["name"]: {k: v for k, v in each["args"].items() if k not in ("apiVersion", "kind")} for each in entries
    }
    ours = load_config(document, Warnings()).profiles[0].args
    assert {name: {k: v for k, v in args.items() if v != []} for name, args in ours.items()} == real


@pytest.mark.parametrize("message", cases.REFUSED)
def test_what_we_refuse_does_not_start(start, message):
    assert start(cases.REFUSED[message]).returncode != 0


def test_mistyped_files_are_refused_or_accepted_alike(plane, tmp_path):
    def starts(text):
        (tmp_path / "typed.yaml").write_text(f"{text}clientConnection: {{kubeconfig: {plane.kubeconfig}}}\n")
        flags = ["--secure-port=0", f"--config={tmp_path}/typed.yaml", f"--write-config-to={tmp_path}/out.yaml"]
        return subprocess.run([program("kube-scheduler"), *flags], capture_output=True, timeout=60).returncode == 0

    texts = mistakes.REFUSED | mistakes.ACCEPTED
    assert [name for name, text in texts.items() if starts(text)] == list(mistakes.ACCEPTED)


def test_a_repeated_key_does_not_start(tmp_path):
    file = tmp_path / "twice.yaml"
    file.write_text(yaml.safe_dump(configuration(profiles=[])) + "profiles: []")
    command = [program("kube-scheduler"), "--secure-port=0", f"--config={file}"]
    assert 'key "profiles" already set' in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


@pytest.mark.parametrize("name", ["twins/simulator/export.json", "kube-scheduler-simulator/export-initial.json"])
def test_an_upgraded_document_is_one_that_the_real_scheduler_reads(start, name):
    export = json.loads(data_path(name).read_text())
    assert start(load_config(export, Warnings()).document).returncode == 0


def test_a_partly_disabled_plugin_is_refused_exactly_when_the_real_scheduler_fails_pods(plane):
    profiles = [
        {"schedulerName": "-".join((plugin, *off)).lower(), "plugins": {point: switch(off=[plugin]) for point in off}}
        for plugin, points in IN_TREE.items()
        # A pod that fits never gets to postFilter.
        for steps in [[point for point in points if point not in ("preEnqueue", "postFilter")]]
        for size in range(1, len(steps))
        for off in itertools.combinations(steps, size)
    ]
    labels = {"test": "partly-disabled"}
    status = {"capacity": {"cpu": "4", "memory": "4Gi", "pods": "500"}}
    nodes = [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status}
        for name in ("partly-a", "partly-b")
    ]
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": "default"},
            "spec": {"schedulerName": name, "nodeSelector": labels, "containers": [{"name": "main", "image": "web"}]},
        }
        for name in (profile["schedulerName"] for profile in profiles)
    ]
    for each in (*nodes, *pods):
        plane.create(each)
    plane.scheduler({"profiles": profiles})
    try:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not all(plane.get(pod)["status"].get("conditions") for pod in pods):
            time.sleep(0.3)
        reasons = {pod["metadata"]["name"]: plane.get(pod)["status"]["conditions"][0].get("reason") for pod in pods}
    finally:
        plane.stop("kube-scheduler")
        for each in (*pods, *nodes):
            plane.delete(each)
    refusals = {profile["schedulerName"]: refusal(profile) for profile in profiles}
    failing = {name for name, message in refusals.items() if message and "postFilter" not in message}
    assert reasons == {name: "SchedulerError" if name in failing else None for name in refusals}
