"""The choices for Windows that need none of its calls."""

from pathlib import Path

import pytest

from seatrial.base import system


@pytest.fixture(autouse=True)
def windows(monkeypatch, tmp_path):
    monkeypatch.setattr(system, "WINDOWS", True)
    monkeypatch.chdir(tmp_path)


def test_words_are_quoted_for_its_shells():
    words = "seatrial", "C:\\data\\a.yaml", "my dump\\", 'say "a"', "a&b", ""
    assert system.quoted(*words) == 'seatrial C:\\data\\a.yaml "my dump\\\\" "say ""a""" "a&b" ""'


def test_wildcards_are_expanded_and_brackets_are_not(tmp_path):
    for name in ("b.yaml", "a.yaml", "1.csv", "[1].csv"):
        (tmp_path / name).touch()
    assert system.expanded(["*.yaml", "[1].csv", "*.json", "-"]) == ("a.yaml", "b.yaml", "[1].csv", "*.json", "-")


@pytest.mark.parametrize("mention", ['"$1"', "$1", "${FILE}", '"%FILE%"', "%FILE%"])
def test_a_script_gets_its_argument_from_the_environment(mention):
    call = system.shell_call(f"findstr a {mention}", "x & y", "FILE")
    assert (call["args"], call["env"]["FILE"]) == ('findstr a "%FILE%"', "x & y")


def test_a_secret_is_on_disk_only_while_it_is_read():
    with system.path_to(b"key") as path:
        assert Path(path).read_bytes() == b"key"
    assert not Path(path).parent.exists()


def test_the_cache_is_among_the_local_application_data(monkeypatch, tmp_path):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    assert system.cache_folder() == tmp_path / "seatrial"
