"""`seatrial record`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import click

from seatrial.base.warnings import counted
from seatrial.cli.options import recording as shared
from seatrial.cli.options.common import text_option
from seatrial.cli.terminal import plain, tell


@click.command(short_help="Watch a live cluster into a recording.")
@text_option("--path", "PATH", f"The file to write, or with --rotate the folder. {shared.NAME_HELP}", required=True)
@shared.duration_option
@click.option(
    "--rotate", metavar="D", callback=shared.as_duration, help="Begin a new compressed segment every D, such as 1h."
)
@click.option("--keep", metavar="D", callback=shared.as_duration, help="Delete segments older than D, such as 14d.")
@shared.capture_options
def record(
    path: str,
    duration: int | None,
    rotate: int | None,
    keep: int | None,
    force: bool,
    output: str,
    **options: Unpack[shared.CaptureOptions],
) -> None:
    """Write a snapshot of everything that scheduling depends on, and then every change. The cluster is only read.

    \b
    Examples:
      seatrial record --path cluster.jsonl.gz --duration 30m
      seatrial record --path recording --rotate 1h --keep 14d
    """
    from seatrial.record.recorder import Recorder, Rotation
    from seatrial.record.redaction.kept_keys import KeptKeys, sentences_on
    from seatrial.record.rotation import RotatedFolder

    detail, warnings = shared.detail_of(options["redact"], options["minimal"]), shared.PrintedWarnings()
    keeping = KeptKeys(options["keep_annotations"], options["keep_fields"])
    _check_destination(Path(path), rotate, keep, force)
    signals: list[int] = []
    with ExitStack() as stack:
        stack.enter_context(shared.on_signals())
        rotation = Rotation(stack.enter_context(RotatedFolder(Path(path))), rotate, keep) if rotate else None
        capture = stack.enter_context(shared.captured(options, detail, keeping, warnings))
        recorder = Recorder(capture, Path(path), warnings, overwrite=force, rotation=rotation)
        stack.enter_context(shared.on_signals(lambda number, _: signals.append(number)))
        for text in sentences_on(keeping.removed()):
            tell(text)
        opening = plain(f"Recording to {path}, from a snapshot of {counted(recorder.objects, 'object')}. Ctrl-C stops.")
        written = recorder.run(duration, lambda: bool(signals), lambda: click.echo(opening, err=True))
    shared.print_written(written, keeping, warnings.texts, output)


def _check_destination(path: Path, rotate: int | None, keep: int | None, force: bool) -> None:
    from seatrial.record.recorder import SHORTEST_ROTATION
    from seatrial.record.writer import check_target

    if rotate is not None:
        if rotate < SHORTEST_ROTATION:
            raise click.UsageError("--rotate must be 1s or more; every segment holds a whole snapshot.")
        if keep is not None and keep < rotate:
            raise click.UsageError("--keep must be at least as long as --rotate; a bare number is in seconds.")
    elif keep is not None:
        raise click.UsageError("--keep deletes old segments, so it needs --rotate.")
    elif path.is_dir():
        raise click.UsageError(
            f"{plain(str(path))} is a folder; name a file, or write segments to it with --rotate 1h."
        )
    else:
        check_target(path, overwrite=force)
