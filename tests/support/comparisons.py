"""Ways to run `seatrial compare`."""

import json

from click.testing import CliRunner

from seatrial.cli.main import cli
from tests.support.sources import json_lines, written


def invoke(*arguments, status=0):
    done = CliRunner().invoke(cli, ["compare", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def compared(*arguments, status=0):
    return json.loads(invoke(*arguments, "-o", "json", status=status).stdout)


def means(summary, name):
    return summary["figures"][name]["a"]["mean"], summary["figures"][name]["b"]["mean"]


def saved(folder, name, *objects):
    return written(folder / name, json_lines(*objects))
