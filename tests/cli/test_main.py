import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from seatrial import __version__


@pytest.mark.parametrize("arguments", ["--help", "--version", "replay --help", "explain -h"])
def test_help_and_version_import_nothing_heavy(seatrial, arguments):
    done = seatrial(*arguments.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "rich", "msgspec", "yaml"}
    assert done.stdout.startswith(f"seatrial {__version__}" if arguments == "--version" else "Usage: seatrial")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["rerun"], "No such command"),
        (["replay"], "Missing argument"),
        (["replay", ""], "it is empty"),
        (["replay", "absent.yaml"], "absent.yaml"),
        (["replay", "new.yaml", "--until", "teatime"], "not a moment"),
        (["replay", "new.yaml", "--every", "5s"], "needs --out"),
        (["replay", "new.yaml", "--out", "out", "--every", "0"], "not longer than zero"),
        (["replay", "new.yaml", "--out", "new.yaml"], "not a folder"),
        (["replay", "new.yaml", "--out", "~no-such-user/out"], "no such home folder"),
        (["explain", "new.yaml"], "either --pod"),
        (["explain", "new.yaml", "--pod", "shop/tiny", "-f", "new.yaml"], "either --pod"),
        (["explain", "new.yaml", "--pod", "shop/nobody"], "shop/nobody"),
        (["explain", "-", "-f", "-"], "only once"),
    ],
)
def test_a_mistake_is_named_and_exits_with_2(seatrial, cluster, arguments, said):
    done = seatrial(*arguments, status=2)
    assert said in done.stderr
    assert done.stdout == ""


def test_an_error_carries_no_escape_codes(seatrial):
    done = seatrial("replay", "a\x1b]0;title\x07.yaml", status=2)
    assert done.stderr.replace("\n", "").isprintable()
    assert "title" in done.stderr


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_closed_pipe_is_quiet(seatrial, cluster, output):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        closed = seatrial("replay", cluster, "-o", output, stdout=pipe)
    assert closed.stderr == seatrial("replay", cluster).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_exits_with_1(seatrial, cluster):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in seatrial("replay", cluster, status=1, stdout=full).stderr


def test_ctrl_c_exits_with_130_and_writes_nothing(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", "seatrial", "replay", "-", "--out", tmp_path / "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the write returns only once the command is reading.
        process.stdin.write(b"# comment\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b"error: interrupted\n"
    assert process.returncode == 130
    assert not (tmp_path / "out").exists()
