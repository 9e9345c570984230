"""Our templates against Go's `text/template`, and sprig's and KWOK's functions against KWOK v0.8.0's renderer.

An answer is the output, null for a failure while running, or false for a template that is refused.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.controllers.stages.bounds import Runaway
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.templates import rendered_text, template
from tests.controllers.stages.go_template.generating import DATA, generated
from tests.controllers.stages.go_template.written import WRITTEN

HERE = Path(__file__).parent
GO = os.environ.get("SEATRIAL_TEST_GO")


def text(source):
    return rendered_text(source, "Widget", DATA, EvalContext(10**18, 0, None, 0, "test", 0))


def answer(source):
    found = False
    try:
        template(source, "Widget")
        found = None
        return text(source)
    except InputError:
        return found


def differences(pairs):
    return [(source, wanted, found) for source, wanted in pairs if (found := answer(source)) != wanted]


def recorded(name):
    return [json.loads(line) for line in (HERE / name).read_text(encoding="utf-8").splitlines()]


def test_the_language_gives_gos_recorded_answers():
    pairs = recorded("go_answers.jsonl")
    assert set(WRITTEN) <= {source for source, _ in pairs}
    assert differences(pairs) == []


def test_the_functions_give_kwoks_recorded_answers():
    assert differences(recorded("kwok_answers.jsonl")) == []


@pytest.mark.skipif(not GO, reason="needs SEATRIAL_TEST_GO, the path of `go`")
def test_the_language_agrees_with_go():
    sources = [source.strip() for source in WRITTEN + generated(1, 4000)]
    request = json.dumps({"data": DATA, "templates": sources}).encode()
    done = subprocess.run([GO, "run", "render.go"], cwd=HERE, input=request, stdout=subprocess.PIPE, check=True)
    assert differences(zip(sources, json.loads(done.stdout), strict=True)) == []


@pytest.mark.parametrize("name", ["genCA", "bcrypt", "htpasswd", "derivePassword", "encryptAES", "PodIP", "now.Unix"])
def test_a_missing_function_is_refused_by_name_even_in_a_branch_that_is_not_taken(name):
    with pytest.raises(InputError, match=f"not valid: line 2: .*{name}.* not available"):
        template(f"a: 1\n{{{{ if false }}}}{{{{ {name} }}}}{{{{ end }}}}", "Widget")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a\n{{/*\n*/}}\n{{ upper .missing }}", "line 4: upper needs a string, not a missing value"),
        ("{{ if 1 -}}\n\n{{ eq .n 3 }}{{ end }}", "line 3: eq: .* numbers compare as text"),
        ('{{ define "d" }}\n{{ fail "no" }}{{ end }}\n{{ template "d" }}', "line 2: fail: no"),
        ("{{ uppr 1 }}", "did you mean upper"),
        ('{{ set . "me" . }}', "contains itself"),
        ("{{" + "(" * 5000 + "1" + ")" * 5000 + "}}", "nested too deeply"),
    ],
    ids=range(6),
)
def test_an_error_names_its_line_and_cause(source, message):
    with pytest.raises(InputError, match=message):
        text(source)


def test_a_number_of_the_object_passes_for_text_and_a_sum_for_a_count():
    assert text('{{ trimSuffix ".5" .f }} {{ repeat (add .n 1) "x" }}') == "1 xxxx"


def test_the_clock_is_the_simulations():
    source = '{{ now }}|{{ now | dateModify "-90m" | ago }}|{{ now | dateModify "-49h" | durationRound }}'
    assert text(source) == "2001-09-09 01:46:40 +0000 UTC|1h30m0s|2d"


def test_templates_nest_as_deep_as_the_limit_says():
    source = '{{ define "f" }}{{ if . }}{{ template "f" (sub . 1) }}{{ else }}end{{ end }}{{ end }}{{ template "f" N }}'
    deepest = limits.EXPRESSION_ITEMS.most // 100
    assert text(source.replace("N", str(deepest))) == "end"
    with pytest.raises(Runaway):
        text(source.replace("N", str(deepest + 1)))


@pytest.mark.parametrize(
    "action",
    [
        *('replace "x" $x $x', "join $x (until 99999)", 'regexReplaceAllLiteral "x{9}" $x $x', "wrapWith 9 $x $x"),
        'splitList "" (repeat 50 $x)',
    ],
)
def test_one_call_cannot_fill_the_memory(action):
    with pytest.raises(Runaway, match="takes over"):
        text(f'{{{{ $x := repeat 99999 "x" }}}}{{{{ {action} | len }}}}')


@pytest.mark.parametrize(
    ("action", "output"),
    [
        ('float64 (print (repeat 99999 "1111") "x")', "0"),
        ('trimAll (print (repeat 99999 (repeat 99 "b")) "a") (repeat 99999 (repeat 99 "a"))', ""),
        ('expandenv (print "a${b}c" (repeat 99999 "${${${${") "d")', "acd"),
        ('semverCompare (print "1" (repeat 4000 " ") "<2") "1.0.0"', "true"),
    ],
)
def test_a_call_that_the_watchdog_cannot_stop_ends_on_long_text(action, output):
    assert text(f"{{{{ {action} }}}}") == output


def test_a_version_constraint_of_no_sensible_length_is_refused():
    with pytest.raises(InputError, match="up to 4096 characters"):
        text('{{ semverCompare (repeat 99999 "1") "1.0.0" }}')


def test_a_search_that_could_outlast_the_time_limit_is_refused():
    with pytest.raises(Runaway, match="SEATRIAL_MAX_EXPRESSION"):
        text('{{ regexMatch (print (repeat 40 "[ab]{999}") "c") (repeat 99999 "ab") }}')
