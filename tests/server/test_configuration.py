"""Replacing the scheduler's configuration, and the draft that the page's form and YAML share."""

import json

import pytest
import yaml

from tests.support.config_cases import configuration, switch, with_plugins
from tests.support.config_mistakes import ACCEPTED, REFUSED, RIGHT, marked_line
from tests.support.serving import sized_node, sized_pod

ROUTE = "/schedulerconfiguration"


def put(api, text, status=200, **params):
    return api.expect(status, "PUT", ROUTE, content=text if isinstance(text, str) else json.dumps(text), params=params)


def edited(api, old, new):
    text = api.read("/views/scheduler")["text"]
    assert old in text
    return text.replace(old, new)


def trial(api):
    return api.expect(200, "POST", "/explain", json=sized_pod("web"))[0]


def draft(api, text, *weights):
    return api.expect(200, "POST", "/views/draft", json={"text": text, "weights": weights})


def test_each_mistake_is_refused_at_its_line_and_changes_nothing(sandbox):
    before = sandbox.read(ROUTE)
    for said, text in REFUSED.items():
        refusal = put(sandbox, text, 400)
        assert (said in refusal["message"], refusal["line"]) == (True, marked_line(text)), refusal
        assert draft(sandbox, text) == {"mistake": refusal["message"]}
    assert sandbox.read(ROUTE) == before
    assert {put(sandbox, text)["result"] for text in ACCEPTED.values()} == {"configured"}


def test_a_post_names_lines_too_and_does_not_pass_over_a_value_of_the_wrong_type(sandbox):
    for said in ("the weight of memory is 500", "podMaxBackoffSeconds must be a whole number, not 'lots'"):
        assert sandbox.expect(400, "POST", ROUTE, content=REFUSED[said])["line"] == marked_line(REFUSED[said])


def test_a_key_that_json_repeats_is_refused_as_in_a_file(sandbox):
    refusal = put(sandbox, '{"percentageOfNodesToScore": 10,\n"percentageOfNodesToScore": 20}', 400)
    assert ("is written twice" in refusal["message"], refusal["line"]) == (True, 2)


def test_an_imported_configuration_names_its_line(sandbox):
    text = REFUSED["the weight of memory is 500"]
    assert (
        f"line {marked_line(text)}: profile packing" in sandbox.expect(400, "POST", "/import", content=text)["message"]
    )


def test_the_share_of_nodes_and_the_backoffs_take_effect(sandbox):
    sandbox.create(*(sized_node(f"n{number}") for number in range(220)))
    assert len(trial(sandbox)["scores"]) == 107
    answer = put(sandbox, configuration(percentageOfNodesToScore=100, podInitialBackoffSeconds=5))
    assert len(trial(sandbox)["scores"]) == 220
    assert answer["changes"] == [
        "podInitialBackoffSeconds is now 5 (was 1)",
        "percentageOfNodesToScore is now 100 (was 0)",
    ]
    assert (answer["warnings"], sandbox.read(ROUTE)["podInitialBackoffSeconds"]) == ([], 5)


def test_a_plugin_taken_out_of_the_shown_list_stops_running(sandbox):
    sandbox.create(sized_node("a") | {"spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]}})
    assert put(sandbox, sandbox.read("/views/scheduler")["text"])["result"] == "unchanged"
    assert trial(sandbox)["node"] is None
    answer = put(sandbox, edited(sandbox, "      - name: TaintToleration\n        weight: 3\n", ""))
    assert (answer["changes"], answer["warnings"]) == (["TaintToleration no longer runs"], [])
    assert trial(sandbox)["node"] == "a"
    assert "TaintToleration" not in sandbox.read("/views/scheduler")["text"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("parallelism: 16", "parallelism: 2", "parallelism has no effect here"),
        ("leaderElect: true", "leaderElect: false", "leaderElection has no effect here"),
        ("qps: 50", "qps: 5", "clientConnection has no effect here"),
        ("- name: '*'", "- name: '*'\n      - name: NodeName", "NodeName still runs"),
        ("- name: NodeName", "- {name: NodeName, weight: 4}", "The weight of NodeName has no effect"),
        ("ImageLocality\n        weight: 1", "ImageLocality\n        weight: 0", "0 of ImageLocality counts as 1"),
        ("  score: {}", "  score: {enabled: [{name: NodeAffinity, weight: 2}]}", None),
    ],
)
def test_an_edit_that_has_no_effect_says_why(sandbox, old, new, said):
    answer = put(sandbox, edited(sandbox, old, new))
    assert answer["changes"] == []
    assert [said in each for each in answer["warnings"]] == ([True] if said else [])


def test_an_entry_that_another_overrides_says_so(sandbox):
    both = with_plugins(multiPoint=switch(("ImageLocality", 9)), score=switch(("ImageLocality", 4)))
    answer = put(sandbox, both)
    assert answer["changes"] == ["The weight of ImageLocality is now 4 (was 1)"]
    assert "The weight 9 of ImageLocality under multiPoint has no effect" in answer["warnings"][0]

    put(sandbox, configuration())
    stock = sandbox.read(ROUTE)
    stock["profiles"][0]["plugins"]["multiPoint"]["enabled"].remove({"name": "NodeName"})
    assert "NodeName still runs, as it is on by default" in put(sandbox, stock)["warnings"][0]


def test_a_draft_of_a_configuration_that_has_since_changed_is_a_conflict(sandbox):
    base = sandbox.read("/views/scheduler")["digest"]
    newer = put(sandbox, configuration(podMaxBackoffSeconds=20), base=base)["digest"]
    assert put(sandbox, configuration(podMaxBackoffSeconds=30), 409, base=base)["reason"] == "Conflict"
    assert sandbox.read("/views/scheduler", known=newer) == {"digest": newer}


def test_a_whole_configuration_is_held_to_the_same_guards(sandbox):
    text = "kind: KubeSchedulerConfiguration\nextenders:\n- filterVerb: filter\n  urlPrefix: http://127.0.0.1:1\n"
    assert put(sandbox, text, 403)["line"] == 4
    assert "--allow-extender" in draft(sandbox, text)["mistake"]


def test_a_weight_from_the_form_changes_the_entry_that_decides_it_and_no_other_character(sandbox):
    answer = draft(sandbox, RIGHT, ("packing", "NodeResourcesFit", 11), ("packing", "NodeAffinity", 12))
    assert answer["text"] == RIGHT.replace("weight: 5", "weight: 11").replace("weight: 4", "weight: 12")
    assert [each["weights"]["NodeAffinity"] for each in answer["profiles"]] == [2, 12]


@pytest.mark.parametrize(
    "text",
    [
        RIGHT,
        "kind: KubeSchedulerConfiguration  # é😀",
        "profiles: []\n",
        "profiles:\nparallelism: 2\n",
        "profiles:\n  - plugins:\n    # Nothing yet.\n    schedulerName: default-scheduler\n",
        "profiles:\n  - plugins:\n      score:\n        enabled:\n          - name: ImageLocality  # Why.\n\n# End.\n",
        "profiles:\n- plugins: {multiPoint: {enabled: [{name: ImageLocality}, ]}}\n",
        "profiles:\n- plugins:\n    multiPoint:\n      enabled:\n      - name: NodeName\n        weight:\n",
        "profiles:\n- schedulerName: >-\n    default-scheduler\nparallelism: 2\n",
        json.dumps(with_plugins(multiPoint=switch("NodeName")), indent=2),
    ],
)
def test_the_form_adds_a_weight_to_any_text_and_takes_nothing_out(sandbox, text):
    before = draft(sandbox, text)["profiles"]
    answer = draft(sandbox, text, ("default-scheduler", "ImageLocality", 8))
    before[0]["weights"]["ImageLocality"] = 8
    assert answer.get("profiles") == before, answer
    rest = iter(answer["text"])
    assert all(character in rest for character in text)
    assert not text.startswith("{") or json.loads(answer["text"]) == yaml.safe_load(answer["text"])


def test_the_form_leaves_a_weight_that_two_profiles_share_to_the_yaml(sandbox):
    text = "profiles:\n- schedulerName: a\n  plugins: &p {score: {enabled: [{name: ImageLocality, weight: 2}]}}\n"
    text += "- schedulerName: b\n  plugins: *p\n"
    assert "change it in the YAML" in draft(sandbox, text, ("b", "ImageLocality", 3))["mistake"]
