"""Each manifest is sent to seatrial and to a real API server, which must accept or refuse it alike."""

import json
import random
import re
import subprocess

import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.kube.field_schema import ListOf, MapOf, Record
from seatrial.kube.kinds import ALL_KINDS, KINDS, SCHEMAS
from seatrial.kube.kinds.others import IN_RELEASES
from seatrial.kube.kinds.unread import UNREAD, fields_of
from seatrial.server.applying.pastes import pasted_in
from seatrial.server.applying.planning import ApplyRequest, planned
from seatrial.server.strict.fields import schema_of
from seatrial.server.strict.formats import SCALARS
from seatrial.server.strict.served import SERVED
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.support import mistakes
from tests.support.manifests import VALID, changed, manifest, mutations
from tests.support.mistakes import cases
from tests.support.paths import ROOT
from tests.support.plane import Plane, collection_url

STRICT = {"fieldValidation": "Strict", "dryRun": "All"}


@pytest.fixture(scope="module")
def plane():
    with Plane() as plane:
        yield plane


def applied_by_kubectl(plane, objects):
    """The names of those that it took. It goes on after a refusal."""
    try:
        said = plane.kubectl("apply", "--validate=strict", "-oname", "-f-", stdin=yaml.safe_dump_all(objects))
    except subprocess.CalledProcessError as error:
        said = error.stdout
    return {line.partition("/")[2] for line in said.splitlines()}


def is_created_there(plane, case):
    if "kind" not in case.after:
        return bool(applied_by_kubectl(plane, [case.after]))  # The server would take it from the address.
    url = collection_url(case.after if "namespace" in case.before["metadata"] else case.before)
    return plane.api.post(url, json=case.after, params={"fieldValidation": "Strict"}).is_success


def applied_here(api, obj):
    return api.post("/objects?apply=true", content=yaml.safe_dump(obj, sort_keys=False))


def lines_of(case):
    """Those that the field takes up, by another way than the product's."""
    node = yaml.compose(yaml.safe_dump(case.after, sort_keys=False))
    first = node
    for step in case.place:
        first, node = (
            (node.value[step],) * 2 if type(step) is int else next(e for e in node.value if e[0].value == step)
        )
    while node.value and not isinstance(node.value, str):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return range(first.start_mark.line + 1, node.end_mark.line + 2)


def misjudged(api, table, *, is_refused):
    for case in table:
        response = applied_here(api, case.after)
        if response.status_code not in ((400, 403, 422) if is_refused else (200, 201)):
            yield case.line, response.text
        elif is_refused and response.json().get("line") not in lines_of(case):
            yield case.line, lines_of(case), response.text


@pytest.mark.real
@pytest.mark.parametrize("name", ["REFUSED", "ACCEPTED"])
def test_new_objects_are_judged_alike_and_refused_at_the_line_of_the_field(plane, sandbox, name):
    table, is_refused = list(cases(getattr(mistakes, name), "new")), name == "REFUSED"
    assert [case.line for case in table if is_created_there(plane, case) == is_refused] == []
    assert list(misjudged(sandbox, table, is_refused=is_refused)) == []


@pytest.mark.real
@pytest.mark.parametrize("name", ["REFUSED_EDITS", "ACCEPTED_EDITS"])
def test_edits_are_judged_as_kubectl_apply_has_them_judged(plane, sandbox, name):
    table, is_refused = list(cases(getattr(mistakes, name), name[:3].lower())), name == "REFUSED_EDITS"
    assert len(applied_by_kubectl(plane, [case.before for case in table])) == len(table)
    taken = applied_by_kubectl(plane, [case.after for case in table])
    assert [case.line for case in table if (case.after["metadata"]["name"] in taken) == is_refused] == []
    # One by one, since the workloads would adopt the pods.
    ready = (case for case in table if sandbox.expect(201, "POST", "/objects?apply=true", json=case.before))
    assert list(misjudged(sandbox, ready, is_refused=is_refused)) == []


@pytest.mark.real
def test_the_exceptions_are_those_that_the_docs_list(plane, sandbox):
    section = (ROOT / "docs/reference/server.md").read_text().partition("## Editing objects")[2]
    rows = re.findall(r"^\| (.*?) \| (Accepted|Refused)", section, re.MULTILINE)
    here = dict.fromkeys([*mistakes.ONLY_HERE, *mistakes.EDITS_ONLY_HERE], "Accepted")
    assert dict(rows) == here | dict.fromkeys(mistakes.ONLY_THERE, "Refused")
    for table, is_ours in ((mistakes.ONLY_HERE, True), (mistakes.ONLY_THERE, False)):
        for case in cases("\n".join(table.values()), f"only-{is_ours}".lower()):
            outcome = applied_here(sandbox, case.after).is_success, is_created_there(plane, case)
            assert outcome == (is_ours, not is_ours), case.line
    for case in cases("\n".join(mistakes.EDITS_ONLY_HERE.values()), "edit"):
        assert [bool(applied_by_kubectl(plane, [each])) for each in (case.before, case.after)] == [True, False]
        assert [applied_here(sandbox, each).status_code for each in (case.before, case.after)] == [201, 200]


def refusal_of(text):
    clock = VirtualClock(0)
    try:
        planned([ApplyRequest(each) for each in pasted_in(text, None, "default")], MemoryStore(clock), clock)
    except InputError as error:
        return str(error)
    return ""


@pytest.mark.real
def test_manifests_with_one_spoilt_field_are_judged_alike(plane):
    valid = [manifest(base, "spoilt") for base in VALID if base != "role"]
    spoilt = [
        (obj, steps, value)
        for obj in valid
        for steps, value in mutations(obj)
        # The first are in the address. The test's server lacks the admission that fills in the last.
        if steps[0] not in ("apiVersion", "kind") and steps[-1] not in ("metadata", "namespace", "serviceAccountName")
        if obj["kind"] != "LimitRange" or steps[0] != "metadata"
    ]
    differences, refused = [], 0
    for obj, steps, value in random.Random(1).sample(spoilt, 600):
        sent = changed(obj, steps, value)
        theirs, ours = (
            plane.api.post(collection_url(obj), json=sent, params=STRICT),
            refusal_of(json.dumps(sent).encode()),
        )
        refused += bool(ours)
        if theirs.is_success == bool(ours):
            differences.append((obj["kind"], steps, value, ours or theirs.json()["message"]))
    assert differences == []
    assert 200 < refused < 500


@pytest.mark.real
def test_the_kinds_are_those_that_are_served(plane):
    rows = [line.split()[-3:] for line in plane.kubectl("api-resources", "--no-headers").splitlines()]
    served = {(version, kind): namespaced == "true" for version, namespaced, kind in rows}
    assert served | {("autoscaling/v1", "HorizontalPodAutoscaler"): True} == SERVED


@pytest.mark.real
def test_the_fields_and_their_types_are_those_of_the_servers_schema(plane):
    definitions = plane.api.get("/openapi/v2").json()["definitions"]
    theirs_by_record, originals, wrong = {}, {}, []
    samples = {"string": "1", "integer": 1, "boolean": True}
    samples |= {"Time": "2020-01-01T00:00:00Z", "Quantity": "1", "IntOrString": 1}

    def compare(ours, schema, path):
        name = schema.get("$ref", "").rpartition("/")[2]
        schema = definitions.get(name, schema)
        if isinstance(ours, Record) or ours in UNREAD:
            # The marked copies of a record share its fields.
            record = originals.setdefault(id(ours.fields), ours) if isinstance(ours, Record) else ours
            theirs_by_record.setdefault(record, set()).update(fields := schema.get("properties", {}))
            wrong.extend(f"{path}.{each} is lacking" for each in fields.keys() - fields_of(ours).keys())
            for each in fields.keys() & fields_of(ours).keys():
                compare(fields_of(ours)[each].type, fields[each], f"{path}.{each}")
        elif isinstance(ours, ListOf | MapOf):
            compare(ours.item, schema["items" if isinstance(ours, ListOf) else "additionalProperties"], path)
        elif isinstance(ours, str) and ours[0] in "[{":
            inner = schema.get("items" if ours[0] == "[" else "additionalProperties") or {"type": "boolean"}
            compare(ours[1:-1], inner, path)
        elif isinstance(ours, str) and ours != "any":
            sample = samples.get(name.rpartition(".")[2]) or samples[schema["type"]]
            SCALARS.get(ours, SCALARS["text"]).schema.repaired(sample, path, None)

    for kind in (*(KINDS.keys() & SCHEMAS.keys()), *(each.name for each in IN_RELEASES)):
        version = ALL_KINDS[kind].api_version
        (name,) = (
            name
            for name, each in definitions.items()
            for served in each.get("x-kubernetes-group-version-kind", ())
            if (f"{served['group']}/{served['version']}".lstrip("/"), served["kind"]) == (version, kind)
        )
        compare(schema_of(kind), definitions[name], kind)
    assert wrong == []
    # Maps that are alike share one entry, which has the fields of all.
    invented = {name for record, theirs in theirs_by_record.items() for name in fields_of(record).keys() - theirs}
    assert invented <= {"replicas", "readyReplicas", "availableReplicas", "lastHeartbeatTime", "lastUpdateTime"}


def test_every_example_manifest_is_accepted():
    accepted = 0
    for path in sorted((ROOT / "examples").rglob("*.yaml")):
        text = path.read_bytes()
        if not re.search(rb"KubeSchedulerConfiguration|kwok\.x-k8s\.io", text) and b"apiVersion" in text:
            assert refusal_of(text) == "", path
            accepted += 1
    assert accepted > 5
