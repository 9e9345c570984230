import copy
import json
import re
import subprocess
import sys

import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.scheduler.config.loader import load_config
from tests.support import config_cases as cases
from tests.support.config_cases import configuration, switch, with_plugins
from tests.support.paths import data_path

PACKING = cases.with_strategy(type="MostAllocated")
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"notes": "{", "config.yaml": yaml.safe_dump(PACKING)}}


def load(source, **options):
    """The configuration, and its warnings as one text."""
    warnings = Warnings()
    return load_config(source, warnings, **options), "\n".join(warnings.texts())


def profile(source, **options):
    return load(source, **options)[0].profiles[0]


def test_the_stock_configuration_has_no_name_and_reads_no_yaml():
    config, warnings = load("default")
    assert (config, warnings) == load(None)
    assert (config.name, config.initial_backoff_seconds, config.max_backoff_seconds, warnings) == (None, 1, 10, "")
    assert config.profiles == load(configuration())[0].profiles
    code = "import sys, seatrial.scheduler.config.loader as m; m.load_config(None, None); print('yaml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_file_named_default_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "default").write_text(yaml.safe_dump(PACKING))
    assert load("default")[0].document == PACKING


def test_a_plugin_named_at_its_own_point_runs_first_and_loses_its_default_weight():
    found = profile(with_plugins(score=switch("InterPodAffinity"), multiPoint=switch(("ImageLocality", 5))))
    assert found.plugins["score"][:2] == ("InterPodAffinity", "TaintToleration")
    assert [found.weights[name] for name in ("InterPodAffinity", "TaintToleration", "ImageLocality")] == [1, 3, 5]


def test_a_star_leaves_only_what_is_named():
    found = profile(with_plugins(score=switch(("ImageLocality", 2), off=["*"])))
    assert (found.plugins["score"], found.weights) == (("ImageLocality",), {"ImageLocality": 2})


def test_a_profiles_percentage_overrides_the_shared_one_even_when_it_is_zero():
    profiles = [{"schedulerName": "a"}, {"schedulerName": "b", "percentageOfNodesToScore": 0}]
    config, _ = load(configuration(percentageOfNodesToScore=30, profiles=profiles))
    assert [each.percentage_of_nodes_to_score for each in config.profiles] == [30, 0]


def test_empty_fields_count_as_absent():
    assert profile(configuration(profiles=[{"plugins": None, "pluginConfig": None}], extenders=None)) == profile(None)


@pytest.mark.parametrize("message", cases.REFUSED)
def test_a_refusal_names_the_file_and_the_mistake(tmp_path, message):
    file = tmp_path / "scheduler.yaml"
    file.write_text(yaml.safe_dump(cases.REFUSED[message]))
    with pytest.raises(InputError, match=rf"scheduler\.yaml, line \d+: .*{re.escape(message)}"):
        load(file)


def test_a_score_without_the_state_that_it_needs_is_refused():
    with pytest.raises(InputError, match="TaintToleration, PodTopologySpread, InterPodAffinity cannot run at score"):
        load(with_plugins(preScore=switch(off=["*"])))


def test_unknown_plugins_are_all_named_or_else_skipped():
    document = with_plugins(
        multiPoint=switch("Gang"), queueSort=switch(off=["*"]), bind=switch("Binder", off=["DefaultBinder"])
    )
    with pytest.raises(InputError, match=r"Gang, Binder.*--backend real.*--skip-unknown-plugins"):
        load(document)
    config, warnings = load(document, skip_unknown_plugins=True)
    assert config.profiles == load(None)[0].profiles
    assert config.document == document
    assert "Gang, Binder" in warnings


def test_misspelt_names_that_the_real_scheduler_passes_over_get_a_warning():
    assert "did you mean ImageLocality?" in load(with_plugins(score=switch(off=["ImageLocalty"])))[1]
    assert "did you mean NodeResourcesFit?" in load(cases.with_args("NodeResourceFit", scoringStrategy={}))[1]


def test_extenders_are_named_without_their_passwords_and_take_over_their_resources():
    managed = [{"name": "a.io/disk", "ignoredByScheduler": True}, {"name": "a.io/gpu"}]
    extender = {"urlPrefix": "http://me:secret@127.0.0.1:1/disks", "managedResources": managed}
    config, warnings = load(configuration(extenders=[extender]))
    assert config.profiles[0].args["NodeResourcesFit"]["ignoredResources"] == ["a.io/disk"]
    assert re.search("not modelled.* http://127.0.0.1:1/disks", warnings)
    assert profile(None).args["NodeResourcesFit"]["ignoredResources"] == []


@pytest.mark.parametrize("version", ["v1beta2", "v1beta3"])
def test_a_beta_version_runs_as_v1_and_says_so(version):
    api_version = f"kubescheduler.config.k8s.io/{version}"
    old = {**cases.with_args("InterPodAffinity", apiVersion=api_version), "apiVersion": api_version}
    old["healthzBindAddress"] = ""
    old["profiles"][0]["plugins"] = {"filter": switch("EBSLimits")}
    before = copy.deepcopy(old)
    config, warnings = load(old)
    assert config.profiles == load(None)[0].profiles
    assert version not in json.dumps(config.document)
    assert old == before
    assert "1.34's plugins" in warnings
    assert "EBSLimits" in warnings
    assert ("the weight 1" in warnings) == (version == "v1beta2")


@pytest.mark.parametrize(
    "documents",
    [
        [PACKING],
        [{"kind": "ServiceAccount"}, None, CONFIG_MAP],
        [{"kind": "List", "items": [{"kind": "ConfigMap", "data": {"a": "b"}}, CONFIG_MAP]}],
        [{"pods": [], "schedulerConfig": {"profiles": PACKING["profiles"]}}],
    ],
)
def test_a_configuration_is_found_whatever_it_is_wrapped_in(tmp_path, documents):
    file = tmp_path / "scheduler.yaml"
    file.write_text(yaml.safe_dump_all(documents))
    config, warnings = load(file)
    assert (config.name, config.document, warnings) == (str(file), PACKING, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no KubeSchedulerConfiguration"),
        (yaml.safe_dump(PACKING) + "profiles: []", "line 9: profiles is written twice"),
        ("kind: Pod", "holds no KubeSchedulerConfiguration"),
        (yaml.safe_dump_all([PACKING, CONFIG_MAP]), "holds 2 scheduler configurations"),
        (yaml.safe_dump({**PACKING, "apiVersion": "v1"}), "apiVersion is 'v1'"),
        (yaml.safe_dump({**CONFIG_MAP, "data": {"a": "kind: KubeSchedulerConfiguration\n]"}}), "ConfigMap key a"),
    ],
)
def test_a_file_without_exactly_one_configuration_is_refused(tmp_path, text, message):
    file = tmp_path / "scheduler.yaml"
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        load(file)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml"):
        load(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    ("file", "strategy"),
    [
        ("twins/configs/packing-configmap.yaml", "MostAllocated"),
        ("twins/configs/extender-v1beta2.yaml", "LeastAllocated"),
        ("twins/simulator/export.json", "LeastAllocated"),
        ("scheduler-configs/docs-requested-to-capacity-ratio.yaml", "RequestedToCapacityRatio"),
        ("scheduler-configs/eks-bin-packing-configmap.yaml", "MostAllocated"),
        ("scheduler-configs/gardener-two-profiles.yaml", "MostAllocated"),
        ("scheduler-configs/gpushare-extender-v1beta2.yaml", "LeastAllocated"),
        ("scheduler-configs/openshift-high-utilization.yaml", "MostAllocated"),
        ("scheduler-configs/openshift-no-scoring.yaml", "LeastAllocated"),
        ("scheduler-configs/topolvm-extender.yaml", "LeastAllocated"),
        ("kube-scheduler-simulator/export-initial.json", "LeastAllocated"),
        ("kube-scheduler-simulator/export-volumes.json", "LeastAllocated"),
        ("kube-scheduler-simulator/import-volumes.json", "LeastAllocated"),
        ("kube-scheduler-simulator/scheduler-extender.yaml", "LeastAllocated"),
        ("kube-scheduler-simulator/scheduler-minimal.yaml", "LeastAllocated"),
    ],
)
def test_public_configurations_load(file, strategy):
    config, warnings = load(data_path(file))
    assert config.profiles[-1].args["NodeResourcesFit"]["scoringStrategy"]["type"] == strategy
    assert ("Extenders are not modelled" in warnings) == ("extender" in file)


@pytest.mark.parametrize(
    ("file", "plugin"),
    [
        ("twins/configs/own-plugin-v1beta3.yaml", "CoolestNode"),
        ("scheduler-configs/koordinator-configmap.yaml", "LoadAwareScheduling"),
        ("scheduler-configs/node-resources-allocatable.yaml", "NodeResourcesAllocatable"),
        ("scheduler-configs/trimaran-v1beta3.yaml", "TargetLoadPacking"),
        ("kube-scheduler-simulator/scheduler-custom-plugin.yaml", "NodeNumber"),
    ],
)
def test_public_configurations_with_their_own_plugins_name_them(file, plugin):
    with pytest.raises(InputError, match=plugin):
        load(data_path(file))
    config, warnings = load(data_path(file), skip_unknown_plugins=True)
    assert plugin in warnings
    assert (config.profiles[0].plugins["queueSort"], config.profiles[0].plugins["bind"]) == (
        ("PrioritySort",),
        ("DefaultBinder",),
    )


@pytest.mark.parametrize("file", ["twins/configs/coscheduling.yaml", "scheduler-configs/coscheduling-multipoint.yaml"])
def test_the_configuration_of_scheduler_plugins_runs_coscheduling(file):
    config, warnings = load(data_path(file))
    (only,) = config.profiles
    assert (only.plugins["queueSort"], only.args["Coscheduling"]["permitWaitingTimeSeconds"]) == (("Coscheduling",), 10)
    assert not warnings


@pytest.mark.parametrize(
    ("file", "plugins"),
    [
        ("twins/configs/own-plugin-v1beta1.yaml", "CoolestNode"),
        ("scheduler-configs/fgd-v1beta1.yaml", "Open-Gpu-Share, FGDScore, Simon"),
    ],
)
def test_a_v1beta1_configuration_names_what_cannot_run(file, plugins):
    with pytest.raises(InputError, match=f"v1beta1 cannot be run.*{plugins}"):
        load(data_path(file))
