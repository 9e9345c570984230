"""Targets that change valid objects a little, and take them through whole commands."""

from contextlib import suppress
from functools import cache

from seatrial import InputError, SeatrialError, Simulation
from seatrial.controllers.stages.stage import STAGE_SHAPE
from seatrial.kube.admission import admit
from seatrial.kube.defaults.autoscaler_versions import as_v2
from seatrial.kube.kinds import HPA, SCHEMAS, kind_of
from seatrial.kube.schema import checked
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.conformance.cases.families import FAMILIES, LARGE, generate
from tests.fuzz import scenes
from tests.fuzz.checks import as_lines, command, replayed, saved, shown
from tests.fuzz.mutations import (
    DURATIONS,
    JUNK,
    ODD_TEXTS,
    TIMES,
    add_field,
    add_unchecked_fields,
    few,
    field_names,
    fresh,
    mutate,
)
from tests.fuzz.scenes import SEEDS, UNTIL

MARKS = [
    *(f"seatrial.io/{name}" for name in ("run-for", "exit-code", "create-at", "delete-at")),
    *(
        f"pod-{stage}.stage.kwok.x-k8s.io/{name}"
        for stage in ("ready", "complete")
        for name in ("delay", "jitter-delay")
    ),
    *("kwok.x-k8s.io/usage-cpu", "controller.kubernetes.io/pod-deletion-cost", "deployment.kubernetes.io/revision"),
    *("deployment.kubernetes.io/max-replicas", "batch.kubernetes.io/job-completion-index"),
    *("volume.kubernetes.io/selected-node", "pv.kubernetes.io/bind-completed", "scheduling.x-k8s.io/pod-group"),
    *("autoscaling.alpha.kubernetes.io/metrics", "autoscaling.alpha.kubernetes.io/behavior"),
    *("seatrial.io/share", "seatrial.io/shares", "seatrial.io/weights", "propagationpolicy.karmada.io/name"),
]
FIELD_NAMES = sorted(set().union(*map(field_names, SCHEMAS.values())))


def change(rng, obj):
    """Leaves apiVersion and kind alone, since an object of no known kind is only stored."""
    shape = STAGE_SHAPE if obj["kind"] == "Stage" else SCHEMAS.get(kind_of(obj))
    body = {key: obj.pop(key) for key in list(obj) if key not in ("apiVersion", "kind")}
    roll = rng.random()
    if roll < 0.45 and shape:
        add_field(rng, body, shape, scenes.texts())
    elif roll < 0.55:
        mark = {rng.choice(MARKS): rng.choice(rng.choice([DURATIONS, ["0", "1", "-1", "[{}]"], TIMES, ODD_TEXTS]))}
        holders = [each for each in (body, _inside(body, "spec", "template")) if _inside(each, "metadata")]
        for holder in holders[-1:] if rng.random() < 0.5 else holders[:1]:
            part = rng.choice(["annotations"] * 4 + ["labels"])
            holder["metadata"][part] = _inside(holder, "metadata", part) | mark
    else:
        mutate(rng, body, scenes.everything())
    obj |= body | obj


def change_much(rng, objects, count):
    """Keeps only changes that pass the checks on input, so that one run tries many."""
    for _ in range(count):
        at = rng.randrange(len(objects))
        change(rng, changed := fresh(objects[at]))
        if not isinstance(changed.get("metadata"), dict):
            continue
        with suppress(InputError):
            sound = checked(fresh(as_v2(changed) if changed["kind"] == HPA else changed))
            if sound["metadata"].get("name") and changed["kind"] == "Stage":
                STAGE_SHAPE.repaired(sound, "", None)
            elif sound["metadata"].get("name") and not sound["metadata"].get("uid"):
                admit({**sound, "metadata": {"namespace": "default", **sound["metadata"]}}, _classes())
            objects[at].clear()
            objects[at].update(changed)


def strewn(rng, events):
    """Now and then, every object gets fields that belong elsewhere, as code that reads two kinds might ask for."""
    if rng.random() < 0.9:
        return events
    names, junk = ["spec", "status", *rng.sample(FIELD_NAMES, 20)], rng.choice([7, "x", *JUNK])
    for event in (events := fresh(events)):
        if shape := SCHEMAS.get(event["resource"]["kind"]):
            add_unchecked_fields(event["resource"], shape, names, junk)
    return events


@cache
def _classes():
    cluster = MemoryStore(VirtualClock(scenes.START))
    for obj in scenes.seed("pods"):
        if obj["kind"].endswith("Class"):
            cluster.create(obj)
    return cluster


def _inside(value, *keys):
    for key in keys:
        value = value.get(key) if isinstance(value.get(key), dict) else {}
    return value


def changed_source(rng, folder, name, objects, changes):
    """As manifests, or as events in which an object is also changed, deleted or made again later."""
    change_much(rng, objects, len(changes) * rng.choice([0, 3, 8]))
    if rng.random() < 0.4:
        for _ in changes[:1]:
            change(rng, rng.choice(objects))
        return saved(folder, f"{name}.json", objects)
    events = [scenes.event(0, "Add", obj) for obj in objects]
    for seconds in sorted(rng.choice([0, 1, 10, 15, 30, 45, 60]) for _ in [*changes, *changes]):
        at = rng.randrange(len(objects))
        objects[at] = fresh(objects[at])
        action = rng.choice(["Update", "Update", "Update", "Delete", "Add"])
        if action == "Update":
            change_much(rng, [objects[at]], 3)
        events.append(scenes.event(seconds, action, objects[at]))
    return saved(folder, f"{name}.jsonl", as_lines(strewn(rng, events)))


def _rows(result):
    return result.pods, result.allocation, result.replicas


def _survives_a_checkpoint(rng, *sources, **options):
    simulation = Simulation(sources, **options)
    simulation.advance(rng.choice([0, 12, 50]))
    restored = Simulation.restore(simulation.checkpoint())
    result = simulation.run(UNTIL)
    assert _rows(restored.run(UNTIL)) == _rows(result), "a restored checkpoint went another way"
    assert all(row["requested"] >= 0 for row in result.allocation)
    for pod in result.pods:
        moments = [pod[name] for name in ("created", "scheduled", "started", "finished") if pod[name] is not None]
        assert moments == sorted(moments), pod


def _survives_conversion(folder, source):
    before = Simulation(source).run(UNTIL)
    command("convert", source, "--out", folder / "converted.jsonl")
    if any(text.startswith("Damaged events") for text in before.warnings):
        return  # A replay still takes pods' run times from such events, and a conversion leaves them out.
    try:
        after = Simulation(folder / "converted.jsonl").run(UNTIL)
    except SeatrialError as error:
        raise AssertionError(f"the converted recording is refused: {error}") from None
    assert _rows(after) == _rows(before), "the converted recording replays otherwise"


def _use(rng, folder, source, pod):
    match rng.randrange(10):
        case 0:
            _survives_a_checkpoint(rng, source)
        case 1:
            _survives_conversion(folder, source)
        case 2:
            shown(rng, "explain", source, "--pod", pod, "--at", UNTIL)
            shown(rng, "convert", source, "--out", folder / "converted.jsonl", rng.choice(["--minimal", "--redact"]))
        case 3 | 4:
            shown(rng, "lint", source)
            shown(rng, "autoscale", source, "--at", "40s")
        case _:
            replayed(rng, folder, source, "--until", UNTIL)


def _scene(rng, folder, *names):
    objects = scenes.seed(*names)
    source = changed_source(rng, folder, "objects", objects + scenes.seed("nodes"), few(rng))
    _use(rng, folder, source, f"default/{rng.choice(['picky', 'urgent', 'db-0'])}")


def pods(rng, folder):
    _scene(rng, folder, "pods")


def volumes(rng, folder):
    _scene(rng, folder, "volumes")


def workloads(rng, folder):
    _scene(rng, folder, rng.choice(["workloads", "jobs"]))


def stages(rng, folder):
    _scene(rng, folder, "stages")


def autoscalers(rng, folder):
    _scene(rng, folder, rng.choice(["scaling", "usage"]))


def gangs(rng, folder):
    source = changed_source(rng, folder, "objects", scenes.gang(), few(rng))
    replayed(
        rng, folder, SEEDS / "nodes.yaml", source, "--scheduler-config", SEEDS / "scheduler.yaml", "--until", UNTIL
    )


def backlogs(rng, folder):
    """The conformance cases leave pods waiting on every plugin, so that each is asked about the changes."""
    case = generate(rng.choice([name for name in FAMILIES if name not in LARGE]), rng.randrange(10**6))
    objects = fresh([*case.objects, *case.probes, *(step for step in case.steps if isinstance(step, dict))])
    source = changed_source(rng, folder, "objects", objects, range(rng.choice([2, 10])))
    config = ["--scheduler-config", saved(folder, "config.json", case.config)] if case.config else []
    replayed(rng, folder, source, *config, "--until", UNTIL)


def members(rng, folder):
    deployment, hpa, load = scenes.seed("scaling")
    objects = [deployment, load, *scenes.seed("hub"), *rng.choice([[hpa], scenes.seed("central")])]
    hub = changed_source(rng, folder, "hub", objects, few(rng))
    own = scenes.seed("nodes", *rng.choice([[], [], ["scaling"]]))
    sources = {
        "east": SEEDS / "nodes.yaml",
        "west": changed_source(rng, folder, "west", own, range(rng.random() < 0.3)),
    }
    if rng.random() < 0.15:
        _survives_a_checkpoint(rng, hub, members=sources, failover_after="20s")
        return
    flags = [f"--member={name}={path}" for name, path in sources.items()] + ["--failover-after=20s"] * rng.randint(0, 1)
    replayed(rng, folder, hub, *flags, "--until", UNTIL)
    if rng.random() < 0.2:
        shown(rng, "lint", hub)


def changed_recording(rng, folder):
    """A recording whose objects are changed, and whose events are lost or swapped."""
    events = scenes.recording(rng.choice(scenes.SCENES))
    change_much(rng, [event["resource"] for event in events], rng.choice([0, 10, 40]))
    for _ in few(rng):
        at, other = rng.randrange(len(events)), rng.choice(events)
        match rng.randrange(6):
            case 0:
                del events[at]
            case 1:
                events[at]["resource"], other["resource"] = other["resource"], events[at]["resource"]
            case 2:
                events[at]["event"] = rng.choice(["Add", "Update", "Delete"])
            case _:
                change(rng, events[at]["resource"])
    return saved(folder, "recording.jsonl", as_lines(strewn(rng, events)))


def histories(rng, folder):
    source = changed_recording(rng, folder)
    match rng.randrange(4):
        case 0:
            shown(rng, "verify", source)
        case 1:
            replayed(rng, folder, source, *rng.choice([["--as-recorded"], ["--from", "5s"]]), "--until", UNTIL)
        case _:
            _use(rng, folder, source, f"default/{rng.choice(['picky', 'urgent', 'db-0'])}")
