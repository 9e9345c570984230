"""`seatrial import`."""

from pathlib import Path
from typing import Unpack

import click

from seatrial.cli.options import recording as shared
from seatrial.cli.options.common import hook_option, not_empty, output_option
from seatrial.cli.options.live_source import LiveSourceOptions, source_options


@click.command("import", short_help="Save one snapshot of a live cluster to a file.")
@click.option(
    "--path", metavar="FILE", required=True, callback=not_empty, help=f"The file to write. {shared.NAME_HELP}"
)
@source_options
@shared.kinds_option
@shared.detail_options
@hook_option
@shared.force_option
@output_option
def import_(
    path: str,
    kinds: tuple[str, ...],
    redact: bool | None,
    minimal: bool,
    keep_annotations: tuple[str, ...],
    keep_fields: tuple[str, ...],
    hook_paths: tuple[str, ...],
    force: bool,
    output: str,
    **source: Unpack[LiveSourceOptions],
) -> None:
    """Save everything that scheduling depends on, as it is now. The cluster is only read.

    \b
    Examples:
      seatrial import --path cluster.jsonl.gz
      seatrial import --path shop.jsonl --context production -n shop --minimal
    """
    from seatrial.record.importer import import_cluster
    from seatrial.record.redaction.kept_keys import KeptKeys
    from seatrial.record.writer import check_target

    detail, warnings = shared.detail_of(redact, minimal), shared.PrintedWarnings()
    keeping = KeptKeys(keep_annotations, keep_fields)
    check_target(Path(path), overwrite=force)
    with shared.on_signals(), shared.captured(source, kinds, detail, keeping, hook_paths, warnings) as capture:
        written = import_cluster(capture, Path(path), overwrite=force)
    shared.print_written(written, keeping, warnings.texts, output)
