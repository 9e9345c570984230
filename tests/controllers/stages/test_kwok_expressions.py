"""Our expressions, against what the evaluators of KWOK v0.8.0 (gojq 0.12.19, cel-go 0.26.0) gave for them."""

import json
from pathlib import Path

import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.controllers.stages import checks
from seatrial.controllers.stages.cel_programs import evaluate
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.jq_queries import is_go_integer, is_type_certain, query
from seatrial.controllers.stages.stage import Stage
from tests.support.scenes import Run, node, pod
from tests.support.stages import cel, is_in, phase, stage

HERE = Path(__file__).parent / "kwok"
SUBJECTS = yaml.safe_load((HERE / "subjects.yaml").read_text(encoding="utf-8"))
ANSWERS = [json.loads(line) for line in (HERE / "expressions.jsonl").read_text(encoding="utf-8").splitlines()]
NOW = 18 * 10**17
FAILS = object()


def is_warned_of(row):
    term = cel(row["cel"]) if "cel" in row else is_in(row["jq"], "x")
    found = checks.of_stage(Stage(stage("s", term, kind=SUBJECTS[row["of"]]["kind"], status="a: b")))
    return any(text.startswith("KWOK's") for text in found)


def ours(row):
    try:
        if "jq" in row:
            return query(row["jq"])(SUBJECTS[row["of"]], NOW)
        value = evaluate(row["cel"], SUBJECTS[row["of"]], EvalContext(NOW, 0, None, 0, "", 0))
    except InputError:
        return FAILS
    return next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), value)


def agrees(row):
    found, wanted = ours(row), row.get("gives", FAILS)
    if "cel" in row or FAILS in (found, wanted):
        return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)
    if len(found) != len(wanted):
        return False
    for value, theirs in zip(found, wanted, strict=True):
        if type(value) in (int, float):
            ((kind, theirs),) = theirs.items()
            if is_type_certain(row["jq"]) and is_go_integer(row["jq"], value) != (kind == "int"):
                return False
        if value != theirs:
            return False
    return True


def differing(language):
    return [row[language] for row in ANSWERS if language in row and not agrees(row) and not is_warned_of(row)]


def test_jq_differs_only_as_the_manual_says():
    numbers = [".spec.priority | length", ".spec.priority | tonumber"]
    spellings = [".spec.priority * 1e16 | tostring", ".spec.priority / 1e7 | tostring"]
    spellings += [r'"\(1.0)s"', r'"\(1.50)s"', r'"\(1e3)ms"']
    others = ['{b: "x", a: "y"} | .[]', '.metadata.name | test("w e b"; "x")', ".metadata.name[0]"]
    others += [r'.metadata.annotations.city | test("^\\w+$")']
    assert differing("jq") == numbers + spellings + others


def test_cel_differs_only_as_the_manual_says():
    refused = {row.get("cel") for row in ANSWERS if row.get("fails") == "to compile"}
    assert [each for each in differing("cel") if each not in refused] == [
        "UnixSecond(self.metadata.deletionTimestamp)",
        "self.spec.containers.map(c, c.name != 'main', c.name)[0]",
    ]


def test_nothing_that_agrees_with_a_value_of_kwoks_is_warned_of():
    assert [row for row in ANSWERS if "gives" in row and agrees(row) and is_warned_of(row)] == []


@pytest.mark.parametrize(("key", "warnings"), [("2 - 1", 1), ("2 - 1 | tostring", 0), (".spec.containers | length", 0)])
def test_a_number_of_uncertain_type_is_warned_of(key, warnings):
    run = Run([stage("s", phase("Pending"), is_in(key, "1"), status="phase: Running"), node("a"), pod("p")])
    assert sum(checks.UNCERTAIN_NUMBER in each for each in run.result.warnings) == warnings
