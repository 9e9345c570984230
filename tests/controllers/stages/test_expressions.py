import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from seatrial.base.errors import InputError
from seatrial.controllers.stages import jq_queries, templates
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.expressions import CelTerm, JqTerm
from seatrial.controllers.stages.go_parsing import go_wait

KEYS = st.sampled_from("ab")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)
TEXTS = st.text(' ab:"#\\\n-|é0', max_size=8) | st.sampled_from(["yes", "1e3", "null"])
PATHS = [".a", ".a.b", '.a["b"]', ".a[]", ".a.[].b", ".[]", ".a[1]", ".a[0].b[]", '.a[] | select( .a == "b" ) | .b']


def context(seed=0):
    return EvalContext(10**18, 0, None, seed, "test", 0)


def render(source, obj=None, seed=0):
    return templates.rendered(source, "Widget", obj or {}, context(seed))


@pytest.mark.parametrize("expression", PATHS)
def test_native_queries_agree_with_jq(expression):
    assert jq_queries._steps(expression)
    native, library = jq_queries.query(expression), jq_queries._by_library(expression)

    @given(VALUES, VALUES)
    def agree(a, b):
        assert native({"b": b, "a": a}, 0) == library({"b": b, "a": a}, 0)

    agree()


@pytest.mark.parametrize(
    ("expression", "outputs"),
    [
        ("env", [{}]),
        ("$ENV", [{}]),
        ("input", []),
        ("now", [1e9]),
        ("first(repeat(1))", [1]),
        ("[range(3)]", [[0, 1, 2]]),
        ("1 | until(. > 9; . * 2)", [16]),
        ('1, error("x")', []),
        (".a # note", ["b"]),
    ],
)
def test_jq_sees_only_the_object_and_the_virtual_clock(expression, outputs):
    assert jq_queries.query(expression)({"a": "b"}, 10**18) == outputs


def test_jq_imports_no_module():
    with pytest.raises(InputError, match="not valid jq"):
        jq_queries.query('import "data" as $data; $data')


@pytest.mark.parametrize(("key", "holds"), [(".n", False), (".n | tostring", True), (".items | length", True)])
def test_only_computed_numbers_equal_a_value(key, holds):
    assert JqTerm(key, "In", ("1",)).holds({"n": 1, "items": [0]}, context()) == holds


@pytest.mark.parametrize("text", ["1d", "20", "20S", " 20s", "2026-01-01 00:00:00Z"])
def test_only_go_spellings_are_delays(text):
    assert go_wait(text) is None


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{ .none.deeper | Quote }}", "null"),
        ('{{ eq .none "x" }}', False),
        ('{{ ne .none "x" }}', True),
        ("{{ if .zero }}taken{{ end }}", "taken"),
        ("{{ .zero | Quote }}", "0"),
        ("{{ toJson . }}", {"zero": 0}),
        ("{{ add .zero 2 }}", 2),
        ('{{ env "PATH" | Quote }}', ""),
        ('{{ now | date "2006-01-02 15:04" | Quote }}', "2001-09-09 01:46"),
    ],
)
def test_templates_behave_as_in_kwok(source, value):
    assert render(source, {"zero": 0}) == value


@pytest.mark.parametrize("source", ["{{ eq .zero 0 }}", "{{ .text.upper }}"])
def test_a_template_fails_where_go_would(source):
    with pytest.raises(InputError, match="template failed"):
        render(source, {"zero": 0, "text": "a"})


def test_a_template_cannot_change_its_object():
    obj = {"a": {}}
    assert (render('{{ set .a "b" "c" | toJson }}', obj), obj) == ({"b": "c"}, {"a": {}})


def test_random_functions_follow_the_seed():
    source = "{{ randInt 0 1000000 }}-{{ uuidv4 }}-{{ randAlpha 8 }}"
    assert render(source) == render(source) != render(source, seed=1)


@given(
    st.recursive(TEXTS | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)
)
def test_the_yaml_function_writes_what_reads_back(value):
    assert render("value: {{ YAML .value 1 }}", {"value": value}) == {"value": value}


@pytest.mark.parametrize(
    "text",
    [
        'a: "x"\nb:\n- c: "y z"\n  d: ""',
        'a: |\n  b: "x"\nc: "y"',
        "a: 'first\n  b: \"x\"\n  last'",
        'a: "x\\"y"\nb: "z" # c: "note"',
        'a: &one\n  b: "x"\nc: *one',
        'a: |-\n  b: "x"',
    ],
)
def test_filling_in_quoted_values_gives_what_parsing_does(text):
    assert templates.yaml_value(text) == yaml.safe_load(text)


def test_a_bad_pattern_in_cel_is_an_error_and_prints_nothing(capfd):
    obj = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-1"}}
    verdicts = [CelTerm(f"self.metadata.name.matches('{each}')").holds(obj, context()) for each in ("b-[0-9]$", "^b")]
    assert verdicts == [True, False]
    with pytest.raises(InputError, match="is not a regular expression"):
        CelTerm("self.metadata.name.matches('^(')").holds(obj, context())
    assert capfd.readouterr().err == ""


def test_a_quoted_value_may_be_the_whole_document():
    assert templates.yaml_value('!tag: "Running"') == "Running"
