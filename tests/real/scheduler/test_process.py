import sys
from contextlib import closing

import pytest

from seatrial.real.control_plane.processes import Processes
from seatrial.real.scheduler import process
from seatrial.real.scheduler.attempts import Attempts
from seatrial.real.scheduler.process import SchedulerError, SchedulerProcess


def failure_of(processes, code):
    running = SchedulerProcess(processes, [sys.executable, "-c", code], Attempts(()), patience_seconds=60)
    with pytest.raises(SchedulerError) as failure:
        running.wait_or_fail(lambda: False, "ended")
    return failure.value


@pytest.mark.parametrize("message", ["Response Body", "Something else"])
def test_a_panic_in_the_middle_of_a_value_of_several_lines_is_seen(message):
    log = f'I0102 14:00:00.000000 1 type.go:1] "{message}" body=<\n\t{{}}\npanic: nil map'
    with closing(Processes()) as processes:
        assert failure_of(processes, f"print({log!r}); exit(2)").panic == ["panic: nil map"]


def test_a_panic_is_shown_from_its_start_however_long_the_trace():
    with closing(Processes()) as processes:
        error = failure_of(processes, "print('before\\npanic: nil map' + '\\ngoroutine' * 500); exit(2)")
    assert (error.status, error.panic[:2]) == (2, ["panic: nil map", "goroutine"])
    text = str(error)
    assert "exited with status 2. The end of its log:\n  before\n  panic: nil map\n  goroutine" in text
    assert len(text.splitlines()) < 60


def test_the_log_stays_bounded(monkeypatch):
    monkeypatch.setattr(process, "MAX_LOG_BYTES", 1000)
    with closing(Processes()) as processes:
        assert str(failure_of(processes, "for n in range(5000): print(n)")).endswith("4999")
        assert 1000 <= sum(path.stat().st_size for path in processes.folder.glob("*.log")) < 2100
