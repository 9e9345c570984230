"""What the commands that write a recording or follow a cluster have in common."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import click

from seatrial import InputError
from seatrial.base import system
from seatrial.base.warnings import Warnings, counted
from seatrial.cli.options.common import a_namespace, hook_option, not_empty, output_option, stacked, text_option
from seatrial.cli.terminal import Page, print_json, warn
from seatrial.kube.times import SECOND, format_time_exact, parse_span

if TYPE_CHECKING:
    from seatrial.record.capture import Capture
    from seatrial.record.redaction.kept_keys import KeptKeys
    from seatrial.record.storing import Detail, Written

NAME_HELP = "A name that ends in .gz or .zst is compressed."
_MOST_WARNINGS_KEPT = 1000


class CaptureOptions(TypedDict):
    kubeconfig: str | None
    context: str | None
    namespaces: tuple[str, ...]
    selector: str | None
    kinds: tuple[str, ...]
    redact: bool | None
    minimal: bool
    keep_annotations: tuple[str, ...]
    keep_fields: tuple[str, ...]
    hook_paths: tuple[str, ...]


def as_duration(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    try:
        duration = None if text is None else parse_span(text)
    except InputError as error:
        raise click.BadParameter(f"{error}.") from None
    if duration is not None and duration < 0:
        raise click.BadParameter("it cannot be negative.")
    return duration


def comma_separated(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """`-n a,b` is `-n a -n b`."""
    words = [word.strip() for value in values for word in value.split(",")]
    if "" in words:
        raise click.BadParameter("it has an empty name.")
    return tuple(dict.fromkeys(words))


def _namespaces(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = comma_separated(context, parameter, values)
    for name in names:
        a_namespace(context, parameter, name)
    return tuple(sorted(names))


source_options = stacked(
    text_option("--kubeconfig", "FILE", "The cluster to read. [default: as kubectl; in a pod, its service account]"),
    text_option("--context", "NAME", "The kubeconfig's context to use."),
    click.option(
        "-n",
        "--namespace",
        "namespaces",
        metavar="NAME",
        multiple=True,
        callback=_namespaces,
        help="Only this namespace. Nodes and other cluster-wide objects are still read. Repeatable. [default: all]",
    ),
    click.option(
        "-l",
        "--selector",
        metavar="LABELS",
        callback=not_empty,
        help="Only pods with these labels, such as app=web. Other kinds are still read whole.",
    ),
)
duration_option = click.option(
    "--duration",
    metavar="D",
    callback=as_duration,
    help="Stop after D, such as 90 or 2h. [default: on Ctrl-C or SIGTERM]",
)
kinds_option = click.option(
    "--kinds",
    metavar="KIND,...",
    multiple=True,
    callback=comma_separated,
    help="More kinds, named as for kubectl get. Custom resources come with their definitions.",
)
force_option = click.option("--force", is_flag=True, help="Overwrite the file if it exists.")


keep_options = stacked(
    click.option(
        "--keep-annotation",
        "keep_annotations",
        metavar="PATTERN",
        multiple=True,
        callback=comma_separated,
        help="Keep these annotations through redaction, such as 'example.com/*'. Repeatable.",
    ),
    click.option(
        "--keep-field",
        "keep_fields",
        metavar="PATTERN",
        multiple=True,
        callback=comma_separated,
        help="Likewise for volume options, class parameters, and fields of ConfigMaps and custom resources.",
    ),
)
redact_option = click.option(
    "--redact/--no-redact",
    default=None,
    help="Leave out Secrets, environment values, command lines, and other values that are neither needed nor plain. "
    "[default: redact]",
)
detail_options = stacked(
    redact_option,
    click.option("--minimal", is_flag=True, help="Redact, and keep only the fields that a replay reads."),
    keep_options,
)
capture_options = stacked(source_options, kinds_option, detail_options, hook_option, force_option, output_option)
"""Adds `force`, `output` and the keys of `CaptureOptions` to a command's arguments."""
anonymize_options = stacked(
    click.option(
        "--anonymize", is_flag=True, help="Rename everything and drop what no decision reads, for a bug report."
    ),
    text_option("--mapping", "FILE", "With --anonymize, write each new name's old one to this private JSON file."),
)


def check_targets(inputs: Sequence[str | None], out: str, mapping: str | None, *, anonymize: bool, force: bool) -> None:
    """Before any work. `inputs` are all the files that the command reads."""
    from seatrial.record.converter import refuse_own_input
    from seatrial.record.writer import check_target

    if mapping and not anonymize:
        raise click.UsageError("--mapping needs --anonymize.")
    for path in filter(None, (out, mapping)):
        refuse_own_input(list(filter(None, inputs)), Path(path), Warnings())
    check_target(Path(out), overwrite=force)
    if mapping:
        from seatrial.record.anonymize.anonymizer import check_mapping_target

        check_mapping_target(Path(mapping), Path(out), overwrite=force)


def refuse_keeping(anonymize: bool, redact: bool | None, annotations: Sequence[str], fields: Sequence[str]) -> None:
    given = {"--no-redact": redact is False, "--keep-annotation": annotations, "--keep-field": fields}
    if anonymize and (flag := next((name for name, value in given.items() if value), None)):
        raise click.UsageError(f"--anonymize keeps only what it can rename, so it cannot go with {flag}.")


def detail_of(redact: bool | None, minimal: bool) -> "Detail":
    from seatrial.record.storing import Detail

    if minimal and redact is False:
        raise click.UsageError("--minimal redacts, so it cannot go with --no-redact.")
    return Detail.MINIMAL if minimal else Detail.WHOLE if redact is False else Detail.REDACTED


class PrintedWarnings:
    """Said at once, since a recorder may run for weeks, and kept for `-o json`."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def __call__(self, text: str) -> None:
        warn([text])
        if len(self.texts) < _MOST_WARNINGS_KEPT:
            self.texts.append(text)


@contextmanager
def captured(
    options: CaptureOptions, detail: "Detail", keeping: "KeptKeys", warnings: PrintedWarnings
) -> Iterator["Capture"]:
    from seatrial.client.client import ApiClient
    from seatrial.client.kubeconfig import load_connection
    from seatrial.record.capture import Capture, Scope
    from seatrial.sources.hooks import load_hooks

    hooks = load_hooks(options["hook_paths"])
    scope = Scope(options["kinds"], options["namespaces"], options["selector"], detail, hooks, keeping)
    connection = load_connection(options["kubeconfig"], options["context"])
    with ApiClient(connection, read_only=True) as client, Capture(client, scope, warnings) as capture:
        yield capture


@contextmanager
def on_signals(handler: Callable[[int, Any], None] = signal.default_int_handler) -> Iterator[None]:
    """By default, being told to end is like Ctrl-C, so that a draft is removed. Under nohup a hangup stays ignored."""
    heeded = (each for each in system.ENDING_SIGNALS if signal.getsignal(each) is not signal.SIG_IGN)
    numbers = {signal.SIGINT, signal.SIGTERM, *heeded}
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, before in previous.items():
            signal.signal(number, before)


def print_written(written: "Written", keeping: "KeptKeys", warnings: list[str], output: str) -> None:
    from seatrial.record.redaction.kept_keys import sentences_on
    from seatrial.results.units import span

    if output == "json":
        times = {"start": format_time_exact(written.start), "end": format_time_exact(written.end)}
        sizes = {"objects": written.objects, "events": written.events, "bytes": written.size}
        print_json({"path": written.path, **sizes, **times, "removed_keys": keeping.removed(), "warnings": warnings})
        return
    what = counted(written.objects, "object")
    if written.end > written.start:
        what += f" at the start, {counted(written.events, 'event')} over {span((written.end - written.start) / SECOND)}"
    page = Page()
    page.line(f"Wrote {written.path}: {what}, {counted(written.size, 'byte')}.")
    for text in sentences_on(keeping.removed()):
        page.text(text)
    page.print()
