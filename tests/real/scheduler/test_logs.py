"""The logs of real schedulers, as `log_scene` recorded them."""

import io
import os
from contextlib import closing

import pytest

from seatrial import RealBackend, Simulation
from seatrial.real.control_plane.processes import Processes
from seatrial.real.scheduler import klog
from seatrial.real.scheduler.attempts import Attempts
from seatrial.real.scheduler.process import SchedulerError, SchedulerProcess
from tests.real.scheduler.log_scene import LOGS, lines_of, simulation
from tests.support.programs import program
from tests.support.scenes import node, pod

RELEASES = sorted(path.stem for path in LOGS.glob("1.*.log"))
HEAD = "I0102 13:00:00.000000      42 "
PODS = {f"default/{name}" for name in ("scored", "gated", "urgent", "wide", "unlucky")}


def read(text, tmp_path):
    (tmp_path / "log").write_text(text)
    attempts = Attempts(())
    with closing(Processes()) as processes, pytest.raises(SchedulerError, match="exited with status 0"):
        SchedulerProcess(processes, ["cat", tmp_path / "log"], attempts, 60).wait_or_fail(lambda: False, "ended")
    return attempts


def log(name):
    return (LOGS / f"{name}.log").read_text()


@pytest.mark.parametrize("release", RELEASES)
def test_every_release_tells_the_same_story(release, tmp_path):
    attempts = read(log(release), tmp_path)
    assert (attempts.not_understood, attempts.busy_with(PODS)) == ({}, None)
    finished = attempts.take()
    (scored,), urgent, wide, unlucky = (
        [each for each in finished if each.key == f"default/{name}"] for name in ("scored", "urgent", "wide", "unlucky")
    )
    assert (scored.node, scored.evaluated, scored.trigger.endswith("PodAdd")) == ("large", 2, True)
    assert {name: scores["NodeResourcesFit"] for name, scores in scored.scores.items()} == {"large": 80, "small": 61}
    assert scored.totals == {name: sum(scores.values()) for name, scores in scored.scores.items()}
    assert (urgent[0].nominated, urgent[0].victims, urgent[-1].node) == ("large", ["default/scored"], "large")
    assert wide[0].message.startswith("0/2 nodes are available: 2 Insufficient cpu.")
    assert wide[0].plugins == (["NodeResourcesFit"] if release > "1.31" else [])
    assert (wide[-1].node, wide[-1].trigger.lower()) == ("large", "assignedpoddelete")
    assert unlucky[0].message == 'Post "none/filter": unsupported protocol scheme ""'


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Pod moved to an internal", "Pod went to a", '"Pod went to a scheduling queue"'),
        ("Plugin scored node", "Plugin rated node", '"Plugin rated node for pod"'),
        ("Preemptor Pod preempted", "Evicted", '"Evicted victim Pod"'),
        ("Successfully bound", "Bound", '"Bound pod to node"'),
        (" score=", " points=", '"Plugin scored node for pod"'),
        ("Attempting to schedule", "Trying", "no line tells that an attempt began"),
        ("no fit; waiting", "no room", "no line tells why an attempt failed"),
    ],
)
def test_a_line_in_other_words_is_named(old, new, said, tmp_path):
    assert said in read(log("1.34").replace(old, new), tmp_path).not_understood


def test_a_plugin_may_log_anything(tmp_path):
    lines = ['"Plugin scored node for pod" node="a" score="high"', '"Chose" queue="batch" score=3', '"unclosed=<']
    attempts = read(log("1.34") + "".join(f"{HEAD}plugin.go:7] {line}\n" for line in lines), tmp_path)
    assert attempts.not_understood == {}


def test_a_pod_s_own_text_is_not_taken_for_fields(tmp_path):
    text = log("1.37")
    assert '"image":"app:1"' in text
    assert read(text.replace('"image":"app:1"', '"args":["run queue=a \\" score=1"]'), tmp_path).not_understood == {}


def test_values_are_read_as_they_were_before_klog_wrote_them():
    body = f'{HEAD}type.go:1] "Response Body" body=<\n\t{{"kind":"Pod"}}\n\tx=<\n >\n'
    record = (
        f'{HEAD}a.go:1] "Failed" err=<\n\tone=<\n\ttwo\n > pod="a/b" two words={{"A b":{{}}}} q="\\"é\\t\\x01\\" n=1"\n'
    )
    (kept,) = klog.records(io.BytesIO((body + record + body).encode()))
    fields = klog.fields(kept[klog.HEADER.match(kept).end() :])
    assert fields == {"err": "one=<\ntwo", "pod": "a/b", "two words": '{"A b":{}}', "q": '"é\t\x01" n=1'}


def test_a_scheduler_that_waits_for_device_taint_rules_is_started_again_without_them(tmp_path):
    error = "failed to list *v1.DeviceTaintRule: the server could not find the requested resource"
    line = f'{HEAD}reflector.go:227] "Failed to watch" err="{error}" reflector="cache/reflector.go:343"'
    script = tmp_path / "scheduler"
    script.write_text(f"#!/bin/sh\n[ $# = 1 ] && echo '{line}' && exec sleep 600\necho \"$@\"\n")
    script.chmod(0o755)
    with closing(Processes()) as processes, pytest.raises(SchedulerError) as failure:
        SchedulerProcess(processes, [script, "-v=10"], Attempts(()), 60).wait_or_fail(lambda: False, "ended")
    assert str(failure.value).endswith("--feature-gates=DRADeviceTaintRules=false -v=10")


def test_a_scheduler_that_never_begins_is_said_to_wait_for_what_it_could_not_list():
    error = "failed to list *v1alpha1.ElasticQuota: the server could not find the requested resource"
    command = ["sh", "-c", f"echo '{HEAD}reflector.go:227] {error}'; exec sleep 600"]
    with closing(Processes()) as processes:
        running = SchedulerProcess(processes, command, Attempts(()), 0)
        while "ElasticQuota" not in processes.log("scheduler").read_text():
            assert not running.wait(lambda: False, 0.01)
        with pytest.raises(SchedulerError, match=r"waits for v1alpha1\.ElasticQuota.*CustomResourceDefinition"):
            running.wait_or_fail(lambda: False, "begun")


@pytest.mark.real
def test_a_resource_that_the_server_lacks_is_named_at_once():
    backend = RealBackend(scheduler_args=["--feature-gates=DRADeviceTaints=true"])
    with Simulation([node("a"), pod("p")], backend=backend) as running, pytest.raises(SchedulerError) as failure:
        running.run()
    assert "waits for v1alpha3.DeviceTaintRule, which the API server does not serve" in str(failure.value)


@pytest.mark.real
def test_a_run_warns_of_a_line_that_it_does_not_understand(tmp_path):
    binary = tmp_path / "reworded"
    reword = "while IFS= read -r line; do printf '%s\\n' \"${line/Plugin scored/Plugin rated}\"; done"
    binary.write_text(f'#!/bin/bash\n{program("kube-scheduler")} "$@" 2>&1 | {reword}\n')
    binary.chmod(0o755)
    with Simulation([node("a"), node("b"), pod("p")], backend=RealBackend(scheduler_binary=binary)) as running:
        (warning,) = (text for text in running.run().warnings if "not understood" in text)
    assert warning.endswith('(1 case: "Plugin rated node for pod")')


@pytest.mark.real
@pytest.mark.parametrize("release", os.environ.get("SEATRIAL_TEST_KUBERNETES_RELEASES", "").split())
def test_another_release_runs_the_scene_and_waits_out_no_backoff(release):
    with simulation(kubernetes_version=release) as running:
        result, lines = running.run(), lines_of(running).decode().lower().splitlines()
    assert [row["scheduled"] for row in result.pods] == [0, None, 15, 35, None]
    assert not [text for text in result.warnings if "not understood" in text]
    if release < "1.33":
        moved = [line for line in lines if 'wide" event="assignedpoddelete" queue=' in line]
        assert moved
        assert all('queue="active"' in line for line in moved)


def test_a_wait_at_permit_and_its_timeout(tmp_path):
    """No stock plugin has a pod wait, so these lines are from scheduler-plugins v0.34.7, in the run `timers`."""
    text = log("permit")
    waiting = read(text[: text.index("\n", text.index("Pod waiting on permit")) + 1], tmp_path)
    assert (waiting.permit_waits, waiting.busy_with({"default/timeout0"})) == (["default/timeout0"], None)
    attempts = read(text, tmp_path)
    first = attempts.first_at("default/timeout0")
    assert (first.node, first.plugins, attempts.not_understood) == (None, ["Coscheduling"], {})
    assert first.chosen is not None
    assert "rejected due to timeout after waiting 20s" in first.message
