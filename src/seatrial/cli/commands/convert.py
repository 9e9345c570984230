"""`seatrial convert`."""

from pathlib import Path

import click

from seatrial.cli import recording_options as shared
from seatrial.cli.hook_option import hook_option
from seatrial.cli.options import SOURCES_HELP, not_empty, output_option
from seatrial.cli.table_options import Columns, column_option
from seatrial.cli.terminal import warn
from seatrial.notices import Notices


@click.command(epilog=SOURCES_HELP, short_help="Write any sources as one recording, or cut an incident out of them.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, callback=not_empty)
@click.option("--out", metavar="FILE", required=True, callback=not_empty, help=f"Where to. {shared.NAME_HELP}")
@click.option("--from", "start_from", metavar="T", callback=not_empty, help="Open with the recorded state at T.")
@click.option("--until", metavar="T", callback=not_empty, help="Leave out what happens after T.")
@column_option
@shared.detail_options(redacts=False)
@hook_option
@shared.force_option
@output_option
def convert(
    sources: tuple[str, ...],
    out: str,
    start_from: str | None,
    until: str | None,
    columns: Columns,
    redact: bool | None,
    minimal: bool,
    hook_paths: tuple[str, ...],
    force: bool,
    output: str,
) -> None:
    """Write the sources as one recording, which replays as they do.

    \b
    Examples:
      seatrial convert recording/ --from 2026-01-31T09:00:00Z --until 2026-01-31T09:30:00Z --out incident.jsonl.gz
      seatrial convert dump.yaml --minimal --out to-share.jsonl.gz
    """
    from seatrial.trace.table import Table
    from seatrial.transfer import converter
    from seatrial.transfer.hooks import load_hooks

    notices = Notices()
    with shared.on_signals():
        written = converter.convert(
            [Table(source, columns) if columns else source for source in sources],
            Path(out),
            notices,
            start_from=start_from,
            until=until,
            detail=shared.detail_of(redact, minimal, redacts=False),
            hooks=load_hooks(hook_paths),
            overwrite=force,
        )
    warn(notices.texts())
    shared.print_written(written, notices.texts(), output)
