from copy import deepcopy

import pytest

from tests.conformance import records
from tests.conformance.cases.case import name_of
from tests.conformance.cases.families import FAMILIES, KNOWN_GAPS, generate
from tests.conformance.compare import command_disagreements, disagreements

RECORDS = {record["name"]: record for record in records.corpus()}
ASKED_ALONE = [name for name, record in RECORDS.items() if "probes" in record]


def failing_if_a_known_gap(name):
    gap = KNOWN_GAPS.get(name.rpartition("-")[0])
    return pytest.param(name, marks=pytest.mark.xfail(reason=gap, raises=AssertionError, strict=True)) if gap else name


@pytest.mark.parametrize("name", [failing_if_a_known_gap(name) for name in RECORDS])
def test_every_answer_is_the_real_schedulers(name):
    found = disagreements(RECORDS[name])
    assert not found, "\n".join(found)


@pytest.mark.parametrize("name", ASKED_ALONE)
def test_the_explain_command_gives_the_real_schedulers_answers(name, tmp_path):
    found = command_disagreements(RECORDS[name], tmp_path)
    assert not found, "\n".join(found)


def test_the_corpus_holds_every_family():
    assert {name.rpartition("-")[0] for name in RECORDS} == set(FAMILIES)


def test_a_seed_still_generates_the_pods_that_were_recorded():
    for name, record in RECORDS.items():
        family, _, seed = name.rpartition("-")
        case = generate(family, int(seed))
        generated = {name_of(pod): pod for pod in case.probes + case.steps if isinstance(pod, dict)}
        submitted = [probe["pod"] for probe in records.probes_of(record) if "uid" not in probe["pod"]["metadata"]]
        assert submitted == [generated[name_of(pod)] for pod in submitted], name


@pytest.mark.parametrize("key", ["feasible", "best", "scores", "message", "nominated", "victims"])
def test_a_wrong_expectation_is_noticed(key):
    def answers_with_key(record):
        return [probe["expect"] for probe in record["probes"] if probe["expect"].get(key)]

    record = deepcopy(next(RECORDS[name] for name in ASKED_ALONE if answers_with_key(RECORDS[name])))
    expect = answers_with_key(record)[0]
    if key == "scores":
        expect[key][expect["best"][0]]["NodeResourcesFit"] += 1
    else:
        expect[key] = expect[key][:-1]
    assert len(disagreements(record)) == 1
