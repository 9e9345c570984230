import re

import pytest
import yaml

from seatrial import InputError, Simulation
from seatrial.controllers.stages.stage import Stage
from seatrial.kube.objects import annotated, edited
from seatrial.kube.pods import is_ready
from tests.support.scenes import Run, add, bound, delete, node, pod, stored, terminating, timed, update
from tests.support.stages import (
    cel,
    deployment,
    finisher,
    is_in,
    lacks,
    lives,
    phase,
    stage,
    starter,
    stored_object,
    with_ready,
)

NODE = [node("a", cpu=1000)]
WIDGET = {"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "default"}}
ON_WIDGETS = {"kind": "Widget", "group": "example.test/v1"}


def widget_after(*stages):
    simulation = Simulation([WIDGET, *stages])
    return simulation.run(), stored_object(simulation, "Widget.example.test", "default/w")


def test_jitter_is_drawn_by_seed_and_arrival_not_by_name():
    def ends(prefix, seed):
        run = Run(NODE, [starter(), finisher((10, 20))], [pod(f"{prefix}{n}") for n in range(50)], seed=seed)
        return [row["finished"] for row in run.result.pods]

    assert ends("p", 1) == ends("q", 1) != ends("p", 2)
    assert 10 <= min(ends("p", 1)) < 12 and 18 < max(ends("p", 1)) < 20


def test_rivals_are_drawn_in_proportion_to_their_weights():
    source = {"expressionFrom": '.metadata.annotations["odds"]'}
    stages = [starter(), finisher(1, weight=1), finisher(1, "fail", "Failed", weightFrom=source)]
    run = Run(
        [node(f"n{n}", cpu=200) for n in range(3)],
        stages,
        [annotated(pod(f"p{n}"), {"odds": "0x3"}) for n in range(300)],
    )
    assert 195 < [row["outcome"] for row in run.result.pods].count("Failed") < 255


def test_a_write_restarts_the_delay():
    events = add(0, *NODE, starter(), finisher(20), pod("p")) + update(15, pod("p", labels={"new": "label"}))
    assert Run(events).pod("p", "finished") == 35


def test_a_pending_stage_fires_although_it_no_longer_matches():
    labelled = stage("finish", phase("Running"), is_in(".metadata.labels.x", "1"), after=20, status="phase: Failed")
    events = add(0, *NODE, starter(), labelled, pod("p", labels={"x": "1"})) + update(15, pod("p"))
    assert lives(Run(events).result) == [(0, 20, "Failed")]


def test_a_skipped_heartbeat_still_fires_once_it_would_change_something():
    ready = is_in('.status.conditions[] | select(.type == "Ready") | .status', "True")
    template = 'conditions: [{type: Ready, status: "True", lastHeartbeatTime: {{ Now | Quote }}}]'
    beat = stage("beat", ready, kind="Node", after=20, status=template)
    simulation = Simulation(
        [beat, with_ready(node("a"), "True"), timed(with_ready(node("a"), "False"), create_at=1010)]
    )
    simulation.advance(1019)
    assert not is_ready(stored_object(simulation, "Node", "a"))
    simulation.advance(1020)
    assert is_ready(stored_object(simulation, "Node", "a"))


def test_cel_selects_and_times_a_pod():
    wanted = cel(
        'self.status.phase == "Running" && self.spec.containers[0].resources.requests["cpu"] > Quantity("1500m")'
    )
    delay = {"durationFrom": cel('"t" in self.metadata.annotations ? self.metadata.annotations["t"] : "1m"')}
    finish = stage("finish", wanted, cel("!has(self.metadata.finalizers)"), delay=delay, status="phase: Succeeded")
    run = Run(NODE, [starter(), finish, pod("small"), pod("big", 2), annotated(pod("own", 2), {"t": "5s"})])
    assert [row["finished"] for row in run.result.pods] == [None, 60, 5]


def test_a_cel_error_stops_all_matching_and_is_named():
    run = Run(
        NODE, [starter(), stage("odd", cel('self.metadata.labels["x"] == "1"'), status="phase: Failed"), pod("p")]
    )
    assert run.pod("p", "outcome") == "Pending"
    assert 'self.metadata.labels["x"]' in run.warning("expression failed")


def test_steps_run_in_order_on_a_custom_kind():
    steps = [
        {"finalizers": {"add": [{"value": "a"}, {"value": "b"}]}},
        {"patch": {"root": "spec", "template": "sizes: [1]\nof: {{ .metadata.name | upper }}"}},
        {"patch": {"root": "spec", "template": "sizes: [1, 2]"}},
        {"delete": True},
        {"patch": {"template": "spec: {late: true}"}},
    ]
    result, widget = widget_after(stage("s", lacks(".spec"), after=5, steps=steps, **ON_WIDGETS))
    assert (widget["spec"], widget["metadata"]["finalizers"]) == ({"sizes": [1, 2], "of": "W"}, ["a", "b"])
    assert (widget["metadata"]["deletionTimestamp"], result.warnings) == ("2026-01-01T00:00:05Z", [])


def test_a_json_patch_cannot_build_on_an_earlier_step_and_says_why():
    steps = [{"patch": {"template": "spec: {sizes: [1]}"}}]
    steps += [{"patch": {"type": "json", "template": "- {op: add, path: /spec/sizes/-, value: 2}"}}]
    result, widget = widget_after(stage("s", lacks(".spec"), steps=steps, **ON_WIDGETS))
    assert widget["spec"] == {"sizes": [1]}
    assert "as it was when the Stage matched" in result.warnings[0]


def test_a_status_patch_without_its_subresource_has_no_effect_and_says_so():
    run = Run(NODE, [stage("bad", steps=[{"patch": {"template": "status: {phase: Running}"}}]), pod("p")])
    assert run.pod("p", "node", "outcome") == ("a", "Pending")
    assert "subresource: status" in run.warning("Stage bad has no effect")


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"status": "{{ end }}"}, "spec.next.statusTemplate"),
        ({"next": {"patches": [{"template": "{{ end }}"}]}}, "spec.next.patches[0].template"),
        ({"steps": [{"event": {}}, {"apply": {"template": "{{ end }}"}}]}, "spec.steps[1].apply.template"),
    ],
)
def test_a_refused_template_is_named_by_its_field(spec, field):
    with pytest.raises(InputError) as caught:
        Stage(stage("bad", **spec))
    assert caught.value.field == field


def test_a_counter_that_ends_runs_to_its_end():
    count = stage("count", cel("!has(self.status) || self.status.n < 50"), after=1, **ON_WIDGETS)
    count["spec"]["next"] = {"statusTemplate": '"n": {{ add1 .status.n }}'}
    result, widget = widget_after(count)
    assert (widget["status"], result.summary["simulated_seconds"], result.warnings) == ({"n": 50}, 50, [])


def test_an_endless_counter_is_stopped():
    result, _ = widget_after(stage("count", after=1, status="count: {{ add1 .status.count }}", **ON_WIDGETS))
    assert ["in a loop" in text for text in result.warnings] == [True]


def blinking(on_after, off_after):
    on = stage("on", lacks(".status.lit"), after=on_after, status="lit: true", **ON_WIDGETS)
    off = stage("off", is_in(".status.lit", "true"), after=off_after, status="lit: null", **ON_WIDGETS)
    return Simulation([WIDGET, on, off])


def test_two_stages_that_undo_each_other_soon_cease_to_extend_the_run():
    result = blinking(1, 1).run()
    assert result.summary["simulated_seconds"] < 10
    assert "--until" in result.warnings[0]


def test_a_loop_of_milliseconds_is_refused_only_if_the_run_goes_on_for_long():
    assert blinking(0.003, 0.003).run().summary["simulated_seconds"] < 1
    assert blinking(0.003, 0.003).run(10).summary["simulated_seconds"] == 10
    with pytest.raises(InputError, match=r"Widget.* default/w in a loop, .*SEATRIAL_MAX_STAGE_FAST_STEPS"):
        blinking(0.003, 0.003).run("1d")


def test_a_loop_within_the_usual_pace_goes_on_to_the_end():
    assert blinking(0.003, 0.047).run(200).summary["simulated_seconds"] == 200


@pytest.mark.parametrize("seconds", [0, 0.001])
def test_a_pause_now_and_then_does_not_excuse_a_fast_loop(seconds):
    unfinished = cel("!has(self.status) || self.status.count < 50")
    hurry = stage("hurry", unfinished, after=seconds, status="count: {{ add1 .status.count }}", **ON_WIDGETS)
    rest = stage("rest", is_in(".status.count | tostring", "50"), after=0.1, status="count: 0", **ON_WIDGETS)
    with pytest.raises(InputError, match="SEATRIAL_MAX_STAGE_FAST_STEPS"):
        Simulation([WIDGET, hurry, rest]).run("1d")


def test_a_heartbeat_of_milliseconds_is_skipped_however_long_the_run():
    beat = stage("beat", after=0.003, status="seen: {{ Now | Quote }}", **ON_WIDGETS)
    assert Simulation([WIDGET, beat]).run("1d").summary["simulated_seconds"] == 86400


def test_objects_that_apply_more_of_themselves_are_stopped():
    template = "{apiVersion: example.test/v1, kind: Widget, metadata: {generateName: w-}}"
    result, _ = widget_after(stage("breed", after=1, steps=[{"apply": {"template": template}}], **ON_WIDGETS))
    assert "in a loop" in result.warnings[0]


def test_recorded_run_times_and_deletions_hold():
    removal = stage("remove", {"key": ".metadata.deletionTimestamp", "operator": "Exists"})
    removal["spec"]["next"] = {"finalizers": {"empty": True}, "delete": True}
    ends, leaves = (stored(pod(name)) for name in ("ends", "leaves"))
    leaves = bound(leaves, "a", phase="Pending")
    slow_start = edited(starter(2), "spec", selector={"matchLabels": {}, "matchExpressions": [phase("Pending")]})
    finish = stage("finish", phase("Running"), is_in(".metadata.name", "ends"), after=1, status="phase: Failed")
    events = add(0, *NODE, slow_start, finish, removal, ends, leaves) + update(0.5, bound(ends, "a"))
    events += update(40, terminating(leaves, 40)) + delete(55, leaves) + update(100.5, bound(ends, "a", "Succeeded"))
    assert lives(Run(events).result) == [(2, 100, "Succeeded"), (2, 55, "Deleted")]


def test_a_stage_that_ends_a_recorded_pod_says_so_and_how_to_spare_it():
    running = bound(stored(pod("long")), "a")
    events = add(0, *NODE, running) + delete(1000, running)
    run = Run(events, [finisher(5)])
    assert lives(run.result) == [(0, 5, "Succeeded")]
    term = yaml.safe_load(re.search(r"\{.*\}", run.warning("Stages ended recorded pods"))[0])
    spared = Run(events, [stage("finish", phase("Running"), term, after=5, status="phase: Succeeded")])
    assert lives(spared.result) == [(0, 1000, "Deleted")]


def test_a_written_run_time_counts_from_the_start_that_stages_give():
    assert lives(Run(NODE, [starter(3), finisher(1), timed(pod("p"), run_for=60)]).result) == [(3, 63, "Succeeded")]


def test_a_stage_that_waits_for_an_ended_pod_does_not_extend_the_run():
    assert Run(NODE, [starter(), finisher(3600), timed(pod("p"), run_for=60)]).summary["simulated_seconds"] == 60


def test_stages_take_over_when_they_come_and_hand_back_when_they_go():
    pods = [pod("before"), timed(pod("during"), create_at=20)]
    run = Run(NODE, [timed(finisher(5), create_at=10, delete_at=30)], pods)
    assert lives(run.result) == [(0, 15, "Succeeded"), (30, None, "Running")]


def test_a_later_stage_does_not_revisit_objects_and_says_so():
    run = Run(NODE, [starter(), timed(finisher(5), create_at=10), pod("p")])
    assert run.pod("p", "outcome") == "Running"
    assert "Pod default/p" in run.warning("create it earlier")


@pytest.mark.parametrize(
    ("patch", "problem"),
    [
        ({"subresource": "status", "template": "status: {phase: Done}"}, "status.phase must be one of"),
        ({"template": "spec: {nodeName: b}"}, "spec.nodeName"),
        ({"template": "a: {{ index .status.none 0 }}"}, "template failed"),
        ({"template": "a: b: c"}, "not valid YAML"),
        ({"template": "just text"}, "a map"),
        ({"template": "metadata: null"}, "without metadata"),
        ({"subresource": "status", "template": "status: {conditions: [{status: x}]}"}, "needs `type`"),
        ({"type": "json", "template": "[{op: remove, path: /none}]"}, "does not apply"),
    ],
)
def test_a_patch_that_cannot_be_stored_is_dropped_with_its_cause(patch, problem):
    run = Run(NODE, [stage("bad", steps=[{"patch": patch}]), pod("p")])
    assert run.pod("p", "node", "outcome") == ("a", "Pending")
    assert problem in run.warning("Stage bad was dropped")


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (stage("s", is_in(".a |", "x")), "not valid jq"),
        (stage("s", cel("self.(")), "not valid CEL"),
        (stage("s", is_in(".a")), "needs values"),
        (stage("s", {"key": ".a", "operator": "in", "values": ["x"]}), "must be one of In"),
        (stage("s", is_in(".a", True)), "put it in quotes"),
        (stage("s", status="{{ Nwo }}"), "Nwo"),
        (stage("s", delay={"durationMilliseconds": "5s"}), "whole number"),
        (edited(stage("s"), "spec", resourceRef=None), "resourceRef is missing"),
    ],
)
def test_a_stage_that_cannot_run_is_refused_with_its_line(bad, problem):
    with pytest.raises(InputError, match=f"line 2: Stage s: .*{problem}"):
        Run(NODE, [bad])


def test_a_selector_that_misses_by_case_is_named_on_any_kind():
    result, _ = widget_after(stage("s", is_in(".metadata.name", "W"), status="a: b", **ON_WIDGETS))
    assert 'to be "W"' in result.warnings[0] and "write w" in result.warnings[0]


@pytest.mark.parametrize("after", [None, 5])
def test_a_pod_whose_stage_matches_but_leads_nowhere_is_named(after):
    run = Run(NODE, [stage("s", phase("Pending"), after=after, status="message: hello"), pod("p")])
    assert "Pod default/p" in run.warning("no Stage starts a Pending pod")


def test_a_status_template_that_repeats_its_root_is_named():
    run = Run(NODE, [stage("s", phase("Pending"), status="{{ $now := Now }}\nstatus:\n  phase: Running"), pod("p")])
    assert "Stage s" in run.warning("writes status.status")


def test_a_stage_that_at_once_undoes_the_failure_of_a_node_is_named():
    is_ready_now = '.status.conditions.[] | select(.type == "Ready") | .status'
    unready = {"key": is_ready_now, "operator": "NotIn", "values": ["True"]}
    mend = stage("mend", unready, kind="Node", status='conditions: [{type: Ready, status: "True"}]')
    assert "Node a" in Run(NODE, [mend, timed(with_ready(NODE[0], "Unknown"), create_at=9)]).warning("Ready again")
    fails = 'conditions: [{type: Ready, status: "False"}]'
    fail = stage("fail", is_in(is_ready_now, "True"), kind="Node", after=5, status=fails)
    assert Run(NODE, [mend, fail], until=20).result.warnings == []


def test_a_run_that_stops_before_a_deployment_has_replaced_its_failed_pod_says_so():
    sources = [*NODE, starter(1), finisher(5, outcome="Failed"), deployment("web", {})]
    assert "Deployment default/web" in Run(sources).warning("give --until")
    assert Run(sources, until=20).result.warnings == []
