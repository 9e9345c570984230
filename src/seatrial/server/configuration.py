"""The scheduler's configuration, as it is shown and as it may be changed over HTTP."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.config.fields import CONFIGURATION
from seatrial.scheduler.config.loader import DEFAULT_NUMBERS, UNNAMED, load_config
from seatrial.scheduler.config.plugin_sets import listed
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.config.versions import KIND, V1
from seatrial.scheduler.extenders.settings import allowed_extenders
from seatrial.scheduler.framework.profile import EXTENSION_POINTS
from seatrial.scheduler.plugins.registry import IN_TREE
from seatrial.scheduler.validation import Misconfigured, Step, checked
from seatrial.server.bodies import BODY
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun
from seatrial.sources.text.lines import line_of

_POSTED = "the posted configuration"
_DEFAULTS: Obj = {
    **DEFAULT_NUMBERS,
    "leaderElection": {
        "leaderElect": True,
        "leaseDuration": "15s",
        "renewDeadline": "10s",
        "retryPeriod": "2s",
        "resourceLock": "leases",
        "resourceName": "kube-scheduler",
        "resourceNamespace": "kube-system",
    },
    "clientConnection": {
        "kubeconfig": "",
        "acceptContentTypes": "",
        "contentType": "application/vnd.kubernetes.protobuf",
        "qps": 50,
        "burst": 100,
    },
    "enableProfiling": True,
    "enableContentionProfiling": True,
}
_PATH_KEY = re.compile(
    r"(?i).*(file|path|dir|directory|folder|config|command|script|socket|address|url|host|endpoint)s?"
)
_PATH_OR_ADDRESS = re.compile(r"\s*[/~.]|.*(://|\.\./|:\d{2,5}$)")


class _Forbidden(Misconfigured):
    status = 403


@contextmanager
def located_in(body: bytes) -> Iterator[None]:
    """Gives a mistake in the body's configuration its line."""
    try:
        yield
    except Misconfigured as error:
        line = line_of(body, error.field)
        text = str(error).removeprefix(f"{UNNAMED}: ")
        raise HttpError(getattr(error, "status", 400), f"{BODY}, line {line}: {text}") from None


def defaulted(config: SchedulerConfig) -> Obj:
    """The document as kube-scheduler completes it. Loading it again gives the same scheduler."""
    document, stock = config.document, load_config(None, Warnings()).profiles[0]
    profiles = []
    all_written: list[Obj] = document.get("profiles") or [{}]
    for written, profile in zip(all_written, config.profiles, strict=True):
        plugins = written.get("plugins", EMPTY)
        multi_point = {**plugins.get("multiPoint", EMPTY), "enabled": _multi_point(plugins, stock.weights)}
        given = {entry.get("name"): entry for entry in written.get("pluginConfig", ())}
        completed: dict[str, Obj] = {
            name: {"name": name, "args": {"kind": f"{name}Args", "apiVersion": V1, **_without_empty_lists(args)}}
            for name, args in sorted(profile.args.items())
            if name in IN_TREE
        }
        # The extenders' list of ignored resources has taken the place of the profile's own.
        completed["NodeResourcesFit"]["args"].pop("ignoredResources", None)
        if ignored := given.get("NodeResourcesFit", EMPTY).get("args", EMPTY).get("ignoredResources"):
            completed["NodeResourcesFit"]["args"]["ignoredResources"] = ignored
        points = {point: {} for point in EXTENSION_POINTS} | plugins | {"multiPoint": multi_point}
        plugin_config = list((given | completed).values())
        profiles.append({**written, "schedulerName": profile.name, "plugins": points, "pluginConfig": plugin_config})
    nested = {name: {**_DEFAULTS[name], **document.get(name, EMPTY)} for name in ("leaderElection", "clientConnection")}
    return {"kind": KIND, "apiVersion": V1, **_DEFAULTS, **document, **nested, "profiles": profiles}


def exported(config: SchedulerConfig) -> Obj:
    """Leaves DynamicResources to the defaults, since kube-scheduler-simulator's scheduler ends if it is named."""
    document = defaulted(config)
    for profile in document["profiles"]:
        plugins = profile["plugins"]
        if {"*", "DynamicResources"}.isdisjoint(listed(plugins, "disabled", "multiPoint")):
            multi_point = plugins["multiPoint"]
            multi_point["enabled"] = [each for each in multi_point["enabled"] if each != {"name": "DynamicResources"}]
    return document


def _without_empty_lists(args: Obj) -> Obj:
    return {name: value for name, value in args.items() if value not in ([], ())}


def _multi_point(plugins: Obj, weights: dict[str, int]) -> list[Obj]:
    disabled = listed(plugins, "disabled", "multiPoint")
    own = list(plugins.get("multiPoint", EMPTY).get("enabled", ()))
    entries = []
    for name in (name for name in IN_TREE if name not in disabled and "*" not in disabled):
        position = next((at for at, entry in enumerate(own) if entry.get("name") == name), None)
        has_weight = name in weights and name != "VolumeBinding"  # Its score is behind a feature gate.
        default = {"name": name, "weight": weights[name]} if has_weight else {"name": name}
        entries.append(default if position is None else own.pop(position))
    return entries + own


@dataclass(frozen=True)
class Reconfigure:
    config: SchedulerConfig
    warnings: list[str]

    def apply(self, run: EditedRun) -> None:
        run.reconfigure(self.config, self.warnings)


def posted_change(run: EditedRun, posted: Obj, allowed: Collection[str]) -> Reconfigure:
    """Only `profiles` and `extenders` are taken, as in kube-scheduler-simulator."""
    _check_kind(posted)
    config = run.engine.cluster.config
    kept = {name: value for name, value in config.document.items() if name not in ("profiles", "extenders")}
    names = (name for name in posted if not name.endswith("BindAddress"))
    checked({name: posted[name] if name in DEFAULT_NUMBERS else None for name in names}, CONFIGURATION)
    taken = {name: posted[name] for name in ("profiles", "extenders") if posted.get(name) is not None}
    change = checked_change(run, {**kept, **taken, "apiVersion": posted.get("apiVersion") or None}, allowed)
    present = defaulted(config)
    if ignored := [name for name in DEFAULT_NUMBERS if posted.get(name) not in (None, present[name])]:
        text = "Only profiles and extenders are taken from a posted configuration, so these stay as they were"
        change.warnings.append(f"{text}: {', '.join(ignored)}. PUT takes every field")
    return change


def whole_change(run: EditedRun, posted: Obj, allowed: Collection[str]) -> Reconfigure:
    _check_kind(posted)
    return checked_change(run, {**posted, "kind": KIND, "apiVersion": posted.get("apiVersion") or None}, allowed)


def _check_kind(posted: Obj) -> None:
    if (posted.get("kind") or KIND) != KIND:
        raise Misconfigured(f"kind is {str(posted['kind'])[:60]!r}, so this is not a {KIND}", "kind")


def checked_change(run: EditedRun, document: Obj, allowed: Collection[str]) -> Reconfigure:
    """`allowed` are the addresses that --allow-extender names."""
    plan, warnings, first = run.plan, Warnings(), run.first_config.document
    document = {name: value for name, value in document.items() if value is not None}
    written = document.get("extenders")
    own = first.get("extenders", [])

    def load(document: Obj, allow: bool | Collection[str]) -> SchedulerConfig:
        return replace(plan, allow_extenders=allow).load_config(document, warnings, may_read_files=False)

    _check_arguments(checked({"profiles": document.get("profiles")}, CONFIGURATION), first)
    if isinstance(written, list) and written and all(each in own for each in written):
        # They may name certificates' files, which were read at start-up and are not read again.
        config = load({**document, "extenders": [{**each, "tlsConfig": {}} for each in written]}, plan.allow_extenders)
        opened = {(each.name, *each.verbs.items()): each for each in run.first_config.extenders}
        extenders = tuple(opened.get((each.name, *each.verbs.items()), each) for each in config.extenders)
        config = replace(config, extenders=extenders, document={**config.document, "extenders": written})
    else:
        prefixes = [*allowed, *(each.get("urlPrefix", "") for each in own if plan.allow_extenders is True)]
        _check_extenders(checked({"extenders": written}, CONFIGURATION).get("extenders", []), prefixes)
        config = load(document, prefixes)
    if not run.engine.cluster.is_simulated:
        warnings.add("With --as-recorded pods go where they went, so a new configuration changes only explanations")
    return Reconfigure(replace(config, name=_POSTED), warnings.texts())


def _check_extenders(extenders: list[Obj], prefixes: list[str]) -> None:
    for index, extender in enumerate(extenders):
        try:
            bare = {name: value for name, value in extender.items() if name == "urlPrefix" or name.endswith("Verb")}
            allowed_extenders([bare], prefixes, _POSTED, Warnings(), skip_others=False)
        except InputError:
            raise _Forbidden(
                f"extenders[{index}] is at an address that was not allowed at start-up. Start the server with "
                "--allow-extender URL, or leave the extender out",
                *("extenders", index, "urlPrefix"),
            ) from None


def _check_arguments(document: Obj, first: Obj) -> None:
    """What a user's own plugin does with a path or an address is not known."""
    known = {each for each, _ in _arguments(first)}
    for (plugin, key, text), path in _arguments(document):
        if (plugin, key, text) not in known and (_PATH_KEY.fullmatch(key) or _PATH_OR_ADDRESS.match(text)):
            raise _Forbidden(f"{key[:60]} of {plugin[:60]} may name a file or a service, so set it at start-up", *path)


def _arguments(document: Obj) -> Iterator[tuple[tuple[str, str, str], tuple[Step, ...]]]:
    for index, profile in enumerate(document.get("profiles", ())):
        for position, entry in enumerate(profile.get("pluginConfig", ())):
            for key, text in () if entry.get("name") in IN_TREE else _texts("args", entry.get("args")):
                yield (entry.get("name", ""), key, text), ("profiles", index, "pluginConfig", position, "args", key)


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value:
        yield key, value
    elif isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            yield from _texts(name, each)
