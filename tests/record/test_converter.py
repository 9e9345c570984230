import pytest

from seatrial import InputError, Simulation
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import edited
from seatrial.kube.workloads import reference_to
from seatrial.record.converter import convert
from seatrial.record.storing import Detail
from tests.support import scenes, workloads
from tests.support.paths import data_path
from tests.support.recorded_cluster import MARKER, lines_of, make, secretive_objects, text_of
from tests.support.recordings import gap, segment, snapshot
from tests.support.sources import at, event, json_lines, node, pod, written

NODE = {**node(), "status": {"allocatable": {"cpu": "1", "pods": "110"}}}


@pytest.fixture
def converted(tmp_path_factory):
    def run(*sources, **options):
        path = tmp_path_factory.mktemp("out") / "converted.jsonl.gz"
        convert(sources, path, Warnings(), **options)
        return path

    return run


def tables(*sources, **options):
    result = Simulation(sources, **options).run()
    return result.pods, result.allocation, result.summary["wait_seconds"], result.summary["simulated_seconds"]


def timed(obj, **moments):
    annotations = {f"seatrial.io/{name}-at": moment for name, moment in moments.items()}
    return {**obj, "metadata": {**obj["metadata"], "annotations": annotations}}


@pytest.mark.parametrize("as_recorded", [False, True])
@pytest.mark.parametrize("detail", Detail)
def test_the_shop_replays_the_same_at_every_detail(converted, shop, detail, as_recorded):
    assert tables(converted(shop, detail=detail), as_recorded=as_recorded) == tables(shop, as_recorded=as_recorded)


@pytest.mark.parametrize("detail", [Detail.WHOLE, Detail.MINIMAL])
def test_timed_manifests_replay_the_same_even_if_nothing_is_there_at_the_start(converted, detail):
    old = pod("old", creationTimestamp=at(-500))
    sources = timed(NODE, create="5s"), timed(old, create="6s", delete="1m"), timed(pod("b"), create="10s")
    path = converted(*sources, detail=detail)
    assert tables(path) == tables(*sources) == tables(converted(path))
    assert [row["scheduled"] for row in tables(path)[0]] == [6, 60]


def test_hand_written_objects_stay_hand_written(converted):
    path = converted(converted(NODE, pod(spec={"priorityClassName": "absent"})))
    assert not [line for line in lines_of(path) if "uid" in line["resource"]["metadata"]]
    with pytest.raises(InputError, match="absent"):  # In a recording, it would be skipped with a warning.
        Simulation(path).run()


def test_an_exports_scheduler_configuration_is_kept(converted):
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "profiles": [{"schedulerName": "packer"}]}
    export = {"nodes": [NODE], "pods": [pod(spec={"schedulerName": "packer"})], "schedulerConfig": config}
    assert tables(converted(export)) == tables(export)
    assert tables(export)[0][0]["node"] == "node-a"


@pytest.mark.parametrize(
    "name",
    [
        "twins/simulator/export.json",
        "kube-scheduler-simulator/export-volumes.json",
        "kube-scheduler-simulator/import-volumes.json",
    ],
)
def test_the_other_projects_exports_replay_the_same(converted, name):
    export = data_path(name)
    assert tables(converted(export)) == tables(converted(export, detail=Detail.MINIMAL)) == tables(export)


@pytest.mark.parametrize("as_recorded", [False, True])
def test_an_incident_opens_with_the_state_at_its_start(converted, shop, as_recorded):
    def placements(result, offset):
        return [
            (row["name"], row["node"], row["outcome"], round(max(row["created"] - offset, 0), 6)) for row in result.pods
        ]

    cut = Simulation(converted(shop, start_from="40s"), as_recorded=as_recorded).run()
    assert placements(cut, 0) == placements(Simulation(shop, start_from="40s", as_recorded=as_recorded).run(), 40)
    short = Simulation(converted(shop, start_from="40s", until="70s"), as_recorded=True).run()
    whole = Simulation(shop, start_from="40s", as_recorded=True).run(until="70s")
    assert placements(short, 0) == placements(whole, 40)


def test_segments_become_their_differences_and_keep_their_notes(converted, tmp_path):
    a, b = pod("a", uid="a"), pod("b", uid="b")
    filtered = {"namespaces": ["default"], "stream": "s"}
    segment(tmp_path, *snapshot(0, NODE, a, **filtered))
    segment(tmp_path, *snapshot(100, NODE, b, gap=gap(5, 100), **filtered), event(110, pod("c", uid="c")))
    segment(tmp_path, *snapshot(200, NODE, b, pod("c", uid="c"), **filtered))
    path = converted(tmp_path, pod("mine"))

    assert tables(path) == tables(tmp_path, pod("mine"))
    changes = [(line["event"], line["resource"]["metadata"]["name"]) for line in lines_of(path)[3:]]
    assert changes == [("Delete", "a"), ("Add", "b"), ("Add", "c"), ("Update", "node-a")]
    assert Simulation(path).run().warnings == Simulation([tmp_path, pod("mine")]).run().warnings
    (after_the_gap,) = Simulation(converted(tmp_path, start_from=105)).run().warnings
    assert "namespaces default" in after_the_gap


def test_redacting_covers_secrets_and_deletes(converted):
    secretive = secretive_objects("shop")[0]
    sources = (
        event(0, secretive),
        event(0, make("v1", "Secret", "a", data={"a": MARKER})),
        event(1, secretive, "Delete"),
    )
    assert [MARKER in str(line) for line in lines_of(converted(*sources))] == [True] * 3
    assert MARKER not in text_of(converted(*sources, detail=Detail.REDACTED))


def test_hooks_filter_what_is_written(converted):
    path = converted(NODE, pod(), hooks=[lambda obj: obj if obj["kind"] == "Node" else None])
    assert [line["resource"]["kind"] for line in lines_of(path)] == ["Node"]


def test_a_source_is_never_overwritten_under_any_name(tmp_path):
    source = written(tmp_path / "in" / "a.jsonl", json_lines(event(0, NODE)))
    (tmp_path / "link").symlink_to(source)
    for given, out in [(source, source), (source, tmp_path / "link"), (source.parent, source)]:
        with pytest.raises(InputError, match="one of the sources"):
            convert([given], out, Warnings(), overwrite=True)
    assert source.read_bytes() == json_lines(event(0, NODE))


def test_an_event_that_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(InputError, match="after the year 2199"):
        convert([NODE, timed(pod(), create="70000d")], tmp_path / "late.jsonl", Warnings())
    assert not list(tmp_path.iterdir())


def test_loads_and_outages_keep_their_moments_when_a_later_one_becomes_time_0(converted):
    def own(kind, **spec):
        return {"apiVersion": "seatrial.io/v1alpha1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}

    def sizes(*sources, **options):
        rows = Simulation(sources, **options).run("10m").replicas
        return [(row["time"] - rows[0]["time"], row["desired"], row["reason"]) for row in rows]

    target, points = {"kind": "Deployment", "name": "web"}, [{"at": "0s", "value": "1"}, {"at": "2m", "value": "3"}]
    metrics = [
        {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "1"}}},
        {"type": "Pods", "pods": {"metric": {"name": "rate"}, "target": {"type": "AverageValue", "averageValue": "1"}}},
    ]
    hpa = {"scaleTargetRef": {"apiVersion": "apps/v1", **target}, "maxReplicas": 9, "metrics": metrics}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "app"}]}}
    sources = (
        NODE,
        own("Deployment", selector={"matchLabels": {"app": "web"}}, template=template) | {"apiVersion": "apps/v1"},
        own("HorizontalPodAutoscaler", **hpa) | {"apiVersion": "autoscaling/v2"},
        own("Load", target=target, cpu=points, memory="1Gi", metrics={"rate": [*points, {"at": 180, "value": "6"}]}),
        own("Outage", of="metrics", **{"from": "4m", "to": "5m"}),
    )
    expected = sizes(*sources, start_from="1m")
    assert {1, 3, 6} == {size for _, size, _ in expected} and any("Failed" in (why or "") for *_, why in expected)
    assert sizes(converted(*sources, start_from="1m")) == expected


@pytest.mark.parametrize("detail", [Detail.REDACTED, Detail.MINIMAL])
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_rollout_of_what_is_redacted_still_happens(converted, kind, detail):
    def version(seconds, value):
        web = workloads.workload(kind)
        main = {**web["spec"]["template"]["spec"]["containers"][0], "env": [{"name": "MODE", "value": value}]}
        return workloads.later(seconds, web, template=edited(web["spec"]["template"], "spec", containers=[main]))

    def lives(*sources):
        return [(row["created"], row["finished"]) for row in tables(*sources)[0]]

    sources = scenes.node("a"), version(0, "old"), version(100, MARKER), version(200, MARKER), version(300, "old")
    path = converted(*sources, detail=detail)
    assert lives(path) == lives(*sources) and len(lives(path)) == 3
    assert MARKER not in text_of(path)


@pytest.mark.parametrize(
    ("edits", "created"),
    [
        ([(10, "a"), (100, "b"), (300, "b")], [0, 10, 100]),
        ([(10, "a"), (300, "b")], [0, 10, 300]),
        ([(300, "second")], [0]),
        ([(300, "first")], [0, 300]),
        ([(0, "a")], [0, 0]),
    ],
)
def test_redaction_keeps_the_rollouts_of_edits_among_a_workloads_recorded_versions(converted, edits, created):
    def version(value):
        web = workloads.workload("DaemonSet")
        main = {**web["spec"]["template"]["spec"]["containers"][0], "env": [{"name": "MODE", "value": value}]}
        pods = edited(web["spec"]["template"], "spec", containers=[main], terminationGracePeriodSeconds=0)
        return edited(web, "spec", template=pods)

    first, second = (scenes.stored(version(value)) for value in ("first", "second"))
    daemon = scenes.pod("web-a", labels={"app": "web"}, terminationGracePeriodSeconds=0)
    daemon = edited(daemon, "metadata", ownerReferences=[reference_to(first)])
    opening = scenes.add(0, scenes.stored(scenes.node("a")), first, scenes.bound(scenes.stored(daemon), "a"))
    written_first = [workloads.later(seconds, version(value)) for seconds, value in edits]
    sources = *written_first, *opening, *scenes.update(200, second)
    for detail in (Detail.WHOLE, Detail.REDACTED):
        assert [row["created"] for row in tables(converted(*sources, detail=detail))[0]] == created
