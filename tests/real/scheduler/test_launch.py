import json

import pytest

from seatrial import InputError, RealBackend, Simulation
from seatrial.base.warnings import Warnings
from seatrial.real.scheduler import launch
from seatrial.scheduler.config.loader import load_config
from tests.support.scenes import node

HEADER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}


def with_plugin(**args):
    plugins = {"multiPoint": {"enabled": [{"name": "Ours"}]}}
    profile = {"schedulerName": "ours", "plugins": plugins, "pluginConfig": [{"name": "Ours", "args": args}]}
    return {**HEADER, "profiles": [profile]}


@pytest.mark.parametrize(
    "arg",
    [
        "--kubeconfig=prod",
        "--kubeconfig",
        "--master=https://127.0.0.1:1",
        "--config",
        "--authentication_kubeconfig=prod",
        "--write-config-to=x",
        "--leader-elect=true",
        "--logging-format=text",
        "-v=2",
        "-v2",
    ],
)
def test_flags_that_redirect_the_scheduler_or_silence_its_log_are_refused(arg):
    launch.check_args(["--feature-gates=A=true", "--my-config", "config"])
    with pytest.raises(InputError, match="--scheduler-arg"):
        launch.check_args(["--feature-gates=A=true", arg])


def test_the_copy_keeps_the_plugins_and_takes_our_connection_everywhere():
    document = with_plugin(kubeConfigPath="prod", masterUrl="https://prod", more=[{"kube_config": "prod"}], weight=3)
    document["clientConnection"] = {"kubeconfig": "prod"}
    config = load_config(document, Warnings(), runner="own")
    launch.check_services(config)

    copy = launch.confined(config.document, "ours")

    assert copy["profiles"] == with_plugin(kubeConfigPath="ours", more=[{"kube_config": "ours"}], weight=3)["profiles"]
    assert (copy["clientConnection"]["kubeconfig"], copy["leaderElection"]) == ("ours", {"leaderElect": False})


def test_the_stock_scheduler_gets_no_plugin_that_it_lacks():
    with pytest.raises(InputError, match="--scheduler-binary"):
        load_config(with_plugin(), Warnings(), runner="stock")
    config = load_config(with_plugin(), Warnings(), runner="stock", skip_unknown_plugins=True)
    assert "Ours" not in str(config.document)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"scheduler_config": {**HEADER, "extenders": [{"urlPrefix": "http://127.0.0.1:1"}]}}, "--allow-extenders"),
        ({"scheduler_config": with_plugin(metrics="http://me:secret@127.0.0.1:1/q")}, r"call 127\.0\.0\.1:1 \(in the"),
        ({"scheduler_config": with_plugin(grpc="127.0.0.1:10")}, r"call 127\.0\.0\.1:10 \(in the"),
        ({"scheduler_binary": "/no/such/scheduler"}, "is not a file"),
        ({"scheduler_binary": __file__}, "chmod"),
        ({"as_recorded": True}, "--from"),
        ({"speed": 0}, "above 0"),
        ({"force": True}, "needs --target-kubeconfig"),
        ({"kubernetes_version": "latest"}, "not a Kubernetes version"),
    ],
)
def test_a_mistake_is_refused_before_any_program_starts(options, said):
    common = {name: options.pop(name) for name in ("scheduler_config", "as_recorded") if name in options}
    with pytest.raises(InputError, match=said):
        Simulation([node("a")], backend=RealBackend(**{"scheduler_binary": "sh"} | options), **common)


def test_backoff_in_lock_step_is_a_valid_number_of_seconds_that_go_makes_a_millisecond(tmp_path):
    config = {"podMaxBackoffSeconds": 10}
    launch.command(tmp_path / "scheduler", [], config, tmp_path / "kubeconfig", tmp_path, in_step=True)
    written = json.loads((tmp_path / "scheduler-config.json").read_text())
    assert 0 < written["podInitialBackoffSeconds"] == written["podMaxBackoffSeconds"] < 2**63
    assert written["podMaxBackoffSeconds"] * 10**9 % 2**64 == pytest.approx(10**6, rel=0.1)
