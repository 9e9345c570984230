"""The `seatrial` command. A subcommand's module is imported only when it is needed."""

import os
import signal
import sys
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NoReturn

import click

from seatrial import InputError, SeatrialError, __version__
from seatrial.base import limits, streams, system
from seatrial.cli import commands
from seatrial.cli.terminal import complain, plain

# A command whose name is a keyword, such as `import`, has a module that ends in an underscore.
_MODULES = {module.name.rstrip("_"): module.name for module in iter_modules(commands.__path__)}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = _MODULES.get(cmd_name)
        return getattr(import_module(f"{commands.__name__}.{name}"), name) if name else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            limits.load()
            return super().invoke(ctx)
        except click.UsageError as error:
            text = error.format_message()
            if (safe := "\n".join(map(plain, text.split("\n")))) == text:
                raise
            raise click.UsageError(safe, error.ctx) from None
        except KeyboardInterrupt:
            complain("interrupted")
            ctx.exit(130)
        except (SeatrialError, OSError) as error:
            complain(str(error))
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            complain("out of memory; replay a part of the input with --from and --until")
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="seatrial", message="%(prog)s %(version)s")
def cli() -> None:
    """Replay a Kubernetes cluster through an exact, fast scheduler, and see why every pod landed where it did."""


def main() -> NoReturn:
    streams.guard()
    # Nothing here multiplies matrices, and starting OpenBLAS's threads delays NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in system.ENDING_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, partial(_unwind, os.getpid()))
    try:
        # Only sources are paths with wildcards: click would expand patterns and commands too.
        cli.main(prog_name="seatrial", windows_expand_args=False)
    except SystemExit as ending:
        if error := streams.lost_output():
            complain(f"cannot write to standard output: {error.strerror}")
            sys.exit(ending.code or 1)
        raise


def _unwind(process: int, number: int, _: object) -> None:
    """So that drafts are removed and programs are ended. A forked worker has neither."""
    (sys.exit if os.getpid() == process else os._exit)(128 + number)
