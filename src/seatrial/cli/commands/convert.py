"""`seatrial convert`."""

from pathlib import Path
from typing import Any

import click

from seatrial.base.warnings import Warnings
from seatrial.cli.options import recording as shared
from seatrial.cli.options.common import (
    SOURCES_HELP,
    hook_option,
    output_option,
    refuse_second_stdin,
    sources_argument,
    text_option,
)
from seatrial.cli.options.tables import Columns, column_option, source_of
from seatrial.cli.terminal import warn


@click.command(epilog=SOURCES_HELP, short_help="Write any sources as one recording, or cut an incident out of them.")
@sources_argument()
@text_option("--out", "FILE", f"The file to write. {shared.NAME_HELP}", required=True)
@text_option("--from", "T", "Open with the recorded state at T.", name="start_from")
@text_option("--until", "T", "Leave out what happens after T.")
@column_option
@shared.detail_options
@shared.anonymize_options
@text_option(
    "--scheduler-config",
    "FILE",
    "Put this KubeSchedulerConfiguration into the recording; --anonymize renames what it mentions.",
)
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
    keep_annotations: tuple[str, ...],
    keep_fields: tuple[str, ...],
    anonymize: bool,
    mapping: str | None,
    scheduler_config: str | None,
    hook_paths: tuple[str, ...],
    force: bool,
    output: str,
) -> None:
    """Write the sources as one recording, which replays as they do.

    It is redacted as `record` would, except for what was recorded with --no-redact.

    \b
    Examples:
      seatrial convert recording/ --from 2026-01-31T09:00:00Z --until 2026-01-31T09:30:00Z --out incident.jsonl.gz
      seatrial convert dump.yaml --anonymize --mapping names.json --out to-share.jsonl.gz
    """
    from seatrial.record import converter
    from seatrial.record.anonymize.anonymizer import Anonymizer, write_mapping
    from seatrial.record.redaction.kept_keys import KeptKeys
    from seatrial.record.storing import Detail
    from seatrial.sources.hooks import load_hooks

    shared.refuse_keeping(anonymize, redact, keep_annotations, keep_fields)
    refuse_second_stdin(*sources, scheduler_config)
    shared.check_targets([*sources, scheduler_config, *hook_paths], out, mapping, anonymize=anonymize, force=force)
    warnings, keeping = Warnings(), KeptKeys(keep_annotations, keep_fields)
    anonymizer = Anonymizer(warnings) if anonymize else None
    with shared.on_signals():
        written = converter.convert(
            [source_of(source, columns) for source in sources],
            Path(out),
            warnings,
            start_from=start_from,
            until=until,
            detail=Detail.WHOLE if anonymize else shared.detail_of(redact, minimal),
            hooks=load_hooks(hook_paths),
            overwrite=force,
            scheduler_config=_configuration(scheduler_config, warnings) if scheduler_config else None,
            anonymizer=anonymizer,
            keeping=keeping,
            spares_whole=redact is None and not minimal,
        )
        if anonymizer and mapping:
            write_mapping(anonymizer.names, Path(mapping), overwrite=force)
    warn(warnings.texts())
    shared.print_written(written, keeping, warnings.texts(), output)


def _configuration(path: str, warnings: Warnings) -> dict[str, Any]:
    """Plugins that are not built in are for whoever replays the recording to supply."""
    from seatrial.scheduler.config.loader import load_config

    return load_config(path, warnings, runner="own").document
