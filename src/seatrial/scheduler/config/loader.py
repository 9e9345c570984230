"""Loads a KubeSchedulerConfiguration. Mirrors pkg/scheduler/apis/config/validation/validation.go."""

import copy
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import Lenient, Warnings
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.pods import DEFAULT_SCHEDULER
from seatrial.kube.resources import is_extended
from seatrial.kube.validation import check_range
from seatrial.scheduler.config.fields import ARGUMENTS
from seatrial.scheduler.config.plugin_args import check_qualified_name, plugin_args
from seatrial.scheduler.config.plugin_sets import entry_path, expand, listed
from seatrial.scheduler.config.types import Runner, SchedulerConfig
from seatrial.scheduler.config.versions import KIND, SUCCESSORS, V1, as_v1, enabled_plugins
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.registry import BUILT_IN, COSCHEDULING, IN_TREE, Catalogue
from seatrial.scheduler.validation import Misconfigured, Step, at, check_field
from seatrial.sources.event import ConfigPlace
from seatrial.sources.text.lines import steps_of

if TYPE_CHECKING:
    from seatrial.scheduler.config.sources import FoundConfig
    from seatrial.scheduler.python.registry import Registry

UNNAMED = "the given scheduler configuration"
DEFAULT_NUMBERS = {
    "parallelism": 16,
    "percentageOfNodesToScore": 0,
    "podInitialBackoffSeconds": 1,
    "podMaxBackoffSeconds": 10,
}
_REFUSING_POINTS = ("multiPoint", "preEnqueue", "preFilter", "filter", "reserve", "permit", "preBind", "bind")


def load_config(
    source: str | os.PathLike[str] | Obj | None,
    warnings: Warnings,
    *,
    skip_unknown_plugins: bool = False,
    runner: Runner = "built-in",
    plugins: Sequence[object] = (),
    allow_extenders: bool | Collection[str] = False,
    may_read_files: bool = True,
) -> SchedulerConfig:
    """Load a file or an object. None, or `default` if no file has that name, is the stock configuration.

    `allow_extenders` is all, none, or the URL prefixes that may be called. Without `may_read_files`, as for a
    configuration that came over HTTP, whatever names a file is refused, and no new code is loaded.
    """
    if plugins and runner != "built-in":
        raise InputError("Python plugins run only in the built-in scheduler; leave out --plugin, or the real backend")
    is_stock = source is None or (source == "default" and not (may_read_files and Path("default").is_file()))
    found = None if source is None or is_stock else _find(source, may_read_files=may_read_files)
    registry = _registry(plugins, reread=may_read_files)
    if found is None:
        config = _resolve({"apiVersion": V1, "kind": KIND}, None, IN_TREE, registry)
    else:
        name, own = found.name, Warnings()
        try:
            document = as_v1(found.document, name, own, is_open=runner == "own")
            if not may_read_files:
                _refuse_files(document)
            if runner == "built-in":
                registry = _with_installed(registry, document, may_import=may_read_files)
            config = _for_runner(document, name, own, runner, registry, skip=skip_unknown_plugins)
            if runner == "built-in" and (written := document.get("extenders")):
                from seatrial.scheduler.extenders.settings import allowed_extenders

                with at("extenders"):
                    called = allowed_extenders(written, allow_extenders, name, own, skip_others=skip_unknown_plugins)
                config = replace(config, extenders=called)
        except InputError as error:
            raise found.located(error) from None
        config = replace(config, omissions=tuple(own.texts(Lenient)))
        for text in own.texts():
            warnings.add(text)
    if config.registry:
        config.registry.review(config.profiles, warnings)
    return config


@contextmanager
def written_at(place: str | None) -> Iterator[None]:
    """Names the source and line of a mistake in a configuration that was loaded as an object."""
    try:
        yield
    except Misconfigured as error:
        if place is not None:
            where = place.where_is(steps_of(error.field)) if isinstance(place, ConfigPlace) else place
            error.args = (f"{where}: {str(error).removeprefix(f'{UNNAMED}: ')}",)
        raise


def _for_runner(
    document: Obj, name: str, warnings: Warnings, runner: Runner, registry: "Registry | None", *, skip: bool
) -> SchedulerConfig:
    if runner == "own":
        # A user's binary alone can tell what is valid. Profiles are completed as far as 1.34 reads them.
        numbers = DEFAULT_NUMBERS | document
        percentage = numbers["percentageOfNodesToScore"]
        profiles = tuple(_profile_as_written(each, percentage) for each in document.get("profiles") or [EMPTY])
        backoff = numbers["podInitialBackoffSeconds"], numbers["podMaxBackoffSeconds"]
        return SchedulerConfig(name, profiles, *backoff, document)
    built_in = BUILT_IN if runner == "built-in" and not _means_a_namesake(document, skip=skip) else IN_TREE
    known = {**built_in, **(registry.catalogue if registry else {})}
    _report_unknown_plugins(document, known, name, warnings, runner, skip=skip)
    config = _resolve(_without_unknown_plugins(document) if runner == "stock" else document, name, built_in, registry)
    _report_idle_entries(config.document, known, name, warnings)
    return config


def _profile_as_written(written: Obj, percentage: int) -> ProfileConfig:
    try:
        plugins, weights = runnable = expand(written.get("plugins", EMPTY), IN_TREE)
    except InputError:
        runnable = expand(EMPTY, IN_TREE)
        plugins, weights = dict.fromkeys(runnable[0], ()), {}
    args, unread = plugin_args([], IN_TREE, ()), {}
    for entry in written.get("pluginConfig", ()):
        if (plugin := entry.get("name")) in args:
            try:
                args |= plugin_args([entry], [plugin], ())
            except InputError:
                unread[plugin] = entry.get("args", {})
    name = written.get("schedulerName") or DEFAULT_SCHEDULER
    percentage = written.get("percentageOfNodesToScore", percentage)
    stand_in = ProfileConfig(name, percentage, *runnable, args)
    return ProfileConfig(name, percentage, plugins, weights, args | unread, stand_in)


def _means_a_namesake(document: Obj, *, skip: bool) -> bool:
    """Other projects have a Coscheduling too, with other extension points and args."""
    points, args = {*BUILT_IN[COSCHEDULING], "multiPoint"}, {*ARGUMENTS[COSCHEDULING], "apiVersion", "kind"}
    for profile in document.get("profiles", ()):
        plugins = profile.get("plugins", EMPTY)
        if any(COSCHEDULING in listed(plugins, "enabled", point) for point in plugins if point not in points):
            return True
        entries = [entry for entry in profile.get("pluginConfig", ()) if entry.get("name") == COSCHEDULING]
        if skip and not all(args.issuperset(entry.get("args", ())) for entry in entries):
            return True
    return False


def _find(source: str | os.PathLike[str] | Obj, *, may_read_files: bool) -> "FoundConfig":
    from seatrial.scheduler.config.sources import find_in_file, find_in_object

    if isinstance(source, dict):
        return find_in_object(source, UNNAMED)
    if not may_read_files:
        raise InputError("give the scheduler configuration itself, not the name of a file")
    return find_in_file(source)


def _refuse_files(document: Obj) -> None:
    for index, extender in enumerate(document.get("extenders", ())):
        for key, value in extender.get("tlsConfig", EMPTY).items():
            if key.endswith("File") and value:
                field = f"extenders[{index}].tlsConfig.{key}"
                text = f"{field} names a file, which this configuration may not; use {key[:-4]}Data"
                raise Misconfigured(text, "extenders", index, "tlsConfig", key)


def _registry(plugins: Sequence[object], *, reread: bool) -> "Registry | None":
    if not plugins:
        return None
    from seatrial.scheduler.python.registry import Registry

    return Registry(plugins, reread=reread)


def _with_installed(registry: "Registry | None", document: Obj, *, may_import: bool) -> "Registry | None":
    """Packages are searched only for a name that is not otherwise known."""
    given = registry.plugins if registry else ()
    missing = [name for name in enabled_plugins(document) if name not in BUILT_IN and name not in given]
    if not missing:
        return registry
    from seatrial.scheduler.python.registry import Registry

    registry = registry or Registry(())
    registry.add_installed(missing, may_import=may_import)
    return registry if registry.plugins or registry.hooks else None


def _resolve(document: Obj, name: str | None, built_in: Catalogue, registry: "Registry | None") -> SchedulerConfig:
    numbers = {**DEFAULT_NUMBERS, **document}
    initial, longest = numbers["podInitialBackoffSeconds"], numbers["podMaxBackoffSeconds"]
    check_field(numbers, "podInitialBackoffSeconds", 1)
    with at("podMaxBackoffSeconds" if "podMaxBackoffSeconds" in document else "podInitialBackoffSeconds"):
        check_range("podMaxBackoffSeconds", longest, initial)
    check_field(numbers, "percentageOfNodesToScore", 0, 100)
    check_field(numbers, "parallelism", 1)
    written = document.get("profiles") or [{}]
    if len(written) == 1:
        written = [{"schedulerName": DEFAULT_SCHEDULER, **written[0]}]
    _check_profiles(written)
    ignored = _left_to_extenders(document.get("extenders", []))
    users = registry.catalogue if registry else {}
    profiles = []
    for index, each in enumerate(written):
        with at("profiles", index, saying=f"profile {each['schedulerName']}: "):
            shared = {"percentageOfNodesToScore": numbers["percentageOfNodesToScore"]}
            profiles.append(_profile({**shared, **each}, ignored, built_in, users))
    for index, profile in enumerate(profiles):
        if profile.plugins["queueSort"] != profiles[0].plugins["queueSort"]:
            text = f"all profiles share one queue; give {profile.name} the same queue sort as the first"
            raise Misconfigured(text, "profiles", index, "plugins")
    return SchedulerConfig(name, tuple(profiles), initial, longest, document, registry=registry)


def _check_profiles(profiles: list[Obj]) -> None:
    names = set()
    for index, profile in enumerate(profiles):
        name = profile.get("schedulerName")
        with at("profiles", index, "schedulerName"):
            if not name:
                raise InputError(f"profiles[{index}] has no schedulerName; give it one, such as {DEFAULT_SCHEDULER}")
            if name in names:
                raise InputError(f"two profiles are named {name}; rename one")
        names.add(name)
        if _queue_sort(profile) != _queue_sort(profiles[0]):
            text = f"all profiles share one queue; give {name} the same plugins.queueSort as the first"
            raise Misconfigured(text, "profiles", index, "plugins", "queueSort")


def _queue_sort(profile: Obj) -> list[list[str]]:
    return [listed(profile.get("plugins", EMPTY), switch, "queueSort") for switch in ("enabled", "disabled")]


def _profile(written: Obj, ignored_resources: list[str], built_in: Catalogue, users: Catalogue) -> ProfileConfig:
    check_field(written, "percentageOfNodesToScore", 0, 100)
    plugins, weights = expand(written.get("plugins", EMPTY), {**built_in, **users})
    enabled = {name for names in plugins.values() for name in names}
    ours = {*IN_TREE, *enabled}.difference(users)
    args = plugin_args(written.get("pluginConfig", []), ours, sorted(enabled.intersection(users)))
    if ignored_resources:
        # As in kube-scheduler, the extenders' list replaces the profile's own.
        args["NodeResourcesFit"]["ignoredResources"] = ignored_resources
    return ProfileConfig(written["schedulerName"], written["percentageOfNodesToScore"], plugins, weights, args)


def _left_to_extenders(extenders: list[Obj]) -> list[str]:
    """Validate the extenders, and return the resources that they mark as `ignoredByScheduler`."""
    binders = [index for index, each in enumerate(extenders) if each.get("bindVerb")]
    if len(binders) > 1:
        raise Misconfigured("more than one extender has a bindVerb; keep one", "extenders", binders[1], "bindVerb")
    ignored: dict[str, bool] = {}
    for index, extender in enumerate(extenders):
        if extender.get("prioritizeVerb"):
            with at("extenders", index):
                check_field(extender, "weight", 1, prefix=f"extenders[{index}].")
        for position, resource in enumerate(extender.get("managedResources", ())):
            field, name = f"extenders[{index}].managedResources", resource.get("name", "")
            with at("extenders", index, "managedResources", position, "name"):
                check_qualified_name(field, name)
                if not is_extended(name) or name in ignored:
                    raise InputError(f"{field} has {name}; list only extended resources, and each only once")
            ignored[name] = resource.get("ignoredByScheduler", False)
    return [name for name, is_ignored in ignored.items() if is_ignored]


def _report_unknown_plugins(
    document: Obj, known: Catalogue, name: str, warnings: Warnings, runner: Runner, *, skip: bool
) -> None:
    unknown = [plugin for plugin in enabled_plugins(document) if plugin not in known]
    if "" in unknown or "*" in unknown:
        text = "every entry under enabled needs a plugin's name; '*' works only under disabled"
        raise Misconfigured(text, *_enabling(document, "" if "" in unknown else "*"))
    if not unknown:
        return
    described = ", ".join(_described(plugin, known) for plugin in unknown)
    if not skip:
        in_python = "load Python ones with --plugin FILE.py, " if runner == "built-in" else ""
        raise Misconfigured(
            f"the {runner} scheduler does not have these plugins: {described}. Run your own scheduler with "
            f"--backend real --scheduler-binary PATH, {in_python}or leave them out with --skip-unknown-plugins",
            *_enabling(document, unknown[0]),
        )
    text = f"These plugins of {name} are not modelled and were left out, so placements may differ: {described}"
    sets = (profile.get("plugins", EMPTY) for profile in document.get("profiles", ()))
    refusing = {plugin for each in sets for plugin in listed(each, "enabled", *_REFUSING_POINTS)}
    warnings.add(text if refusing.isdisjoint(unknown) else Lenient(text))


def _enabling(document: Obj, plugin: str) -> tuple[Step, ...]:
    return next(
        ("profiles", index, *entry_path(plugins, "enabled", plugin, point))
        for index, profile in enumerate(document["profiles"])
        for plugins in [profile.get("plugins", EMPTY)]
        for point in plugins
        if plugin in listed(plugins, "enabled", point)
    )


def _without_unknown_plugins(document: Obj) -> Obj:
    unknown = set(enabled_plugins(document)) - set(IN_TREE)
    if not unknown:
        return document
    document = copy.deepcopy(document)
    for profile in document["profiles"]:
        lists = [each.get("enabled", []) for each in profile.get("plugins", EMPTY).values()]
        for entries in (*lists, profile.get("pluginConfig", [])):
            entries[:] = [entry for entry in entries if entry.get("name") not in unknown]
    return document


def _report_idle_entries(document: Obj, catalogue: Catalogue, name: str, warnings: Warnings) -> None:
    """kube-scheduler passes over these in silence, which hides a misspelt name."""
    known = {*catalogue, *enabled_plugins(document), "*"}
    for profile in document.get("profiles", ()):
        disabled = dict.fromkeys(listed(profile.get("plugins", EMPTY), "disabled"))
        if idle := [_described(plugin, catalogue) for plugin in disabled if plugin not in known]:
            warnings.add(f"{name} disables plugins that Kubernetes 1.34 does not have, to no effect: {', '.join(idle)}")
        configured = [entry.get("name", "") for entry in profile.get("pluginConfig", ()) if entry.get("args")]
        read = {*IN_TREE.keys() & ARGUMENTS.keys(), *set(enabled_plugins(document)).difference(IN_TREE)}
        if unread := [_described(plugin, catalogue) for plugin in configured if plugin not in read]:
            warnings.add(f"{name} has args that no enabled plugin reads: {', '.join(unread)}")


def _described(plugin: str, known: Catalogue) -> str:
    if plugin in SUCCESSORS:
        return f"{plugin} (replaced by {SUCCESSORS[plugin]})"
    near = nearest(plugin, known, cutoff=0.85)
    return f"{plugin} (did you mean {near}?)" if near and near != plugin else plugin
