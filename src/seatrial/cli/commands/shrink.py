"""`seatrial shrink`."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial.cli.options import recording as shared
from seatrial.cli.options.common import SOURCES_HELP, output_option, refuse_second_stdin, text_option
from seatrial.cli.options.plans import backend_of, plan_of, plan_options
from seatrial.cli.options.setup import flag_of
from seatrial.cli.terminal import print_json, warn

if TYPE_CHECKING:
    from seatrial.analysis.shrink.symptom import Symptom

_CHECK_HELP = (
    "A shell command that exits with 0 while the symptom is there. It gets the candidate file as $1, as {} or as "
    "$SEATRIAL_CANDIDATE, or else as its last argument."
)
_SECONDS_TO_FINISH = 5
_OF_A_RUN = ("plugin_paths", "scheduler_binary", "backend", "as_recorded", "seed", "repack")


@click.command(epilog=SOURCES_HELP, short_help="Cut a recording down to the few objects that show one symptom.")
@text_option("--out", "FILE", f"The file to write. {shared.NAME_HELP}", required=True)
@text_option("--pending", "NS/NAME", "The symptom: this pod gets no node.")
@text_option("--on-node", "NS/NAME=NODE", "The symptom: the pod is placed there.")
@click.option("--crash", is_flag=True, help="The symptom: a Python plugin raises, or the scheduler binary dies.")
@text_option("--check", "COMMAND", _CHECK_HELP)
@click.option(
    "--check-timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=300,
    metavar="SECONDS",
    help="A check that takes longer is ended, and counts as no. [default: 300]",
)
@text_option("--until", "T", "Look for the symptom in a run that stops at T.")
@click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=2000,
    metavar="N",
    help="Stop after N runs, and keep the best so far, as Ctrl-C does. [default: 2000]",
)
@shared.redact_option
@shared.keep_options
@shared.anonymize_options
@shared.force_option
@plan_options()
@output_option
def shrink(out: str, anonymize: bool, mapping: str | None, force: bool, output: str, **options: Any) -> None:
    """Cut the sources down to a small recording that still shows one symptom, for the same reason.

    The file holds the scheduler configuration, and a fresh run verifies it. Exits with 1 if the symptom is not in the
    sources, or not in the file.

    \b
    Examples:
      seatrial shrink cluster.jsonl.gz --pending shop/web-1 --out small.jsonl
      seatrial shrink cluster.jsonl.gz --on-node shop/web-1=node-7 --anonymize --out report.jsonl
      seatrial shrink cluster.jsonl.gz --crash --plugin mine.py --scheduler-config mine.yaml --out crash.jsonl
      seatrial shrink cluster.jsonl.gz --check 'seatrial verify "$1"; test $? = 1' --out odd.jsonl
    """
    from seatrial.analysis.pipes import copies_of_pipes
    from seatrial.analysis.shrink import job
    from seatrial.cli.text.shrink import Progress, print_report, report_of
    from seatrial.record.anonymize.anonymizer import write_mapping
    from seatrial.record.redaction.kept_keys import KeptKeys

    symptom, config, binary = _symptom(options), options["scheduler_config"], options["scheduler_binary"]
    refuse_second_stdin(*options["sources"], config)
    patterns = options["keep_annotations"], options["keep_fields"]
    shared.refuse_keeping(anonymize, options["redact"], *patterns)
    backend = backend_of(options)
    inputs = [*options["sources"], config, binary, *options["plugin_paths"], *options["hook_paths"]]
    shared.check_targets(inputs, out, mapping, anonymize=anonymize, force=force)
    progress = Progress()
    with copies_of_pipes() as copies:
        plan = plan_of(options, copies)
        config = config and copies.rereadable(config)
        request = job.ShrinkRequest(
            plan=replace(plan, scheduler_config=config, backend=backend, as_recorded=options["as_recorded"]),
            symptom=symptom,
            out=Path(out),
            until=options["until"],
            max_runs=options["max_runs"],
            anonymize=anonymize,
            overwrite=force,
            redact=options["redact"],
            keeping=KeptKeys(*patterns),
        )
        try:
            with shared.on_signals(_Interrupts()):
                shrunk = job.shrink(request, progress)
        finally:
            progress.clear()
        if shrunk.names and mapping:
            write_mapping(shrunk.names, Path(mapping), overwrite=force)
        report = copies.renamed(report_of(request, shrunk, options, mapping))
    warn(report["warnings"])
    (print_json if output == "json" else print_report)(report)
    if not shrunk.verified:
        click.get_current_context().exit(130 if shrunk.stopped_by == "interrupt" else 1)


class _Interrupts:
    """A second signal right after the first must not stop the best case from being written."""

    _heeded_from = 0.0

    def __call__(self, *_: object) -> None:
        if time.monotonic() >= self._heeded_from:
            self._heeded_from = time.monotonic() + _SECONDS_TO_FINISH
            raise KeyboardInterrupt


def _symptom(options: dict[str, Any]) -> "Symptom":
    from seatrial.analysis.explain.one_cluster import pod_key
    from seatrial.analysis.shrink.check import CommandCheck
    from seatrial.analysis.shrink.crash import Crash
    from seatrial.analysis.shrink.placement import OnNode, PendingSymptom

    if sum(bool(options[name]) for name in ("pending", "on_node", "crash", "check")) != 1:
        raise click.UsageError("Give one symptom: --pending, --on-node, --crash or --check.")
    namespace = options["namespace"] or "default"
    if options["pending"]:
        return PendingSymptom(pod_key(options["pending"], namespace))
    if options["check"]:
        if flag := next((flag_of(name) for name in _OF_A_RUN if options[name]), None):
            raise click.UsageError(f"With --check only your command runs anything, so put {flag} into that.")
        if not options["check"].strip():
            raise click.UsageError("--check takes a command.")
        if math.isnan(options["check_timeout"]):
            raise click.UsageError("--check-timeout takes a number of seconds.")
        return CommandCheck(options["check"], options["check_timeout"])
    if options["as_recorded"]:
        raise click.UsageError(
            "With --as-recorded no scheduler decides; use --from T to start from the recorded state."
        )
    if options["crash"]:
        return Crash()
    pod, _, node = options["on_node"].partition("=")
    if not (pod.strip() and node.strip()):
        raise click.UsageError("--on-node takes NS/NAME=NODE, as in shop/web-1=node-7.")
    return OnNode(pod_key(pod, namespace), node.strip())
