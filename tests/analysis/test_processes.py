import os

from seatrial.analysis import processes
from seatrial.analysis.processes import in_processes


def test_memory_holds_the_number_of_processes_down(monkeypatch):
    monkeypatch.setattr(processes, "fitting_in_memory", lambda each: 1)
    limited, free = (dict(in_processes(os.getpid, [(), ()], 2, memory_each=each)) for each in (1, None))
    assert (limited[0] == limited[1], free[0] == free[1]) == (True, False)


def test_an_exit_or_an_exception_is_the_answer_to_that_call_alone():
    answers = dict(in_processes(eval, [("__import__('os')._exit(3)",), ("1 / 0",), ("6 * 7",)], 1))
    assert [*map(str, answers.values())] == [
        "the process of the run ended with status 3",
        "ZeroDivisionError: division by zero",
        "42",
    ]
