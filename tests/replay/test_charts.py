"""Rendered charts beside a dump: their hooks, their Jobs, and their objects that name no namespace."""

import pytest

from seatrial.base.warnings import Warnings
from seatrial.kube.objects import annotated, edited
from seatrial.record.converter import convert
from seatrial.record.storing import Detail
from tests.support.dumps import Files, asking, dumped, pod_of, served, served_node, with_container, write_files
from tests.support.scenes import pod
from tests.support.workloads import job, workload

NODES = [served_node("a", 4)]
SECRET = [{"name": "TOKEN", "value": "hush"}]
MIGRATE = with_container(job("migrate", None), env=SECRET)
HOOKS = [{"helm.sh/hook": "pre-install, pre-upgrade"}, {"argocd.argoproj.io/hook": "PreSync"}]


@pytest.fixture(params=[None, Detail.REDACTED, Detail.MINIMAL])
def release(request, tmp_path):
    def run(dump, *manifests, **options):
        paths = write_files(tmp_path, [*NODES, *dump], manifests)
        if request.param:
            convert([paths[0]], tmp_path / "dump.jsonl", Warnings(), detail=request.param, overwrite=True)
            paths[0] = tmp_path / "dump.jsonl"
        return Files(paths, **options)

    return run


def left_by(manifest, *, is_over=True):
    labels = {"batch.kubernetes.io/controller-uid": "u"}
    template = edited(manifest["spec"]["template"], "metadata", labels={"app": "migrate", **labels})
    status = {"succeeded": 1, "conditions": [{"type": "Complete", "status": "True"}]} if is_over else {"active": 1}
    stored = served(edited(manifest, "spec", template=template, selector={"matchLabels": labels}), **status)
    made = pod_of(stored, "migrate-old", "a")
    return [stored, edited(made, "status", phase="Succeeded") if is_over else made]


@pytest.mark.parametrize("is_over", [True, False])
@pytest.mark.parametrize("hook", HOOKS)
def test_a_hook_runs_again(release, hook, is_over):
    manifest = annotated(MIGRATE, hook)
    run = release(left_by(manifest, is_over=is_over), manifest)
    assert (run.result.verdict, run.counts["scheduled"], run.living()) == ("fits", 1, [])
    assert not is_over or not [text for text in run.result.warnings if "name an owner" in text]
    run = release(left_by(manifest, is_over=is_over), asking(manifest, 9))
    assert [each["object"] for each in run.summary["shortfalls"]] == ["Job default/migrate"]


def test_it_does_not_adopt_the_pod_of_a_job_that_was_not_dumped(release):
    manifest = annotated(MIGRATE, HOOKS[0])
    assert release(left_by(manifest)[1:], manifest).counts["scheduled"] == 1


def test_any_other_job_does_not_so_a_new_template_is_unknown(release):
    run = release(left_by(MIGRATE), MIGRATE)
    assert (run.result.verdict, run.counts["scheduled"]) == ("fits", 0)
    assert "does not run again" in release(left_by(MIGRATE), asking(MIGRATE, 9)).summary["unknowns"][0]


@pytest.mark.parametrize(
    ("occasion", "verdict"), [("test", "fits"), ("pre-delete", "fits"), ("test,post-install", "short")]
)
def test_hooks_for_other_times_are_left_out(release, occasion, verdict):
    assert release([], annotated(pod("check", 9), {"helm.sh/hook": occasion})).result.verdict == verdict


@pytest.mark.parametrize(("kind", "limit"), [("Secret", "secrets"), ("ServiceAccount", "count/serviceaccounts")])
def test_a_quota_counts_objects_that_name_no_namespace(release, kind, limit):
    meta = {"name": "q", "namespace": "shop"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": meta, "spec": {"hard": {limit: "0"}}}
    run = release([quota], {"apiVersion": "v1", "kind": kind, "metadata": {"name": "web"}}, namespace="shop")
    assert [each["object"] for each in run.summary["shortfalls"]] == [f"{kind} shop/web"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_dump_beside_its_redacted_conversion_rolls_nothing(tmp_path, order):
    web = with_container(workload("Deployment", replicas=2), env=SECRET)
    (dump,) = write_files(tmp_path, [*NODES, *dumped("Deployment", "aa", web)])
    convert([dump], tmp_path / "dump.jsonl", Warnings(), detail=Detail.REDACTED)
    run = Files([dump, tmp_path / "dump.jsonl"][::order])
    assert (run.counts["total"], run.result.warnings) == (2, [])
