"""`--anonymize` and `--mapping`."""

from collections.abc import Sequence
from pathlib import Path

import click

from seatrial.base.warnings import Warnings
from seatrial.cli.options.common import Command, not_empty


def anonymize_options(command: Command) -> Command:
    anonymize = click.option(
        "--anonymize", is_flag=True, help="Rename everything and drop what no decision reads, for a bug report."
    )
    mapping = click.option(
        "--mapping",
        metavar="FILE",
        callback=not_empty,
        help="With --anonymize, write each new name's old one to this private JSON file.",
    )
    return anonymize(mapping(command))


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
