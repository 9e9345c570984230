import errno
import signal
from pathlib import Path

import pytest

from seatrial import InputError, Result, SeatrialError
from seatrial.results.folder import write_folder
from tests.support.ledgers import Story

FILES = ["allocation.csv", "pods.csv", "report.html", "summary.json"]


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def write(folder, pod="first"):
    Story().offer(0, pod, {"cpu": 1}).pod(pod).result().write(folder)
    return contents(folder)


def test_equal_ledgers_give_equal_bytes(tmp_path):
    assert list(write(tmp_path / "new" / "a")) == FILES
    assert write(tmp_path / "b") == contents(tmp_path / "new" / "a")


def test_an_earlier_result_is_replaced_whole_and_other_files_stay(tmp_path):
    write(tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    (tmp_path / "out" / "replicas.csv").write_text("time,cluster,namespace,name,current,desired,reason\n")
    assert write(tmp_path / "out", "second") == write(tmp_path / "fresh", "second") | {"notes.txt": b"mine"}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("beside_a_result", [False, True])
def test_a_users_own_file_is_never_overwritten(name, beside_a_result, tmp_path):
    if beside_a_result:
        write(tmp_path)
    (tmp_path / name).write_text("name,cpu\n")
    before = contents(tmp_path)
    for act in (Result.check_write, write):
        with pytest.raises(InputError, match=f"holds {name}, which"):
            act(tmp_path)
    assert contents(tmp_path) == before


def test_a_lone_table_with_our_columns_is_not_taken_for_a_result(tmp_path):
    (tmp_path / "allocation.csv").write_text("time,node,resource,requested,allocatable\n0,a,cpu,1,2\n")
    with pytest.raises(InputError, match="will not overwrite"):
        write(tmp_path)


@pytest.mark.parametrize("below", ["", "deeper"])
def test_a_file_in_place_of_the_folder_is_refused(below, tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is not a folder"):
        Result.check_write(tmp_path / "out" / below)


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), SeatrialError)]
)
def test_a_write_that_fails_leaves_the_earlier_result_and_nothing_else(failure, raised, tmp_path):
    def cut_short():
        yield "time,node"
        raise failure

    before = write(tmp_path)
    with pytest.raises(raised):
        write_folder(tmp_path, {"pods.csv": ["new"], "allocation.csv": cut_short()})
    assert contents(tmp_path) == before


def test_ctrl_c_between_two_files_does_not_mix_two_runs(tmp_path, monkeypatch):
    expected, replace = write(tmp_path / "fresh", "second"), Path.replace
    write(tmp_path / "out")

    def replace_and_interrupt(path, target):
        replace(path, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path / "out", "second")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert contents(tmp_path / "out") == expected
