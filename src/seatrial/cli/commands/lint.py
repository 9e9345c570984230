"""`seatrial lint`."""

from dataclasses import asdict

import click

from seatrial.cli.options.common import namespace_option, output_option, sources_argument
from seatrial.cli.options.tables import Columns, column_option, source_of
from seatrial.cli.terminal import Page, complain, print_json

_PLACES_SHOWN = 5


@click.command(short_help="Find the mistakes in sources and Stages that show without a run.")
@sources_argument()
@namespace_option
@column_option
@output_option
def lint(sources: tuple[str, ...], namespace: str | None, columns: Columns, output: str) -> None:
    """Report each kind of mistake once, with its fix and its places.

    Exit with 1 if there is any, or with 2 if input past a limit could not be examined.

    Give all the sources of a run together, since an annotation is checked against the Stages beside it.

    \b
    Example:
      seatrial lint nodes.yaml jobs.yaml stages/
    """
    from seatrial.analysis.lint import PastLimit
    from seatrial.analysis.lint import lint as find

    findings = find([source_of(source, columns) for source in sources], namespace or "default")
    if output == "json":
        print_json([asdict(finding) for finding in findings])
    else:
        page = Page()
        for finding in findings:
            page.text(finding.message, f"{finding.severity}: ")
            for place in finding.places[:_PLACES_SHOWN]:
                where = ":".join(str(part) for part in (place.file, place.line) if part)
                page.line("  " + ": ".join(filter(None, (where, place.detail))))
            if finding.places and finding.count > _PLACES_SHOWN:
                page.line(f"  and {finding.count - _PLACES_SHOWN:,} more", dim=True)
        if not findings:
            page.line("No mistakes found.")
        page.print()
    refusal = next((finding for finding in findings if isinstance(finding, PastLimit)), None)
    if refusal:
        complain(f"not all of the input was examined: {refusal.message}")
    click.get_current_context().exit(2 if refusal else 1 if findings else 0)
