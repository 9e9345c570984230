"""When each row comes, how long it runs and when it goes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatrial.base import system
from seatrial.base.warnings import counted
from seatrial.kube.times import SECOND
from seatrial.sources.formats.tables.moments import TimeColumns, read_durations, read_moments
from seatrial.sources.formats.tables.sheet import ABSENT, Ints, Sheet

_FOREVER = 2**62
_JOB_WORDS = {"submit": "submit time", "start": "recorded start", "end": "recorded end", "deletion": "deletion time"}
_NODE_WORDS = {"submit": "when the node joins", "end": "when it leaves", "deletion": "when it leaves"}


class RowTimes(NamedTuple):
    arrival: Ints
    run_time: Ints
    departure: Ints
    dated: bool
    waits: Ints
    """From arrival to the recorded start."""


def node_times(sheet: Sheet) -> RowTimes:
    times = _explained(sheet, _NODE_WORDS)
    nothing = np.full(sheet.rows, ABSENT)
    joins = times["submit"].values if "submit" in times else nothing
    leaving = next((field for field in ("end", "deletion") if field in times), None)
    leaves = times[leaving].values if leaving else nothing
    dated = any(each.dated and (each.values != ABSENT).any() for each in times.values())
    if leaving:
        _refuse(sheet, leaving, (leaves != ABSENT) & (leaves < joins), "is before the node joins")
    return RowTimes(joins, nothing, leaves, dated, np.zeros(sheet.rows, np.int64))


def job_times(sheet: Sheet) -> RowTimes:
    times = _explained(sheet, _JOB_WORDS)
    nothing = np.full(sheet.rows, ABSENT)
    submit, start, end, deletion = (times[field].values if field in times else nothing for field in _JOB_WORDS)
    dated = any(each.dated for each in times.values())
    arrival = _arrivals(sheet, times, np.where(submit == ABSENT, start, submit), dated)

    ending = "end" if "end" in times else "deletion"
    last = np.where(end == ABSENT, deletion, end)
    began, beginning = (start, "start") if "start" in times else (np.where(end == ABSENT, ABSENT, arrival), "submit")
    if ending in times:
        _refuse(
            sheet, ending, (last != ABSENT) & (last < np.maximum(began, arrival)), "is before its submission or start"
        )
    measured = np.where((began != ABSENT) & (last != ABSENT), last - began, ABSENT)
    unstarted = (start == ABSENT) & ("start" in times)
    run_time = measured
    if "duration" in sheet.uses:
        run_time = _with_durations(sheet, measured, unstarted & (last != ABSENT))
    elif (measured != ABSENT).any():
        sheet.rule(_runs_for(sheet, ending, beginning))
    departure = np.where(run_time == ABSENT, last, ABSENT if "start" in times else deletion)
    if "deletion" in times:
        _refuse(sheet, "deletion", (departure != ABSENT) & (departure < arrival), "is before its submission")
    waits = np.where(unstarted, _FOREVER, np.maximum(start, arrival) - arrival)
    row_times = RowTimes(arrival, run_time, departure, dated, waits)
    _tell_fates(sheet, row_times, unstarted)
    return row_times


def _explained(sheet: Sheet, words: dict[str, str]) -> dict[str, TimeColumns]:
    times = read_moments(sheet)
    for field, each in times.items():
        sheet.understood(field, f"{words[field]}, {each.reading}")
    return times


def _arrivals(sheet: Sheet, times: dict[str, TimeColumns], known: Ints, dated: bool) -> Ints:
    field = next((field for field in ("submit", "start") if field in times), None)
    if field:
        _refuse(sheet, field, known == ABSENT, "is no time, and a job needs one; fill it in, or remove the row")
        if field == "start":
            sheet.rule("With no submit column, a job is submitted at its recorded start.")
        return known
    if dated:
        ending, ends = next((field, each) for field, each in times.items() if each.dated)
        problem = "is a date, but no column says when the job came; name one with --column submit=HEADER"
        _refuse(sheet, ending, ends.values != ABSENT, problem)
    sheet.warn("no column gives a submit time, so all jobs come at the start; name one with --column submit=HEADER")
    return np.zeros(sheet.rows, np.int64)


def _with_durations(sheet: Sheet, measured: Ints, never_ran: NDArray[np.bool_]) -> Ints:
    given, header, compare = read_durations(sheet), sheet.header("duration"), "start" in sheet.uses
    sheet.understood("duration", f"run time, {given.reading}")
    differing = (given.values != ABSENT) & (measured != ABSENT) & (abs(given.values - measured) > SECOND)
    lengths = np.where((given.values == ABSENT) | (never_ran & (given.values == 0)), measured, given.values)
    if compare and differing.any():
        conflict = f"{header!r} differs from end minus start in {_rows(sheet, differing)}"
        # Beside a start and an end, a duration that the user did not name is often a limit or an estimate.
        if "end" in sheet.uses and sheet.uses["duration"].rank >= 0:
            sheet.warn(
                f"{conflict}, and is not used there; to use it, add --column {system.quoted(f'duration={header}')}"
            )
            sheet.rule(f"{_runs_for(sheet, 'end', 'start')} Without both, it runs for its {header}.")
            return np.where(measured == ABSENT, lengths, measured)
        sheet.warn(f"{conflict}, and is used; check its unit, or leave it out with --column duration=")
    sheet.rule(f"A job runs for its {header}, counted from its simulated binding.")
    if ((given.values == ABSENT) & (measured != ABSENT)).any():
        sheet.rule(f"Where that is empty, it runs for its end minus its {'start' if compare else 'submit time'}.")
    return lengths


def _runs_for(sheet: Sheet, ending: str, beginning: str) -> str:
    first = sheet.header(beginning) if beginning in sheet.uses else "the start"
    return f"A job runs for {sheet.header(ending)} minus {first}, counted from its simulated binding."


def _tell_fates(sheet: Sheet, row_times: RowTimes, unstarted: NDArray[np.bool_]) -> None:
    leaves, timed = row_times.departure != ABSENT, row_times.run_time != ABSENT
    if not (leaves | timed).any():
        sheet.warn("no column gives a duration or an end, so no job ends; name one with --column duration=HEADER")
        return
    fates = {
        "never started: submitted like the others, and deleted at the recorded end": unstarted & leaves,
        "never started: submitted, and run for the given duration": unstarted & timed,
        "never started or ended: submitted, and left to run until the simulation ends": unstarted & ~leaves & ~timed,
        "never ended: left to run until the simulation ends": ~unstarted & ~leaves & ~timed,
        "with a deletion time: deleted then, however late the binding": ~unstarted & leaves,
        "deleted in the instant of submission: never given a node": row_times.departure == row_times.arrival,
    }
    for fate, rows in fates.items():
        if rows.any():
            sheet.rule(f"{_rows(sheet, rows)} {fate}.")


def _rows(sheet: Sheet, rows: NDArray[np.bool_]) -> str:
    count = int(rows.sum())
    first = f"{sheet.grid.row_word} {sheet.grid.lines[int(rows.argmax())]}"
    return f"{counted(count, 'row')} ({first}{', ...' * (count > 1)})"


def _refuse(sheet: Sheet, field: str, rows: NDArray[np.bool_], problem: str) -> None:
    if rows.any():
        raise sheet.fault(field, int(rows.argmax()), problem if ";" in problem else f"{problem}; correct or empty it")
