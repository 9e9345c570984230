"""What must hold of any command, whatever its input."""

import gc
import json
from contextlib import suppress

from click.testing import CliRunner

from seatrial import SeatrialError
from seatrial.cli.main import cli


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def saved(folder, name, content):
    path = folder / name
    content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def command(*words):
    """Run it in this process. Raises SeatrialError if it refuses its input, and whatever else it lets out."""
    words = list(map(str, words))
    done = CliRunner().invoke(cli, words, catch_exceptions=False, color=True)
    gc.unfreeze()  # A command expects its process to end.
    assert "\nUsage:" not in f"\n{done.stderr}", done.stderr
    assert "[Errno" not in done.stderr, done.stderr
    assert "out of memory" not in done.stderr, done.stderr
    assert "\x1b]" not in done.output, "an escape code reached the terminal"
    assert done.exit_code in (0, 1, 2)
    if done.exit_code == 2 or (done.exit_code and not done.stdout):
        assert done.stderr.strip(), "it failed without a word"
        raise SeatrialError(done.stderr)
    return strict_json(done.stdout) if "json" in words else done.stdout


def shown(rng, *words):
    """Run it with either form of output. A refusal is an answer too."""
    with suppress(SeatrialError):
        command(*words, "-o", rng.choice(["text", "json"]))


def replayed(rng, folder, *words):
    """Replay, look at the summary and, now and then, write everything."""
    if rng.random() < 0.7:
        summary = command("replay", *words, "-o", "json")
    else:
        command("replay", *words, "--out", folder / "results")
        summary = strict_json((folder / "results" / "summary.json").read_text())
    pods = summary["pods"]
    assert min(pods.values()) >= 0, pods
    assert max(pods["scheduled"], pods["pending"]) <= pods["total"], pods
    return summary


def noted(folder, value):
    """Keep an input that is no file, to be shown with a finding."""
    (folder / "input.txt").write_text(ascii(value))
    return value
