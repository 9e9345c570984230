from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial import InputError
from tests.support.ledgers import Story, nanoseconds

NODES, END = ("a", "b", "c"), 12
ACTS = st.lists(
    st.tuples(
        st.integers(0, END),
        st.sampled_from(["join or leave", "label", "take", "take", "release"]),
        st.sampled_from(NODES),
        st.integers(0, 2),
    ),
    max_size=40,
)


def told(acts):
    """The story of these acts, and for each second the nodes' zones and the pods that hold room."""
    story, zones, held, states = Story(), {}, [], {}
    ledger = story.ledger
    for time in range(END + 1):
        for _, act, node, number in (each for each in acts if each[0] == time):
            if act == "join or leave":
                story.offer(time, node, {"cpu": 100}, -1 if node in zones else 1)
            if act == "join or leave" and node in zones:
                del zones[node]
            elif act == "join or leave" or (act == "label" and node in zones):
                zones[node] = f"zone-{number}" if number else "<none>"
                labels = {"zone": zones[node]} if number else {}
                ledger.node_labels.append((nanoseconds(time), ledger.node_number(node), labels))
            elif act == "take":
                held.append((node, f"ns-{number}", number + 1, ledger.pods.append(f"ns-{number}", "pod", 0)))
            if act == "take" or (act == "release" and held):
                node, _, size, row = held[-1] if act == "take" else held.pop(0)
                bundle, sign = ledger.requested.number({"cpu": size}), 1 if act == "take" else -1
                ledger.requested.append(nanoseconds(time), ledger.node_number(node), bundle, sign, row)
        states[time] = dict(zones), list(held)
    return story, states


def summed(states, moments, by, namespaces):
    requested, offered = Counter(), Counter()
    for time in moments:
        zones, held = states[time]
        for node, zone in zones.items():
            groups = {"node": [node], "cluster": ["all"], "label:zone": [zone], "namespace": namespaces}[by]
            offered.update({(time, group): 100 for group in groups})
            for _, namespace, size, _ in (each for each in held if each[0] == node):
                requested[time, namespace if by == "namespace" else groups[0]] += size
    return {key: (requested[key], offered[key]) for key in offered}


@pytest.mark.parametrize("by", ["node", "cluster", "namespace", "label:zone"])
@given(ACTS, st.sets(st.integers(3, END), min_size=1), st.integers(0, 3))
def test_groups_equal_a_plain_sum_while_nodes_come_go_and_change_labels(by, acts, moments, begin):
    story, states = told([(0, "join or leave", "a", 1), *acts])
    result, namespaces = story.result(END, begin), set(story.ledger.pods.namespace)
    for rows, times in (
        (result.allocation_at(*moments, by=by), moments),
        (result.allocation_every(2, by=by), range(begin, END + 1, 2)),
    ):
        found = {(row["time"], row[by]): (row["requested"], row["allocatable"]) for row in rows}
        assert found == summed(states, times, by, list(namespaces))
        assert [row["time"] for row in rows] == sorted(time for time, _ in found)


@pytest.fixture
def result():
    story = Story().offer(0, "a", {"cpu": 4, "nvidia.com/gpu": 2})
    story.ledger.node_labels.append((0, 0, {"topology.kubernetes.io/zone": "east"}))
    return story.result(end=60, begin=10)


def test_a_resource_is_chosen_by_its_full_or_short_name(result):
    for name in ("GPU", "nvidia.com/gpu", ["gpu"]):
        assert [row["resource"] for row in result.allocation_at("2026-01-01T00:00:30Z", resources=name)] == [
            "nvidia.com/gpu"
        ]


@pytest.mark.parametrize(
    ("moment", "options", "message"),
    [
        (61, {}, "after 60s, where the run ended"),
        (9, {}, "before 10s, where the run began"),
        (1767225630, {}, "looks like a Unix time.*write 2026-01-01T00:00:30Z"),
        (20, {"by": "rack"}, "label:KEY"),
        (20, {"by": "label:zone"}, "did you mean topology.kubernetes.io/zone"),
        (20, {"resources": "cpus"}, "did you mean cpu"),
    ],
)
def test_a_question_with_no_true_answer_is_refused(result, moment, options, message):
    with pytest.raises(InputError, match=message):
        result.allocation_at(moment, **options)
