"""One use of `seatrial shrink`, from the sources to the verified file."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from msgspec import structs

from seatrial.analysis.shrink.case import Case, ObjectSpan, TextStore
from seatrial.analysis.shrink.check import CommandCheck
from seatrial.analysis.shrink.placement import NodeChoiceReason
from seatrial.analysis.shrink.runs import Runs
from seatrial.analysis.shrink.search import OutOfRunsError, Report, Search
from seatrial.analysis.shrink.snapshots import pod_limit, snapshots
from seatrial.analysis.shrink.symptom import Symptom, SymptomResult
from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.resources import requests_and_limits
from seatrial.kube.times import Moment, format_time_exact, resolve_moment
from seatrial.record.anonymize.anonymizer import REDACTED, Anonymizer
from seatrial.record.anonymize.names import Names
from seatrial.record.conversion_redactor import ConversionRedactor
from seatrial.record.converter import changes
from seatrial.record.redaction.kept_keys import KeptKeys, sentences_on
from seatrial.record.storing import Detail
from seatrial.run.plan import Plan
from seatrial.scheduler.config.loader import load_config
from seatrial.sources.event import Event
from seatrial.sources.hooks import Hooks
from seatrial.sources.timeline import Timeline

_SEEDS_TRIED = 32


@dataclass(frozen=True, kw_only=True)
class ShrinkRequest:
    plan: Plan
    symptom: Symptom
    out: Path
    until: Moment | None = None
    max_runs: int = 2000
    anonymize: bool = False
    overwrite: bool = False
    redact: bool | None = None
    """None redacts all but what was recorded with `--no-redact`."""
    keeping: KeptKeys = field(default_factory=KeptKeys)


@dataclass(kw_only=True)
class Shrunk:
    before: tuple[int, int]
    """Objects and events."""
    first: SymptomResult
    case: Case
    """As it was written."""
    seen: SymptomResult
    runs: int = 0
    stopped_by: str | None = None
    """`max-runs` or `interrupt`, if the search did not reach its end."""
    verified: bool = False
    merged: dict[ObjectSpan, int] = field(default_factory=dict)
    pod_limits: dict[ObjectSpan, int] = field(default_factory=dict)
    """What the limit of pods was, for nodes where it has been lowered."""
    names: Names | None = None
    warnings: list[str] = field(default_factory=list)


def shrink(request: ShrinkRequest, report: Report) -> Shrunk:
    """Once the symptom has been seen, the best case so far is written, even after Ctrl-C."""
    warnings = Warnings()
    with tempfile.TemporaryDirectory(prefix="seatrial-shrink-") as folder, tempfile.TemporaryFile() as texts:
        runs = Runs(request.plan, Path(folder))
        detail = Detail.WHOLE if request.anonymize or request.redact is False else Detail.REDACTED
        spares_whole = request.redact is None and not request.anonymize
        redactor = ConversionRedactor(
            detail, request.keeping, warnings, spares_whole=spares_whole, anonymize=request.anonymize
        )
        case, first = _first_look(request, _loaded(request, TextStore(texts), warnings, redactor), runs, redactor)
        report("start", runs.count, case)
        search = Search(case, request.symptom, first, runs, request.max_runs - 1, report)
        shrunk = Shrunk(before=(len(case.firsts), len(case.lines)), first=first, case=case, seen=first)
        try:
            try:
                search.run()
            except OutOfRunsError:
                shrunk.stopped_by = "max-runs"
            _settle_tie(search, request.symptom, runs)
        except KeyboardInterrupt:
            shrunk.stopped_by = "interrupt"
        shrunk.case, shrunk.first, shrunk.seen = search.best, search.first, search.seen
        shrunk.merged = {span: count for span, count in search.merged.items() if _has_requests(search.best, span)}
        shrunk.pod_limits = {
            node: limit
            for node, limit in search.pod_limits.items()
            if node in search.best.firsts and pod_limit(search.best, node) != limit
        }
        _deliver(request, shrunk, runs, warnings)
    shrunk.runs, shrunk.warnings = runs.count, warnings.texts()
    return shrunk


def _has_requests(case: Case, pod: ObjectSpan) -> bool:
    amounts = requests_and_limits(case.store.obj(case.firsts[pod])) if pod in case.firsts else ()
    return any(size for each in amounts for size in each.values())


def _loaded(request: ShrinkRequest, store: TextStore, warnings: Warnings, redactor: ConversionRedactor) -> Case:
    plan = request.plan
    timeline = plan.timeline(warnings)
    begin = timeline.begin
    until = None if request.until is None else resolve_moment(request.until, timeline.start)
    if begin < timeline.start:
        raise InputError(f"--from is before the sources' start, {format_time_exact(timeline.start)}")
    if until is not None and until < begin:
        raise InputError(f"--until is before {format_time_exact(begin)}, where the run begins")
    config = _configuration(plan, timeline)
    redactor.prepare(timeline.written_ahead(), config)
    instants = changes(timeline, begin, None, Hooks(plan.hooks), warnings, redactor)
    lacking: dict[str, None] = {}

    def timed() -> Iterator[Event]:
        for time, events in instants:
            for event in events:
                lacking.update(dict.fromkeys(event.origin.redacted))
                yield structs.replace(event, time=time)

    lines = tuple(store.lines(timed()))
    if not lines:
        raise InputError("there is no event to shrink; check where the run begins, and any hooks")
    redacted = tuple(lacking | dict.fromkeys(redactor.taken_out))
    return Case(store, lines, begin, redactor.config(config), plan.seed, until, redacted, request.keeping.removed())


def _configuration(plan: Plan, timeline: Timeline) -> Obj | None:
    if plan.scheduler_config is None:
        return timeline.scheduler_config
    config = load_config(plan.scheduler_config, Warnings(), runner="own")
    return config.document if config.name else None


def _first_look(
    request: ShrinkRequest, case: Case, runs: Runs, redactor: ConversionRedactor
) -> tuple[Case, SymptomResult]:
    symptom, kinds = request.symptom, {span.kind for span in case.firsts}
    if isinstance(symptom, CommandCheck):
        case = replace(case if case.until is None else case.cut_after(case.until), until=None)
        first = runs.of_case(symptom, case)
    else:
        first = runs.look(symptom, request.plan, case.until, kinds)
    if first.missing and first.earlier is not None:
        again = runs.look(symptom, request.plan, first.earlier, kinds)
        if not again.missing:
            case, first = replace(case, until=first.earlier), again
    advice = " ".join([*sentences_on(request.keeping.removed()), "--no-redact keeps everything."])
    if first.missing:
        after_redaction = f"\nThe check saw the sources redacted. {advice}"
        raise SeatrialError(
            f"there is nothing to shrink: {first.missing}"
            + (after_redaction if isinstance(symptom, CommandCheck) and redactor.has_changed else "")
        )
    first.state = first.state and redactor.state(first.state)
    # What is built in decides alike after redaction.
    plan = request.plan
    has_user_code = plan.plugins or plan.backend or plan.allow_extenders
    if redactor.has_changed and has_user_code and not isinstance(symptom, CommandCheck):
        cases = [*islice(snapshots(case, first, guessing=False), 1 if plan.backend else 0), case]
        if not any(first.loosened().is_repeated_by(runs.of_case(symptom, each)) for each in cases):
            raise SeatrialError(f"the symptom needs something that redaction takes out. {advice}")
    return case, first


def _settle_tie(search: Search, symptom: Symptom, runs: Runs) -> None:
    """A tie was taken to show the symptom whichever way it fell. The file must have it fall the right way."""
    if not search.seen.missing or runs.plan.backend:
        return
    for case in _other_draws(search.best):
        seen = runs.of_case(symptom, case)
        if not seen.missing and search.first.is_repeated_by(seen):
            search.best, search.seen = case, seen
            return


def _other_draws(case: Case) -> Iterator[Case]:
    nodes = [
        line for line in case.lines if line.span.kind == "Node" and (line.time, line.action) == (case.start, "Add")
    ]
    swapped = dict(zip(nodes, reversed(nodes), strict=True))
    yield case.with_lines(swapped.get(line, line) for line in case.lines)
    yield from (replace(case, seed=case.seed + step) for step in range(1, _SEEDS_TRIED))


def _deliver(request: ShrinkRequest, shrunk: Shrunk, runs: Runs, warnings: Warnings) -> None:
    symptom, plain = request.symptom, shrunk.seen
    if request.anonymize:
        anonymizer = Anonymizer(warnings)
        shrunk.case, renamed = _anonymous(shrunk.case, anonymizer)
        shrunk.names = names = anonymizer.names
        shrunk.merged = {renamed[span]: count for span, count in shrunk.merged.items()}
        shrunk.pod_limits = {renamed[node]: limit for node, limit in shrunk.pod_limits.items()}
        pod, node = plain.pod or plain.suspect, plain.node
        shrunk.seen = SymptomResult(pod=pod and names.pod_key(pod), node=node and names.node(node))
        symptom = symptom.renamed(names, plain)
    shrunk.case.write(request.out, overwrite=request.overwrite)
    if shrunk.stopped_by == "interrupt":
        return
    try:
        _verify(request, symptom, plain, shrunk, runs, warnings)
    except KeyboardInterrupt:
        shrunk.stopped_by = "interrupt"


def _verify(
    request: ShrinkRequest, symptom: Symptom, plain: SymptomResult, shrunk: Shrunk, runs: Runs, warnings: Warnings
) -> None:
    """`plain` is what the case showed before it was anonymized."""
    is_file = request.out.is_file()  # A pipe cannot be read back.
    seen = runs.of_file(symptom, shrunk.case, request.out) if is_file else runs.of_case(symptom, shrunk.case)
    falls_by_chance = bool(request.plan.backend) and isinstance(seen, NodeChoiceReason) and len(seen.best) > 1
    shows = falls_by_chance or not seen.missing
    is_same = seen.gist() == plain.gist() if request.anonymize else shrunk.first.is_repeated_by(seen)
    shrunk.verified = shows and is_same
    if shrunk.verified:
        shrunk.seen = seen
        for text in seen.warnings:
            warnings.add(text)
        return
    instead = seen.missing or f"the reason is now: {'; '.join(seen.reasons)}"
    if request.anonymize:
        warnings.add(
            f"The symptom did not survive --anonymize: {instead}. A plugin, an extender or the check may need a name, "
            "an annotation or an object that --anonymize removes; without it the file showed the symptom"
        )
    else:
        warnings.add(f"A fresh run of the file did not show the symptom, so it depends on chance: {instead}")


def _anonymous(case: Case, anonymizer: Anonymizer) -> tuple[Case, dict[ObjectSpan, ObjectSpan]]:
    store = case.store
    for line in case.lines:
        anonymizer.survey(store.obj(line), line.time, is_deleted=line.action == "Delete")
    config = anonymizer.settle(case.config)
    lines, renamed = [], {}
    for line in case.lines:
        if obj := anonymizer.object(store.obj(line)):
            renamed[line.span] = span = ObjectSpan(kind_of(obj), key_of(obj), line.span.number)
            lines.append(store.rewritten(line._replace(span=span, time=anonymizer.time(line.time)), obj))
    if not lines:
        raise SeatrialError("the symptom needs only objects of kinds that --anonymize leaves out; shrink without it")
    start, until = anonymizer.time(case.start), None if case.until is None else anonymizer.time(case.until)
    return replace(case, lines=tuple(lines), start=start, until=until, config=config, redacted=REDACTED), renamed
