"""Targets that take changed objects through the server, and through the commands that make many runs."""

import asyncio
import json
from contextlib import closing, contextmanager
from fractions import Fraction
from urllib.parse import quote

import httpx

from seatrial.analysis.figures import measure
from seatrial.analysis.sweep.grid import parse_nodes
from seatrial.analysis.sweep.run import SweepRun, scaled_engine
from seatrial.analysis.sweep.survey import survey_of
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import edited, key_of
from seatrial.results.pod_states import STATES
from seatrial.run.plan import Plan
from seatrial.server.app import application
from seatrial.server.opening import Opener
from seatrial.server.session import Session
from seatrial.server.settings import Settings
from tests.fuzz import scenes
from tests.fuzz.checks import shown, strict_json
from tests.fuzz.mutations import any_scalar, few, mutated
from tests.fuzz.objects import change, change_much, changed_recording, changed_source
from tests.fuzz.scenes import SCENES, SEEDS, UNTIL
from tests.support.exchanges import differences

_VIEWS = ("overview", "queue", "node", "pod", "glimpse", "search", "timeline", "scaling", "contents", "objects")
_READS = (
    *(f"views/{name}" for name in (*_VIEWS, "manifest", "scheduler")),
    "explain",
    "export",
    "schedulerconfiguration",
)


def _any_source(rng, folder):
    if rng.random() < 0.4:
        return changed_recording(rng, folder)
    return changed_source(rng, folder, "objects", scenes.seed("nodes", rng.choice(SCENES)), few(rng))


def analyses(rng, folder):
    source = _any_source(rng, folder)
    plan = Plan(sources=(source,))
    (nodes,) = parse_nodes([rng.choice(["1", "0.5x", "1x", "3x"])])
    survey = survey_of(plan)
    if survey.nodes:
        engine = scaled_engine(plan, SweepRun(None, nodes, Fraction(rng.choice([1, 2, 5]), 2), 0, UNTIL), survey)
        json.dumps(measure(engine, UNTIL).figures, allow_nan=False)
    if rng.random() < 0.3:
        shown(rng, "compare", source, "--scheduler-config", SEEDS / "scheduler.yaml", "--seeds", 1, "--until", UNTIL)
    elif survey.seen_pods and rng.random() < 0.3:
        pod, node = rng.choice(sorted(survey.seen_pods)), rng.choice(sorted(survey.nodes) or ["a"])
        symptom = rng.choice([f"--pending={pod}", f"--on-node={pod}={node}"])
        options = ["--out", folder / "small.jsonl", "--until", UNTIL, "--max-runs", 10]
        shown(rng, "shrink", source, symptom, *options, *["--anonymize"] * rng.randint(0, 1))


def requests(rng, folder):
    with _server(_any_source(rng, folder), folder) as (ask, session):
        for _ in range(12):
            with session.reading() as run:
                cluster = run.engine.cluster.store
                present = [obj for kind in KINDS for obj in cluster.all(kind).values()]
                pods, nodes = (list(cluster.all(kind)) or ["a/b"] for kind in ("Pod", "Node"))
            obj = scenes.fresh(rng.choice(present or scenes.everything()))
            if rng.random() < 0.5:
                _write(rng, ask, obj)
                continue
            query = {
                "pod": rng.choice(pods),
                "name": rng.choice(nodes),
                "kind": obj["kind"],
                "key": key_of(obj),
                "q": rng.choice(["a", "short", "preempted a"]),
                "state": rng.choice(["", *STATES]),
            }
            if rng.random() < 0.2:
                query[rng.choice([*query, "group", "sort", "offset", "cluster", "format"])] = str(any_scalar(rng))
            ask("GET", rng.choice(_READS), **query)
        _check_repeated(session)


def _check_repeated(session):
    """From the start, the journal gives the cluster that the requests gave."""
    with session.reading() as run:
        if run.applied and run.is_repeatable and not session.state()["error"]:
            again = session.history.copy_from_before("", -1)()
            again.advance(run.now)
            ours, theirs = (
                {kind: dict(each.engine.cluster.store.all(kind)) for kind in KINDS} for each in (run, again)
            )
            assert not (found := differences(ours, theirs)), found


def _write(rng, ask, obj):
    meta, kind = obj["metadata"], KINDS.get(obj["kind"])
    path, where = f"objects/{kind.plural if kind else 'loads'}/{meta['name']}", {"namespace": meta.get("namespace", "")}
    others = scenes.fresh(rng.sample(scenes.everything(), 3))
    change_much(rng, others, 4)
    if rng.random() < 0.3:
        change(rng, others[0])
    match rng.randrange(10):
        case 0 | 1:
            rng.choice([change, lambda rng, obj: change_much(rng, [obj], 2)])(rng, obj)
            ask("PUT", path, obj, **where)
        case 2:
            ask("DELETE", path, **where)
        case 3:
            ask("POST", rng.choice(["objects", "explain"]), others[: rng.randint(1, 3)], apply=rng.random() < 0.5)
        case 4:
            exported = ask("GET", "export")
            ask("POST", "import", rng.choice([others, exported, mutated(rng, exported)]))
        case 5:
            config = mutated(rng, scenes.seed("scheduler")[0])
            ask(rng.choice(["POST", "PUT"]), "schedulerconfiguration", config)
            weights = [["default-scheduler", "ImageLocality", 3]]
            ask("POST", "views/draft", {"text": json.dumps(config, indent=1), "weights": weights})
        case 6:
            written = edited(obj, "metadata", uid=None, resourceVersion=None)
            change_much(rng, paste := [written, *others[:1]], 2)
            ask("POST", "objects", paste, apply=True)
        case _:
            wish = rng.choice([{"time": rng.choice([0, 12, 50, 130])}, {"step": rng.choice([1, -1])}])
            ask("PUT", "clock", wish)


@contextmanager
def _server(source, folder):
    settings = Settings(playing=False)
    with (
        closing(Session(Opener(Plan(sources=(source,)), settings))) as session,
        asyncio.Runner() as loop,
        (folder / "requests.txt").open("w") as log,
    ):
        transport = httpx.ASGITransport(application(session, settings))

        async def send(request):
            answer = await transport.handle_async_request(request)
            await answer.aread()
            return answer

        def ask(method, path, body=None, **query):
            print(method, ascii(path), ascii(query), json.dumps(body), file=log, flush=True)
            url = f"http://127.0.0.1/api/v1/{quote(path)}"
            answer = loop.run(send(httpx.Request(method, url, params=query, json=body)))
            assert answer.status_code < 500, answer.text
            return strict_json(answer.text) if answer.content and "json" in answer.headers["content-type"] else None

        yield ask, session
