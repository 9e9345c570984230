import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial import InputError
from tests.support.ledgers import Story

SMALL = {"cpu": 1000, "pods": 10, "hugepages-2Mi": 0}
POD = {"cpu": 250, "pods": 1}


def tuples(rows):
    return [tuple(row.values()) for row in rows]


def test_a_node_has_rows_when_it_joins_changes_and_leaves():
    story = Story().offer(0, "a", SMALL).request(12.5, "a", POD).offer(20, "a", SMALL, -1)
    assert tuples(story.result(30).allocation) == [
        (0, "a", "cpu", 0, 1000),
        (0, "a", "pods", 0, 10),
        (12.5, "a", "cpu", 250, 1000),
        (12.5, "a", "pods", 1, 10),
        (20, "a", "cpu", 0, 0),
        (20, "a", "pods", 0, 0),
    ]


def test_changes_that_cancel_within_an_instant_make_no_row():
    story = Story().offer(0, "a", SMALL).request(0, "a", POD).request(5, "a", POD, -1).request(5, "a", POD)
    assert {row["time"] for row in story.result(9).allocation} == {0}


def test_a_pod_on_an_absent_node_shows_once_the_node_joins():
    story = Story().request(0, "a", {"x.io/gpu": 1}).request(0, "never", POD).offer(7, "a", {"cpu": 1000})
    result = story.result(9)
    assert tuples(result.allocation) == [(7, "a", "cpu", 0, 1000), (7, "a", "x.io/gpu", 1, 0)]
    assert result.summary["nodes"] == 1
    assert result.summary["allocation"] == {"cpu": {"mean": 0, "peak": 0}}


def test_the_mean_is_weighted_by_time_over_the_nodes_present():
    story = Story().offer(0, "a", SMALL).request(0, "a", {"cpu": 800}).offer(10, "b", SMALL)
    assert story.result(40).summary["allocation"]["cpu"] == {"mean": pytest.approx(0.5), "peak": 0.8}


def test_a_run_of_no_length_reports_its_final_state():
    story = Story().offer(0, "a", SMALL).request(0, "a", POD)
    assert story.result().summary["allocation"] == {
        "cpu": {"mean": 0.25, "peak": 0.25},
        "pods": {"mean": 0.1, "peak": 0.1},
    }


def test_sums_past_64_bits_stay_exact():
    huge = {"memory": 2**63 - 1}
    story = Story()
    for node in "abcd":
        story.offer(0, node, huge)
    result = story.request(1, "a", huge).request(1, "a", huge).request(1, "b", {"memory": 2**64}).result(1)
    assert [row["requested"] for row in result.allocation[4:]] == [2**64 - 2, 2**64]
    assert result.summary["allocation"]["memory"] == {"mean": 0, "peak": 1}
    assert result.report_html().startswith("<!doctype html>")


def test_steps_run_from_the_beginning_to_the_end_inclusive():
    story = Story().offer(10, "a", {"cpu": 1000}).request(15, "a", {"cpu": 1})
    rows = story.result(begin=10, end=20).allocation_every("5s")
    assert tuples(rows) == [(10, "a", "cpu", 0, 1000), (15, "a", "cpu", 1, 1000), (20, "a", "cpu", 1, 1000)]


@pytest.mark.parametrize(
    ("step", "complaint"), [("1ns", "which is the limit"), (0, "not longer than zero"), ("soon", "duration")]
)
def test_an_unusable_step_is_refused_and_nothing_is_written(step, complaint, tmp_path):
    result = Story().offer(0, "a", SMALL).result(86400)
    with pytest.raises(InputError, match=complaint):
        result.allocation_every(step)
    with pytest.raises(InputError, match=complaint):
        result.write(tmp_path / "out", every=step)
    assert not (tmp_path / "out").exists()


AMOUNTS = st.dictionaries(st.sampled_from(["cpu", "memory", "x.io/gpu"]), st.sampled_from([0, 1, 7, 2**62]))
ACTS = st.lists(st.tuples(st.integers(0, 8), st.sampled_from("abc"), st.sampled_from(["node", "pod", "end"]), AMOUNTS))


def told(acts):
    """The story, and for each second a plain sum: {(node, resource): (requested, allocatable)}."""
    story, nodes, pods, states = Story(), {}, {name: [] for name in "abc"}, []
    for now in range(10):
        for _, node, act, amounts in (each for each in acts if each[0] == now):
            if act == "pod":
                story.request(now, node, amounts)
                pods[node].append(amounts)
            elif act == "end" and pods[node]:
                story.request(now, node, pods[node].pop(0), -1)
            elif act == "node" and node in nodes:
                story.offer(now, node, nodes.pop(node), -1)
            elif act == "node":
                story.offer(now, node, nodes.setdefault(node, amounts))
        sums = {
            (node, name): (sum(pod.get(name, 0) for pod in pods[node]), nodes[node].get(name, 0))
            for node in sorted(nodes, key=story.ledger.node_names.index)
            for name in ("cpu", "memory", "x.io/gpu")
        }
        states.append({key: value for key, value in sums.items() if any(value)})
    return story, states


@given(ACTS, st.integers(1, 4))
def test_the_tables_and_figures_equal_a_plain_sum(acts, step):
    story, states = told(acts)
    result = story.result(9)
    changes = [
        (now, *key, *state.get(key, (0, 0)))
        for now, (before, state) in enumerate(zip([{}, *states], states, strict=False))
        for key in sorted(before | state, key=lambda key: (story.ledger.node_names.index(key[0]), key[1]))
        if before.get(key) != state.get(key)
    ]
    assert tuples(result.allocation) == changes
    sampled = [(now, *key, *value) for now in range(0, 10, step) for key, value in states[now].items()]
    assert tuples(result.allocation_every(step)) == sampled

    totals = [
        [sum(value[side] for key, value in state.items() if key[1] == "cpu") for side in (0, 1)] for state in states
    ]
    shares = [requested / allocatable for requested, allocatable in totals[:9] if allocatable]
    expected = pytest.approx({"mean": sum(shares) / len(shares), "peak": max(shares)}) if shares else None
    assert result.summary["allocation"].get("cpu") == expected
