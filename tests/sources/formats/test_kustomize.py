import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from seatrial import InputError, Simulation
from seatrial.analysis.explain.resuming.cache_key import _input_stamps
from seatrial.analysis.sweep.inputs import copy_inputs
from seatrial.base import limits
from seatrial.run.plan import Plan
from seatrial.server.applying.pastes import pasted_in
from tests.support.programs import program
from tests.support.sources import Reading, pod, written

ADDRESS = "http://127.0.0.1:1/x.yaml"
SCALED = {"replicas": [{"name": "web", "count": 6}]}


def deployment(name="web", **metadata):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod()["spec"]}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, **metadata}, "spec": spec}


def patch(replicas):
    return deployment() | {"spec": {"replicas": replicas}}


def save(files):
    for name, content in files.items():
        written(Path(name), content if isinstance(content, str) else yaml.safe_dump(content))


def workloads(*sources):
    objects = Reading(*sources).objects
    return [(each["metadata"]["name"], each["spec"]["replicas"]) for each in objects if each["kind"] == "Deployment"]


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """A base and an overlay in the working folder, and an empty PATH."""
    program("kubectl")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path)
    save(
        {
            "k8s/base/kustomization.yaml": {"resources": ["web.yaml"]},
            "k8s/base/web.yaml": deployment(),
            "k8s/prod/kustomization.yaml": {"resources": ["../base"], "namePrefix": "prod-", **SCALED},
        }
    )
    return tmp_path / "bin"


@pytest.fixture
def kubectl(programs):
    (programs / "kubectl").symlink_to(program("kubectl"))


@pytest.mark.parametrize(
    "sources",
    [
        ["k8s/prod"],
        ["k8s/prod/kustomization.yaml"],
        ["k8s"],
        ["k8s/base", "k8s/prod"],
        ["k8s/prod", "k8s/base/web.yaml", "./k8s/prod/"],
    ],
)
def test_an_overlay_is_rendered_once_and_its_base_is_not_counted(sources, kubectl):
    assert workloads(*sources) == [("prod-web", 6)]


@pytest.mark.parametrize("name", ["kustomization.yml", "Kustomization"])
def test_each_name_that_kustomize_knows_is_rendered(name, kubectl):
    Path("k8s/prod/kustomization.yaml").rename(f"k8s/prod/{name}")
    assert workloads("k8s") == [("prod-web", 6)]


def test_a_linked_overlay_finds_its_base(kubectl):
    Path("link").symlink_to("k8s/prod")
    assert workloads("link") == [("prod-web", 6)]


BUILTIN = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "p"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"patches": [{"path": "more.yaml"}]},
        {"patchesStrategicMerge": ["more.yaml"]},
        {"patchesStrategicMerge": [yaml.safe_dump(patch(3))]},
        {"components": ["../more"]},
        {"transformers": ["builtin.yaml"]},
        {"transformers": [yaml.safe_dump(BUILTIN | {"path": "more.yaml"})]},
    ],
)
def test_patches_components_and_built_in_transformers_take_effect(fields, kubectl):
    save(
        {
            "k8s/prod/kustomization.yaml": {"bases": ["../base"], **fields},
            "k8s/prod/more.yaml": patch(3),
            "k8s/prod/builtin.yaml": BUILTIN | {"path": "more.yaml"},
            "k8s/more/kustomization.yaml": {"kind": "Component", "patches": [{"path": "more.yaml"}]},
            "k8s/more/more.yaml": patch(3),
        }
    )
    assert workloads("k8s") == [("web", 3)]


def test_separate_apps_and_the_files_around_them_are_all_read(kubectl):
    save(
        {
            "k8s/db/kustomization.yaml": {"resources": ["db.yaml", "local.yaml"]},
            "k8s/db/db.yaml": deployment("db"),
            "k8s/db/local.yaml": deployment("local", annotations={"config.kubernetes.io/local-config": "true"}),
            "k8s/db/old.yaml": deployment("old"),
            "k8s/db/nodes.csv": "node,cpu,memory_gib\nn,4,8\n",
            "k8s/loose.yaml": deployment("loose"),
        }
    )
    reading = Reading("k8s")
    assert reading.names == ["db", "n", "loose", "prod-web"]
    assert any("does not use were passed over" in each and "k8s/db/old.yaml" in each for each in reading.warnings)
    assert workloads("k8s/db", "k8s/db/old.yaml") == [("db", 1), ("old", 1)]


def test_overlays_side_by_side_must_be_named(kubectl):
    save({"k8s/dev/kustomization.yaml": {"resources": ["../base"], "namespace": "dev"}})
    with pytest.raises(InputError, match=r"k8s/dev, k8s/prod have a base in common.*`kubectl kustomize k8s/dev >"):
        Reading("k8s")
    assert workloads("k8s/dev", "k8s/prod") == [("web", 1), ("prod-web", 6)]


def test_copies_of_one_app_side_by_side_must_be_named():
    shutil.rmtree("k8s/prod")
    save({"k8s/next/kustomization.yaml": {"resources": ["w.yaml"]}, "k8s/next/w.yaml": deployment(labels={"a": "b"})})
    with pytest.raises(InputError, match="k8s/base, k8s/next both make the Deployment default/web"):
        Reading("k8s")


def test_without_a_program_a_list_of_files_is_read_and_an_overlay_is_refused():
    assert workloads("k8s/base") == [("web", 1)]
    Path("k8s/prod").rename("k8s/my prod")
    with pytest.raises(InputError, match=r"neither kubectl nor kustomize .*`kubectl kustomize 'k8s/my prod' > "):
        Reading("k8s")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        *(
            (fields, "fetches nothing; run `kubectl kustomize k8s/prod > ")
            for fields in (
                *({key: [ADDRESS]} for key in ("resources", "Resources", "bases", "components", "crds")),
                *({key: [ADDRESS]} for key in ("configurations", "patchesStrategicMerge", "transformers")),
                *({key: [{"path": ADDRESS}]} for key in ("patches", "patchesJson6902", "replacements")),
                {"resources": ["git@localhost:a/b"]},
                {"resources": ["example.test/a/b//c?ref=v1"]},
                {"openapi": {"path": ADDRESS}},
                {"configMapGenerator": [{"files": [f"key={ADDRESS}"]}]},
                {"secretGenerator": [{"envs": [ADDRESS]}]},
                {"transformers": [yaml.safe_dump(BUILTIN | {"path": ADDRESS})]},
            )
        ),
        ({"resources": ["https://me:token@localhost/a?key=token"]}, "uses https://localhost/a, and"),
        ({"helmCharts": [{"name": "x"}]}, "`kubectl kustomize --enable-helm k8s/prod > "),
        ({"generators": ["apiVersion: viaduct.ai/v1\nkind: ksops"]}, "plugin ksops.*--enable-alpha-plugins k8s/prod"),
        ({"generators": ["apiVersion: builtin\nkind: HelmChartInflationGenerator"]}, "--enable-helm"),
        ({"validators": ["."]}, "takes plugins from"),
        ("# nothing yet", "is empty"),
        ({"resorces": ["web.yaml"]}, "is `resources` meant"),
        ({"resources": ["gone.yaml"]}, "names 'gone.yaml', but there is no such file"),
    ],
)
def test_what_is_not_local_is_refused_in_a_base_before_any_program_is_looked_for(fields, message):
    save({"k8s/base/kustomization.yaml": fields})
    with pytest.raises(InputError, match=f"k8s/base/kustomization.yaml .*{message}"):
        Reading("k8s/prod")


def test_a_base_is_followed_even_if_its_file_was_first_met_as_data():
    save(
        {
            "k8s/base/kustomization.yaml": {"configMapGenerator": [{"files": ["inner/kustomization.yaml"]}]},
            "k8s/base/inner/kustomization.yaml": {"resources": [ADDRESS]},
            "k8s/prod/kustomization.yaml": {"resources": ["../base", "../base/inner"]},
        }
    )
    with pytest.raises(InputError, match=r"inner/kustomization.yaml .*fetches nothing"):
        Reading("k8s/prod")


@pytest.mark.parametrize(
    ("fields", "message"), [({"resources": ["../prod"]}, "cycle detected"), ({"resources": []}, "failed: error: ")]
)
def test_kustomizes_own_complaint_is_passed_on(fields, message, kubectl):
    save({"k8s/base/kustomization.yaml": fields})
    with pytest.raises(InputError, match=message):
        Reading("k8s/prod")


def test_kustomizations_that_use_each_other_are_not_passed_over():
    save({"k8s/base/kustomization.yaml": {"resources": ["../prod"]}})
    with pytest.raises(InputError, match="k8s/base is in or under a cycle"):
        Reading("k8s")


def test_a_component_alone_is_refused():
    save({"more/kustomization.yaml": {"kind": "Component", **SCALED}})
    with pytest.raises(InputError, match="more is a kustomize component"):
        Reading("more")


def test_a_program_that_does_not_end_is_stopped(programs, monkeypatch):
    written(programs / "kustomize", f"#!{sys.executable}\nimport time\ntime.sleep(600)").chmod(0o700)
    monkeypatch.setattr(limits.RENDER_TIME, "most", 0)
    with pytest.raises(InputError, match="SEATRIAL_MAX_RENDER_TIME"):
        Reading("k8s")


def test_too_much_output_is_refused(kubectl, monkeypatch):
    save({"k8s/prod/kustomization.yaml": {"resources": ["../base"], "commonAnnotations": {"a": "x" * 400}}})
    monkeypatch.setattr(limits.FILE_SIZE, "most", 800)
    with pytest.raises(InputError, match="k8s/prod renders to over 800 B"):
        Reading("k8s")


@pytest.mark.parametrize("head", [{}, {"kind": "Kustomization"}, {"apiVersion": "kustomize.config.k8s.io/v1beta1"}])
def test_a_kustomization_that_is_not_in_its_place_is_refused(head, kubectl):
    kustomization = head | {"resources": ["k8s/prod"]}
    save({"alone/prod.yaml": kustomization, "stream.yaml": yaml.safe_dump_all([pod(), kustomization])})
    save({"joined.yaml": yaml.safe_dump(kustomization) + yaml.safe_dump(pod())})
    for source in ("alone", "alone/prod.yaml", "stream.yaml", "joined.yaml", kustomization):
        with pytest.raises(InputError, match=r"this is a kustomization.*`kubectl kustomize FOLDER`"):
            Reading(source)
    with pytest.raises(InputError, match="the request, line 1: this is a kustomization"):
        pasted_in(json.dumps(kustomization).encode(), None, "default")


def test_fluxs_kustomization_is_an_object():
    flux = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "apps"}}
    assert Reading(flux | {"spec": {"path": "."}}).names == ["apps"]


@pytest.mark.parametrize("source", ["charts", "charts/shop", "charts/shop/Chart.yaml"])
def test_a_helm_chart_is_refused_with_the_command(source):
    save({"charts/shop/Chart.yaml": "apiVersion: v2\nname: shop", "charts/shop/templates/web.yaml": deployment()})
    with pytest.raises(InputError, match=r"`helm template NAME charts/shop > rendered\.yaml`"):
        Reading(source)


def test_a_sweep_takes_bases_along_and_explain_and_sweep_notice_their_changes(kubectl, tmp_path):
    base = {"resources": ["web.yaml"], "configMapGenerator": [{"name": "c", "envs": [".env"]}]}
    save({"k8s/base/kustomization.yaml": base, "k8s/base/.env": "A=1"})
    plan = Plan(sources=("k8s/prod",))
    stamps, inputs = _input_stamps(plan), copy_inputs(plan, (), tmp_path / "one", str, ())
    save({"k8s/base/web.yaml": deployment(labels={"a": "b"})})
    assert _input_stamps(plan) != stamps
    assert copy_inputs(plan, (), tmp_path / "two", str, ()).digest != inputs.digest
    shutil.rmtree("k8s")
    assert workloads(*inputs.plan_in(tmp_path / "one").sources) == [("prod-web", 6)]


def test_a_checkpoint_needs_neither_the_files_nor_the_program(kubectl, programs):
    checkpoint = Simulation(["k8s"]).checkpoint()
    shutil.rmtree("k8s")
    shutil.rmtree(programs)
    assert len(Simulation.restore(checkpoint).run().pods) == 6


@pytest.mark.parametrize("source", ["k8s", "k8s/prod"])
def test_a_loads_csv_is_found_beside_the_file_that_names_it(source, kubectl):
    spec = {"target": {"kind": "Deployment", "name": "prod-web"}, "cpu": {"csv": "cpu.csv"}}
    load = {"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": {"name": "web"}, "spec": spec}
    base = {"resources": ["web.yaml", "load.yaml"]}
    save(
        {"k8s/base/kustomization.yaml": base, "k8s/base/load.yaml": load, "k8s/base/cpu.csv": "time,value\n0,1\n9,2\n"}
    )
    (read,) = [each for each in Reading(source).objects if each["kind"] != "Deployment"]
    assert (read["metadata"]["name"], len(read["spec"]["cpu"])) == ("prod-web", 2)
