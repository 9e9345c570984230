"""Which column is which, and whether a table holds nodes or jobs."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from seatrial.base.errors import InputError, nearest
from seatrial.sources.formats.tables import units
from seatrial.sources.formats.tables.numbers import STYLES
from seatrial.sources.table import Pairs

MOMENTS = ("submit", "start", "end", "deletion")
UNITS = {"cpu": units.CPU, "memory": units.MEMORY, "gpu": units.GPU} | dict.fromkeys((*MOMENTS, "duration"), units.TIME)

_AMOUNT = "req(?:uest(?:ed|s)?|uired)?|num(?:ber)?(?:of)?|n|allocatable|count|size|resources?|demand|per(?:pod|replica)"
# The scheduler goes by requests and by what is allocatable. The others stand in where those are not given.
_AMOUNTS = [f"(?:{_AMOUNT}{more})*" for more in ("", "|total|alloc(?:ated)?|capacity", "|limits?")]
_WHEN = "(?:job|pod|task|time)?(?:{})(?:time(?:stamp)?|date(?:time)?|ts|at|on|offset)?(?:utc|epoch|unix)?"
# A field's patterns, best first, for a header in lower case with only its letters and digits.
_NAMES = {
    "name": ["name", "id|uid"],
    "job": ["(?:job|pod|task|workload)(?:name)?", "(?:job|pod|task|workload)(?:id|number)"],
    "node": ["(?:node|host|machine|server)(?:name)?|sn", "(?:node|host|machine|server)id"],
    "namespace": ["namespace|ns"],
    "submit": [
        _WHEN.format(
            "submit(?:ted)?|submission|creat(?:e|ed|ion)|arriv(?:e|ed|al)|(?:en)?queued|released?|join(?:ed)?"
        ),
        "(?:time(?:stamp)?|date(?:time)?|ts|t|at)(?:utc)?",
    ],
    "start": [_WHEN.format("start(?:ed)?|begin|scheduled?")],
    "end": [_WHEN.format("end(?:ed)?|finish(?:ed)?|complet(?:ed|ion)|stop(?:ped)?|depart(?:ure)?")],
    "deletion": [_WHEN.format("delet(?:e|ed|ion)|leave|removed")],
    "duration": [
        "(?:job|task|pod|run|exec(?:ution)?)?(?:dur(?:ation)?|run(?:ning)?time)|runfor|elapsed(?:time|raw)?",
        "(?:exec(?:ution)?|service|processing)time",
        "walltime|(?:job)?length|lifetime",
    ],
    "cpu": [f"{around}(?:v?cpus?|cores?|processors|procs){around}" for around in _AMOUNTS],
    "memory": [f"{around}(?:mem(?:ory)?|ram){around}" for around in _AMOUNTS],
    "gpu": [f"{around}(?:nvidiacom)?gpus?{around}" for around in _AMOUNTS],
    "gpu_model": ["gpu(?:spec|models?|types?|product)", "model"],
    "count": ["(?:replica|instance)?count|(?:num|n)?(?:replicas|copies|instances)|quantity|qty|instnum", "parallelism"],
    "pods": ["(?:max|num|n)?pods|pod(?:capacity|count)"],
    "nodes": ["(?:num|n)?nodes|nodecount"],
    "priority": ["priority|prio", "priorityclass(?:name)?"],
    "labels": ["labels?"],
    "node_selector": ["nodeselector"],
}
_PATTERNS = {field: [re.compile(name) for name in names] for field, names in _NAMES.items()}
_JOBS_ONLY = ("job", "namespace", "duration", "priority", "node_selector")
_NODES_ONLY = ("node", "pods", "nodes")
_KEYED = re.compile(r"(label|resource)s?\s*[:._ ]\s*(\S+)", re.IGNORECASE)
_RESOURCE = re.compile(r"ephemeral-storage|hugepages-\d+[KMG]i|(?!nvidia)[a-z.]+\.com/gpu")
_JOB_WORD = re.compile(r"job|pod|task|workload", re.IGNORECASE)
_NODE_WORD = re.compile(r"node|machine|host|server", re.IGNORECASE)


class Use(NamedTuple):
    """How a column is read."""

    place: int
    words: tuple[str, ...] = ()
    """Its unit, order of dates or style of numbers."""
    rank: int = -1
    """Lower for a more telling header, and lowest for the user's own choice."""


class ColumnLayout(NamedTuple):
    holds_jobs: bool
    uses: dict[str, Use]
    is_guess: bool
    """Nothing says whether it holds nodes or jobs."""


def recognised(headers: Sequence[str], pairs: Pairs) -> int:
    named = {use.place for field, header in pairs if (use := chosen(headers, field, header))}
    return sum(1 for place, header in enumerate(headers) if place in named or _meaning(header[:100]))


def fields_of(headers: Sequence[str], pairs: Pairs) -> set[str]:
    return set(_candidates(headers, pairs))


def layout_of(name: str, headers: Sequence[str], pairs: Pairs) -> ColumnLayout:
    found = _candidates(headers, pairs)
    says_jobs = _holds_jobs(name, found)
    jobs = _any_of(found, MOMENTS) if says_jobs is None else says_jobs
    found.setdefault("count", found.pop("pods" if jobs else "nodes", []))
    if not jobs:
        found.setdefault("submit", found.pop("start", []))
    if jobs and "gpu_model" in found:
        # A job's `model` is more likely a neural network than a card.
        found["gpu_model"] = [use for use in found["gpu_model"] if use.rank < 1]
    found["name"] = [*found.get("name", ()), *found.pop("job" if jobs else "node", ())]
    uses = {}
    for field, rivals in found.items():
        if rivals and field not in (_NODES_ONLY if jobs else _JOBS_ONLY):
            uses[field], *others = sorted(rivals, key=lambda use: use.rank)
            if others and others[0].rank == uses[field].rank and field != "name":
                first, second = headers[uses[field].place], headers[others[0].place]
                raise InputError(
                    f"{name}: both {first!r} and {second!r} could be the {field} column; "
                    f"choose one with --column '{field}={first}'" + ", or rename one" * (first == second)
                )
    return ColumnLayout(jobs, uses, is_guess=says_jobs is None and not jobs)


def chosen(headers: Sequence[str], field: str, text: str) -> Use | None:
    """The column that `--column FIELD=TEXT` names, if this table has it."""
    header = text
    words: list[str] = []
    spellings = [" ".join(each.split()) for each in headers]
    while header:
        for names, wanted in ((spellings, header), ([each.lower() for each in spellings], header.lower())):
            if wanted in names:
                return Use(names.index(wanted), _checked_words(known_field(field), words))
        header, _, word = (part.strip() for part in header.rpartition(":"))
        words.append(word.lower())
    return None


def known_field(text: str) -> str:
    if text in _NAMES:
        return text
    if meaning := _meaning(text):
        return meaning[0]
    meant = nearest(text, _NAMES, cutoff=0.7)
    hint = f"did you mean {meant}?" if meant else f"the fields are {', '.join(_NAMES)}, label:KEY and resource:NAME"
    raise InputError(f"--column: there is no field {text[:60]!r}; {hint}")


def _checked_words(field: str, words: list[str]) -> tuple[str, ...]:
    known = UNITS.get(field, {})
    more = [*STYLES, *((*units.DATE_ORDERS, units.SPREADSHEET_DAYS) if field in MOMENTS else ())]
    for word in words:
        if word not in known and word not in more:
            usual = [*dict.fromkeys(unit.name.split()[0] for unit in known.values() if unit.size > 1 or field != "gpu")]
            raise InputError(f"--column: {word[:30]!r} is not a unit of {field}; give one of {', '.join(usual + more)}")
    return tuple(words)


def _candidates(headers: Sequence[str], pairs: Pairs) -> dict[str, list[Use]]:
    found: dict[str, list[Use]] = {known_field(field): [] for field, header in pairs if not header}
    for field, header in pairs:
        if use := chosen(headers, field, header):
            field = known_field(field)
            found.setdefault(field, []).append(use._replace(words=use.words + _unit_in(headers[use.place], field)))
    settled, taken = set(found), {use.place for uses in found.values() for use in uses}
    for place, header in enumerate(headers):
        if place not in taken and (meaning := _meaning(header)) and meaning[0] not in settled:
            found.setdefault(meaning[0], []).append(Use(place, *meaning[1:]))
    return {field: uses for field, uses in found.items() if uses}


def _unit_in(header: str, field: str) -> tuple[str, ...]:
    meaning = _meaning(header)
    if meaning and meaning[0] == field:
        return meaning[1]
    return tuple(word for word in re.findall(r"[^\W_]+", header.lower())[1:][-1:] if word in UNITS.get(field, ()))


@lru_cache(maxsize=4096)
def _meaning(header: str) -> tuple[str, tuple[str, ...], int] | None:
    """The field, the unit and the rank."""
    keyed = _KEYED.fullmatch(" ".join(header.split()))
    if keyed and (keyed[1].lower() == "label" or ":" in header):
        return f"{keyed[1].lower()}:{keyed[2]}", (), 0
    if _RESOURCE.fullmatch(header.strip()):
        return f"resource:{header.strip()}", (), 0
    flat = re.sub(r"[\W_]", "", header.lower().replace("%", "percent").replace("hh:mm:ss", ""))[:60]
    # Whole names come first: `created` is not `create` in days.
    readings = [(field, flat, "") for field in _PATTERNS]
    for field, known in UNITS.items():
        stems = ((flat.removesuffix(word), word) for word in known if flat.endswith(word))
        readings += [(field, name, word) for stem, word in stems for name in (stem, stem.removesuffix("in"))]
    for field, name, word in readings:
        for rank, pattern in enumerate(_PATTERNS[field]):
            if pattern.fullmatch(name):
                # Beside a count of cards, `gpu_milli` is the share of each.
                return field, (word,) if word else (), rank + len(_AMOUNTS) * (field == "gpu" and word == "milli")
    return ("cpu", (flat.removesuffix("s"),), 0) if re.fullmatch("milli(?:cpu|core)s?", flat) else None


def _holds_jobs(name: str, found: dict[str, list[Use]]) -> bool | None:
    for field in ("job", "node"):
        if any(use.rank < 0 for use in found.get(field, ())):
            return field == "job"
    if _any_of(found, ("job", "duration", "namespace", "node_selector")) or {"submit", "start"} <= found.keys():
        return True
    stem = re.split(r"[/\\]", name)[-1]
    says_jobs, says_nodes = bool(_JOB_WORD.search(stem)), bool(_NODE_WORD.search(stem))
    if _any_of(found, ("start", "priority")):
        return says_jobs or not says_nodes
    if "node" in found and "name" not in found:
        return False
    return says_jobs if says_jobs != says_nodes else None


def _any_of(found: Collection[str], fields: Collection[str]) -> bool:
    return any(field in found for field in fields)
