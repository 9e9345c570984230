"""Configurations that are valid for Kubernetes 1.36, or only for somebody's own binary."""

from pathlib import Path

import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.real.scheduler.launch import check_services, confined
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.loader import load_config
from seatrial.scheduler.config.versions import KIND, V1
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore

FOLDER = Path(__file__).parent / "newer_configs"
LEFT_OUT = {"binding-timeout": "bindingTimeout", "dra-score": "score of", "placement": "placementScore"}


def own(**fields):
    return load_config({"apiVersion": V1, "kind": KIND, **fields}, Warnings(), runner="own")


def built_in_profiles(config):
    """The real backend keeps a built-in scheduler beside the binary, for questions."""
    clock = VirtualClock(0)
    cluster = MemoryStore(clock)
    return list(BuiltinScheduler(cluster, clock, Arrivals(cluster), config, Warnings(), seed=0, passive=True).profiles)


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_binary_gets_a_newer_configuration_whole(name):
    path = FOLDER / f"{name}.yaml"
    config = load_config(path, Warnings(), runner="own")
    assert config.document == yaml.safe_load(path.read_text())
    assert built_in_profiles(config) == ["default-scheduler"]


@pytest.mark.parametrize("runner", ["built-in", "stock"])
@pytest.mark.parametrize("name", LEFT_OUT)
def test_settings_that_change_no_placement_are_left_out_for_1_34(name, runner):
    warnings = Warnings()
    config = load_config(FOLDER / f"{name}.yaml", warnings, runner=runner)
    assert config.profiles == load_config(None, Warnings()).profiles
    assert LEFT_OUT[name] in "\n".join(warnings.texts())
    assert load_config(config.document, again := Warnings(), runner=runner).document == config.document
    assert "after 1.34" not in "\n".join(again.texts())


def test_a_plugin_at_a_newer_point_is_not_left_out():
    document = {"profiles": [{"plugins": {"placementScore": {"enabled": [{"name": "NodeResourcesFit"}]}}}]}
    with pytest.raises(InputError, match="placementScore is not a field"):
        load_config(document, Warnings())


@pytest.mark.parametrize(
    "profile",
    [
        {"mode": {"fast": [1]}},
        {"plugins": {"filter": {"enabled": [{"name": "ImageLocality"}]}}},
        {"pluginConfig": [{"name": "VolumeBinding", "args": {"shape": [{"utilization": 0, "score": 10}]}}]},
        {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "Newer"}}}]},
    ],
)
def test_a_binary_is_refused_nothing_that_it_may_know(profile):
    config = own(profiles=[{"schedulerName": "mine", **profile}], podMaxBackoffSeconds=2**40)
    assert config.document["profiles"] == [{"schedulerName": "mine", **profile}]
    assert built_in_profiles(config) == ["mine"]


def test_a_binarys_own_fields_cannot_point_it_elsewhere():
    config = own(sync={"kubeconfig": "/etc/prod", "masterUrl": "https://prod.example"})
    check_services(config)
    assert confined(config.document, "ours")["sync"] == {"kubeconfig": "ours"}
    with pytest.raises(InputError, match=r"would call quota\.example"):
        check_services(own(quota={"endpoint": "https://quota.example/v1"}))
