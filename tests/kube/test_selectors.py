import pytest

from seatrial.kube.selectors import Requirement, label_selector, matches, node_term
from tests.support.sources import node


@pytest.mark.parametrize(
    ("operator", "values", "accepted"),
    [
        ("In", ("5", "x"), ["5", "x"]),
        ("NotIn", ("5",), [None, "", "10", "x"]),
        ("Exists", (), ["", "5", "10", "x"]),
        ("DoesNotExist", (), [None]),
        ("Gt", ("5",), ["10"]),
        ("Lt", ("10",), ["5"]),
        ("Gt", ("1.5",), []),
        ("Gt", ("1", "2"), []),
        ("Lt", (str(2**63),), []),
    ],
)
def test_each_operator_accepts_the_values_it_should(operator, values, accepted):
    assert list(filter(Requirement("key", operator, values).accepts, [None, "", "5", "10", "x"])) == accepted


def test_an_absent_selector_matches_nothing_and_an_empty_one_everything():
    assert not matches(label_selector(None), {})
    assert matches(label_selector({}), {})


def test_labels_and_expressions_must_all_hold():
    selector = label_selector({"matchLabels": {"a": "1"}, "matchExpressions": [{"key": "b", "operator": "Exists"}]})
    assert [matches(selector, labels) for labels in ({"a": "1", "b": ""}, {"a": "1"}, {"b": ""})] == [
        True,
        False,
        False,
    ]


def test_a_node_term_may_select_by_name_and_matches_nothing_if_empty():
    by_name = node_term({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]})
    assert (by_name.accepts(node("a")), by_name.accepts(node("b"))) == (True, False)
    assert not node_term({}).accepts(node("a"))
