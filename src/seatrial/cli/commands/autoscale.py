"""`seatrial autoscale`."""

import click

from seatrial.cli.options.common import SOURCES_HELP, namespace_option, output_option, sources_argument, text_option
from seatrial.cli.terminal import print_json, warn


@click.command(epilog=SOURCES_HELP, short_help="Show what each HPA decides now, and the arithmetic.")
@sources_argument()
@text_option(
    "--at", "T", "Take the sources as the state at T. [default: the last input event, or the newest PodMetrics]"
)
@namespace_option
@output_option
def autoscale(sources: tuple[str, ...], at: str | None, namespace: str | None, output: str) -> None:
    """Show the first reconcile of each HorizontalPodAutoscaler, step by step.

    Usage comes from Loads, PodMetrics or KWOK's usage objects. To follow an HPA over time, use `replay`.

    \b
    Examples:
      kubectl get hpa,deploy,pods,podmetrics -n shop -o yaml | seatrial autoscale -
      seatrial autoscale checkout.yaml --at 10m
    """
    from seatrial.analysis.autoscale import first_decisions
    from seatrial.base.warnings import Warnings
    from seatrial.cli.text.autoscale import print_verdicts

    warnings = Warnings()
    try:
        moment, verdicts = first_decisions(sources, at, warnings, namespace or "default")
    finally:
        warn(warnings.texts())
    if output == "json":
        print_json([each.as_json() for each in verdicts])
    else:
        print_verdicts(moment, verdicts)
