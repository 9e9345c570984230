"""Targets for the parsers of single values and expressions."""

import copy
import re
from collections import defaultdict
from datetime import datetime
from fractions import Fraction

from seatrial.analysis.compare.gates import parse_gate
from seatrial.controllers.stages.eval_context import Addresses, EvalContext
from seatrial.controllers.stages.expressions import CelTerm, Computed, JqTerm
from seatrial.controllers.stages.go_template.builtins import BUILTINS
from seatrial.controllers.stages.templates import functions_for, rendered
from seatrial.kube import times
from seatrial.kube.cron import CronSchedule, parse_schedule
from seatrial.kube.kinds.common import LABEL_SELECTOR, NODE_SELECTOR
from seatrial.kube.patches import json_patch, merge_patch, strategic_patch
from seatrial.kube.quantity import LARGEST, NANO, amount, nanos
from seatrial.kube.selectors import label_selector, matches, node_terms
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.fuzz import scenes
from tests.fuzz.checks import noted
from tests.fuzz.mutations import DURATIONS, QUANTITIES, TIMES, mutated, mutated_text

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "p", "labels": {"app": "web"}, "annotations": {"takes": "5s"}, "finalizers": ["a", "b"]},
    "spec": {
        "nodeName": "node-1",
        "priority": 5,
        "containers": [
            {"name": "a", "ports": [{"containerPort": 80}], "resources": {"requests": {"cpu": "500m"}}},
            {"name": "b", "env": [{"name": "A", "value": "1"}]},
        ],
    },
    "status": {"phase": "Running", "startTime": TIMES[2], "conditions": [{"type": "Ready", "status": "True"}]},
}
OPERATIONS = [
    {"op": "add", "path": "/metadata/finalizers/-", "value": "c"},
    {"op": "replace", "path": "/spec/containers/0/name", "value": "z"},
    {"op": "copy", "from": "/metadata/labels", "path": "/spec/nodeSelector"},
    {"op": "move", "from": "/spec/containers/1", "path": "/spec/containers/0"},
    {"op": "test", "path": "/spec/priority", "value": 5},
    {"op": "remove", "path": "/status/conditions/0"},
]
STRATEGIC = {
    "metadata": {"labels": {"app": None}, "$deleteFromPrimitiveList/finalizers": ["a"], "finalizers": ["c"]},
    "spec": {
        "$setElementOrder/containers": [{"name": "b"}, {"name": "c"}],
        "containers": [{"name": "a", "$patch": "delete"}, {"name": "c", "ports": [{"containerPort": 81}]}],
    },
    "status": {"$retainKeys": ["conditions"], "conditions": [{"$patch": "replace"}, {"type": "A", "status": "True"}]},
}
SCHEDULES = [
    "*/5 * * * *",
    "0 9-17/2 * jan-mar mon-fri",
    "30 2 29 2 ?",
    "@daily",
    "@every 90s",
    "TZ=Asia/Tokyo 1,2 * 1 * 0",
]
GATES = ["wait_seconds.p95 > 1.1x", "pods.pending >= 0", "wait_seconds.max<5m", "allocation.cpu.mean != 50%"]
JQ = [
    '.metadata.annotations["takes"] // "1s"',
    '.status.conditions.[] | select( .type == "Ready" ) | .status',
    ".spec.containers[0].ports[].containerPort",
    "[.spec.containers[] | .name] | length | tostring",
    "if .spec.priority > 3 then (.status.startTime | fromdate) - now else {a: 1e3} end",
]
JQ_WORDS = ["..", "?", " | ", "nan", "infinite", "error", "empty", "keys", "implode", "tojson", "input", "halt", "[-1]"]
CEL = [
    'self.status.phase == "Running" && has(self.spec.nodeName)',
    'self.spec.containers.exists(c, c.name.matches("^a")) ? 1 : size(self.metadata.labels) / 2',
    'Quantity(self.spec.containers[0].resources.requests["cpu"]) * 2.0 > Quantity("1")',
    'Now() - timestamp(self.status.startTime) < duration(self.metadata.annotations["takes"])',
    'string(int(Rand() * 10.0) % 3) + "s"',
]
CEL_WORDS = ["null", "[]", "{}", "1u", 'b"a"', " in ", "double", "dyn", "type", "map", "all", "SinceSecond", "self"]
TEMPLATES = [
    "phase: {{ .status.phase | Quote }}\nstartTime: {{ Now | Quote }}\nhostIP: {{ NodeIPWith .spec.nodeName }}",
    "names:\n{{ range $i, $c := .spec.containers }}- {{ $c.name }}{{ add $i 1 }}\n{{ end }}",
    '{{ $a := or .metadata.annotations dict }}a: {{ index $a "takes" | default "1s" | printf "%5s" | upper }}',
    "{{ with .status }}{{ if eq (len .conditions) 1 }}a: {{ YAML .conditions 1 }}{{ else }}b: 1{{ end }}{{ end }}",
]
ARGUMENTS = [
    "0",
    "-1",
    "2",
    "1.5",
    '""',
    '"a"',
    '"["',
    '"5s"',
    "nil",
    "true",
    ".spec",
    ".spec.containers",
    ".absent",
    "now",
]


def quantities(rng, folder):
    size = nanos(noted(folder, mutated_text(rng, str(rng.choice(QUANTITIES)), [*"numkMGTPEi"])))
    assert abs(size) <= LARGEST * NANO
    assert nanos(f"{size}n") == size
    assert amount("memory", f"{size}n") == -(-Fraction(size, NANO) // 1)


def durations(rng, folder):
    text = noted(folder, mutated_text(rng, rng.choice([*DURATIONS, "1h30m0.5s"]), ["ns", "us", "ms", "h", "d"]))
    duration = rng.choice([times.parse_duration, times.parse_span])(text)
    assert times.parse_duration(times.format_duration(duration)) == duration


def moments(rng, folder):
    text = noted(folder, mutated_text(rng, rng.choice(TIMES), ["01", "12", "28", "59", "60"]))
    times.resolve_moment(text, 0)
    moment = times.parse_time(text)
    assert times.parse_time(times.format_time_exact(moment)) == moment
    plain = re.sub(r"\s(?=[Z+-])", "", text.strip().upper())  # We allow a blank before the zone, and Python does not.
    assert datetime.fromisoformat(plain).replace(microsecond=0).timestamp() == moment // times.SECOND


def schedules(rng, folder):
    text = noted(folder, mutated_text(rng, rng.choice(SCHEDULES), [*"*?-,/0123456789", "31", "sun", "dec"]))
    schedule = parse_schedule(text, rng.choice([None, "Europe/Paris", "Australia/Lord_Howe"]))
    now = scenes.START + rng.randrange(10**17)
    if (due := schedule.after(now)) is not None:
        assert due > now
        if isinstance(schedule, CronSchedule):
            local = datetime.fromtimestamp(due // times.SECOND, schedule.zone)
            assert local.minute in schedule.minutes
            assert local.hour in schedule.hours
            assert schedule.after(rng.randrange(now, due)) == due


def selectors(rng, folder):
    expressions = [{"key": "cores", "operator": "In", "values": ["4"]}, {"key": "app", "operator": "DoesNotExist"}]
    node = scenes.seed("nodes")[0]
    if rng.random() < 0.5:
        written = noted(folder, mutated(rng, {"matchLabels": {"cores": "4"}, "matchExpressions": expressions}))
        selector = label_selector(LABEL_SELECTOR.repaired(written, "selector", []))
        labels = node["metadata"]["labels"]
        assert matches(selector, labels) == all(matches((each,), labels) for each in selector)
        return
    terms = [{"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["2"]}, *expressions]}]
    written = noted(folder, mutated(rng, {"nodeSelectorTerms": terms}))
    for term in node_terms(NODE_SELECTOR.repaired(written, "selector", [])):
        assert isinstance(term.accepts(node), bool)


def patches(rng, folder):
    apply, patch = rng.choice([(json_patch, OPERATIONS), (strategic_patch, STRATEGIC), (merge_patch, POD)])
    pod, patch = noted(folder, (rng.choice([POD, mutated(rng, POD)]), mutated(rng, patch, [POD])))
    before = copy.deepcopy((pod, patch))
    patched = apply(pod, patch)
    assert (pod, patch) == before
    if apply is merge_patch:
        assert apply(patched, patch) == patched


def gates(rng, folder):
    gate = parse_gate(
        noted(
            folder,
            mutated_text(rng, rng.choice([*GATES, "verdict != fits", "less_load"]), ["x", "%", "s", "mean", "pods"]),
        )
    )
    assert parse_gate(gate.text) == gate
    row = {"a": {"mean": rng.choice([0, 2])}, "b": {"mean": 1}, "verdict": "noise"}
    side = {"verdict": "short", "less_load": []}
    assert gate.check({"figures": defaultdict(lambda: row), "a": side, "b": side})["failed"] in (True, False)


def _surroundings():
    return EvalContext(scenes.START, scenes.START, Addresses(MemoryStore(VirtualClock(scenes.START))), 0, "fuzz", 0)


def jq(rng, folder):
    expression = noted(folder, mutated_text(rng, rng.choice(JQ), JQ_WORDS))
    Computed(expression).compile()
    assert JqTerm(expression, "In", ("5",)).holds(POD, _surroundings()) is not (
        JqTerm(expression, "NotIn", ("5",)).holds(POD, _surroundings())
    )


def cel(rng, folder):
    expression = noted(folder, mutated_text(rng, rng.choice(CEL), CEL_WORDS))
    if isinstance(Computed(expression, cel=True).first(POD, _surroundings()), bool):
        CelTerm(expression).holds(POD, _surroundings())


def templates(rng, folder):
    names = sorted(BUILTINS | functions_for("Pod"))
    call = " ".join([rng.choice(names), *rng.choices(ARGUMENTS, k=rng.randint(0, 3))])
    source = rng.choice([mutated_text(rng, rng.choice(TEMPLATES), names), f"a: {{{{ {call} | toString | Quote }}}}"])
    before = copy.deepcopy(POD)
    first = rendered(noted(folder, source), "Pod", POD, _surroundings())
    assert before == POD
    assert rendered(source, "Pod", POD, _surroundings()) == first, "one seed gave two results"
