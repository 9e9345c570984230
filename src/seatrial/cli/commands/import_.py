"""`seatrial import`."""

from pathlib import Path
from typing import Unpack

import click

from seatrial.cli.options import recording as shared
from seatrial.cli.options.common import not_empty


@click.command("import", short_help="Save one snapshot of a live cluster to a file.")
@click.option(
    "--path", metavar="FILE", required=True, callback=not_empty, help=f"The file to write. {shared.NAME_HELP}"
)
@shared.capture_options
def import_(path: str, force: bool, output: str, **options: Unpack[shared.CaptureOptions]) -> None:
    """Save everything that scheduling depends on, as it is now. The cluster is only read.

    \b
    Examples:
      seatrial import --path cluster.jsonl.gz
      seatrial import --path shop.jsonl --context production -n shop --minimal
    """
    from seatrial.record.capture import import_cluster
    from seatrial.record.redaction.kept_keys import KeptKeys
    from seatrial.record.writer import check_target

    detail, warnings = shared.detail_of(options["redact"], options["minimal"]), shared.PrintedWarnings()
    keeping = KeptKeys(options["keep_annotations"], options["keep_fields"])
    check_target(Path(path), overwrite=force)
    with shared.on_signals(), shared.captured(options, detail, keeping, warnings) as capture:
        written = import_cluster(capture, Path(path), overwrite=force)
    shared.print_written(written, keeping, warnings.texts, output)
