import gzip
import json

import msgspec
import pytest

from seatrial import InputError, Simulation
from tests.support.paths import data_path
from tests.support.tables import BIG_NODE, saved

T = 1_700_000_000
SPEC = {"restartPolicy": "Never", "containers": [{"name": "c", "image": "c"}]}


def thing(kind, name, spec=SPEC, version="v1", **meta):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "ns", **meta}, "spec": spec}


def event(seconds, applied=(), deleted=()):
    return {"ts": T + seconds, "applied_objs": applied, "deleted_objs": deleted}


def ran(*spans):
    return {2**63 + 5: [{"Finished": [T + start, T + end]} for start, end in spans] + [{"Running": T}, "Empty"]}


def trace(events, lifecycles=None, version=2):
    config = {"trackedObjects": {}}
    return {"version": version, "config": config, "events": events, "index": {}, "pod_lifecycles": lifecycles or {}}


def run(folder, value, pack=msgspec.msgpack.encode):
    return Simulation([BIG_NODE, saved(folder, pack(value), "trace")]).run()


def lives(result):
    return [(pod["created"], pod["finished"]) for pod in result.pods]


def test_each_pod_of_a_name_keeps_its_own_run_time(tmp_path):
    pod = {**thing("Pod", "a", {**SPEC, "nodeName": "gone"}), "status": {"phase": "Succeeded"}}
    events = [event(0, [pod]), event(50, deleted=[pod]), event(60, [pod])]
    result = run(tmp_path, trace(events, {("v1.Pod", "ns/a"): ran((5, 15), (61, 91))}))
    assert lives(result) == [(0, 10), (60, 90)]
    assert {pod["node"] for pod in result.pods} == {"big"}


def test_a_jobs_pods_run_for_the_mean_and_are_not_made_twice(tmp_path):
    labels = {"batch.kubernetes.io/controller-uid": "old"}
    spec = {
        "parallelism": 2,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": SPEC},
    }
    owned = thing("Pod", "j-x", ownerReferences=[{"kind": "Job", "name": "j"}])
    events = [event(0, [thing("Job", "j", spec, "batch/v1"), owned])]
    result = run(tmp_path, trace(events, {("batch/v1.Job", "ns/j"): ran((0, 10), (0, 30))}))
    assert lives(result) == [(0, 20), (0, 20)]
    assert any("the mean" in text and "10s to 30s" in text for text in result.warnings)


def test_a_cron_jobs_pods_run_as_long_as_the_recorded_ones(tmp_path):
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": {"template": {"spec": SPEC}}}}
    cron_job = thing("CronJob", "tick", spec, "batch/v1")
    events = [event(0, [cron_job]), event(150, deleted=[cron_job])]
    result = run(tmp_path, trace(events, {("batch/v1.CronJob", "ns/tick"): ran((40, 70), (100, 130))}))
    assert lives(result) == [(40, 70), (100, 130)]


def test_the_first_version_json_and_gzip_are_read_too(tmp_path):
    events = [event(0, [thing("Pod", "a")]), event(9, deleted=[thing("Pod", "a")])]
    assert lives(run(tmp_path, [{"trackedObjects": {}}, events, {}, {"ns/a": ran((0, 4))}])) == [(0, 4)]
    assert lives(run(tmp_path, trace(events), lambda value: json.dumps(value, indent=1))) == [(0, 9)]
    assert lives(run(tmp_path, trace(events), lambda value: gzip.compress(msgspec.msgpack.encode(value)))) == [(0, 9)]


def test_time_counts_from_the_windows_start_even_if_nothing_was_there(tmp_path):
    assert lives(run(tmp_path, trace([event(0), event(100, [thing("Pod", "a")])]))) == [(100, None)]


def test_a_kind_that_makes_no_pods_here_is_warned_of(tmp_path):
    result = run(tmp_path, trace([event(0, [thing("Job", "j", {}, "batch.volcano.sh/v1alpha1")])]))
    assert any("create no pods" in text and "Job ns/j" in text for text in result.warnings)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (msgspec.msgpack.encode(trace([], version=3)), "version 3"),
        (msgspec.msgpack.encode(trace([], version="2")), "version '2'"),
        (msgspec.msgpack.encode(trace([event(0)])), "no objects"),
        (msgspec.msgpack.encode(trace([event(0, [{"kind": "Pod"}])])), "malformed"),
        (msgspec.msgpack.encode(trace([event(0, [thing("Pod", "a")])]))[:-30], "not a whole SimKube trace"),
    ],
    ids=["newer", "version as text", "empty", "malformed", "cut off"],
)
def test_an_unusable_trace_is_refused(data, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(tmp_path, data, bytes)


@pytest.mark.parametrize(("name", "run_times"), [("bare-pods", [12, 30, 30, None]), ("cronjob", [30, 30, 30])])
def test_simkubes_own_examples_give_their_recorded_runs(name, run_times):
    """The tests above make their own traces of bare pods and of a CronJob."""
    result = Simulation([BIG_NODE, data_path(f"simkube/{name}.sktrace")]).run()
    assert [end and end - start for start, end in lives(result)] == run_times
