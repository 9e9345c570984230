import sys

from seatrial.cli.progress import progress_bar


def test_there_is_no_bar_when_stderr_is_not_a_terminal(capsys):
    with progress_bar() as progress:
        assert progress is None


def test_the_bar_appears_after_a_second_and_is_wiped_at_the_end(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    now = 0
    with progress_bar(lambda: now) as progress:
        progress(0.1, 5)
        assert capsys.readouterr().err == ""
        now = 1.5
        progress(0.5, 90)
        line = capsys.readouterr().err
        assert line == "\r[############------------]  50%  1m30s simulated"
    assert capsys.readouterr() == ("", "\r" + " " * (len(line) - 1) + "\r")
