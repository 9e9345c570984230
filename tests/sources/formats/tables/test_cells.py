import pytest

from seatrial import InputError
from seatrial.kube.times import format_time_exact
from tests.support.tables import Read, saved

GIB = 2**30


@pytest.fixture
def column(tmp_path):
    """Reads a table of jobs with these cells under this header."""

    def read(header, *cells, delimiter=",", **columns):
        others = "priority" if header == "duration" or "cpu" in header.lower() else "cpu"
        lines = [f"job{delimiter}{others}{delimiter}{header}", *(f'j{delimiter}1{delimiter}"{cell}"' for cell in cells)]
        return Read(saved(tmp_path, "\n".join(lines)), **columns)

    return read


@pytest.mark.parametrize(
    ("header", "cell", "resource", "size"),
    [
        ("cpu", "0.1", "cpu", 100),
        ("CPU (cores)", "1,5", "cpu", 1500),
        ("ReqCPUS", "250m", "cpu", 250),
        ("cpu_milli", "12 000", "cpu", 12000),
        ("millicpu", "12000.0", "cpu", 12000),
        ("memoryMiB", "1,048,576", "memory", 2**40),
        ("Memory [GB]", "1.5", "memory", 15 * 10**8),
        ("mem_request_gib", "512Mi", "memory", GIB // 2),
        ("RAM", "16 gib", "memory", 16 * GIB),
        ("# GPUs", "2", "nvidia.com/gpu", 2),
        ("resource:amd.com/gpu", "3", "amd.com/gpu", 3),
        ("amd.com/gpu", "3", "amd.com/gpu", 3),
        ("ephemeral-storage", "1Gi", "ephemeral-storage", GIB),
        ("gpus_per_pod", "2", "nvidia.com/gpu", 2),
        ("cpu_limit", "2", "cpu", 2000),
        ("cpu", "0.30000000000000004", "cpu", 300),
        ("cpu", "0.0001", "cpu", 1),
        ("gpu", "1.0000000000000002", "nvidia.com/gpu", 1),
    ],
)
def test_a_unit_comes_from_the_cell_or_else_the_header(column, header, cell, resource, size):
    assert column(header, cell).requests[0][resource] == size


@pytest.mark.parametrize(("cell", "unit"), [("16", "GiB"), ("16384", "MiB"), (str(16 * GIB), "bytes")])
def test_memory_with_no_unit_is_read_aloud(column, cell, unit):
    read = column("memory", cell)
    assert read.requests[0]["memory"] == 16 * GIB
    assert f"was read as {unit}. Confirm or change that with --column memory=memory:{unit}" in read.said
    assert "no unit" not in column("memory", cell, memory=f"memory:{unit}").said


@pytest.mark.parametrize(("header", "cell"), [("gpu", "1.25"), ("gpu_milli", "1250")])
def test_part_of_a_gpu_is_rounded_up_aloud(column, header, cell):
    read = column(header, cell)
    assert read.requests[0]["nvidia.com/gpu"] == 2
    assert "rounded up" in read.said


def test_other_cells_or_the_user_settle_what_a_separator_means(column):
    assert column("cpu", "1.500", "0,5", delimiter=";").requests[0]["cpu"] == 1_500_000
    assert column("cpu", "1,500", "0,5", delimiter=";").requests[0]["cpu"] == 1500
    assert column("cpu", "1,500", delimiter=";", cpu="cpu:decimal-comma").requests[0]["cpu"] == 1500
    assert "taken to separate thousands" in column("cpu_milli", "1,500").said
    with pytest.raises(InputError, match=r"line 2: '1.500'.*cpu=cpu:decimal-point"):
        column("cpu", "1.500", delimiter=";")


@pytest.mark.parametrize(
    "cell", ["5400", "90m", "1h30m", "1 h 30 min", "1.5 Hours", "01:30:00", "0-01:30", "0 days 01:30:00", "PT1H30M"]
)
def test_a_duration_has_many_spellings(column, cell):
    assert column("duration", cell).run_times == [5400]


def test_a_unit_says_what_two_parts_of_a_time_are(column):
    assert column("duration", "10:30", duration="duration:h").run_times == [37800]
    assert column("duration", "10:30", duration="duration:min").run_times == [630]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25T14:30:00Z",
        "2024-03-25 15:30:00+01:00",
        "2024-03-25 09:30:00 -0500 EST",
        "2024/3/25 14:30",
        "25.03.2024 14:30",
        "25/03/24 14:30:00 UTC",
        "3/25/2024 2:30 PM",
        "25-Mar-2024 14:30",
        "March 25th, 2024, 2:30 pm",
        "Mon, 25 Mar 2024 14:30:00 GMT",
        "20240325T143000Z",
        "20240325143000",
        "1711377000",
        "1711377000000",
        "1711377000000000000",
    ],
)
def test_a_date_has_many_spellings(column, cell):
    assert format_time_exact(column("submit_time", cell).start) == "2024-03-25T14:30:00Z"


def test_one_telling_date_or_the_user_settles_the_order_of_day_and_month(column):
    assert column("submit", "01/02/2024", "13/02/2024").seconds == [0, 12 * 86400]
    assert column("submit", "01/02/2024", "01/13/2024").seconds == [0, 11 * 86400]
    assert format_time_exact(column("submit", "01/02/2024", submit="submit:mdy").start) == "2024-01-02T00:00:00Z"
    assert format_time_exact(column("submit", "45376.604167", submit="submit:excel").start) == "2024-03-25T14:30:00Z"


def test_numbers_keep_their_own_origin(column):
    assert column("arrival_ms", "427061500", "500").seconds == [0.5, 427061.5]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("cpu", ["1", "1", "lots"], "line 4: 'lots' in the column 'cpu' is not an amount"),
        ("cpu", ["-2"], "negative"),
        ("memory", ["64"], "'64'.*has no unit.*memory=memory:MiB"),
        ("memory", ["1048576"], "has no unit"),
        ("memory", ["2Gi", "16"], "line 3: '16'.*has no unit"),
        ("memory", ["9e30Gi"], "too large"),
        ("duration", ["10:30"], "hours and minutes.*duration=duration:h"),
        ("duration", ["5 parsecs"], "is not a time"),
        ("submit", ["01/02/2024"], "line 2: '01/02/2024'.*submit=submit:dmy"),
        ("submit", ["13/02/2024", "02/13/2024", "01/02/2024"], "day or the month first"),
        ("submit", ["2024-02-30"], "is no date"),
        ("submit", ["2024-02-03 10:00 CST"], "write its offset"),
        ("submit", ["2024-02-03", "90"], "line 3: '90'.*is not a date"),
        ("submit", ["45376.6"], "spreadsheet's date"),
        ("submit", ["1.71138E+12"], "lost its last digits"),
        ("submit", ["5", ""], "line 3.*a job needs one"),
        ("count", ["2.5"], "whole number"),
        ("count", ["20000000", "1"], "which is the limit"),
        ("labels", ["a=b", "R&D"], "line 3.*like team=a"),
        ("count", ["inf"], "is not a number"),
    ],
)
def test_a_cell_that_is_wrong_or_unclear_is_refused_with_its_line(column, header, cells, message):
    with pytest.raises(InputError, match=message):
        column(header, *cells)


@pytest.mark.parametrize("header", ["created", "arrived", "released", "submitted", "Created At", "submit (in seconds)"])
def test_a_headers_last_letter_is_not_taken_for_a_unit(column, header):
    assert column(header, "5").seconds == [5]


def test_a_request_with_no_value_is_none_and_warned_of(column):
    read = column("cpu", "\uff14", "n/a")
    assert [each.get("cpu", 0) for each in read.requests] == [4000, 0]
    assert "'cpu' has no value in 1 row, from line 3" in read.said


@pytest.mark.parametrize(("cpu", "size"), [(1, GIB // 4), (32, 256 * GIB)])
def test_the_cores_beside_it_settle_a_size_of_memory_that_could_be_either(tmp_path, cpu, size):
    read = Read(saved(tmp_path, f"job,cpu,memory\na,{cpu},256\n"))
    assert read.requests[0]["memory"] == size
    assert "has no unit" in read.said


def test_cores_that_look_like_millicores_are_warned_of(column):
    assert "cpu=cpu:millicores" in column("cpu", "250", "500").said
    assert "cpu=cpu:millicores" not in column("cpu", "128", "2").said


@pytest.mark.parametrize("headers", ["AllocCPUS,ReqCPUS", "cpu_limit,cpu_request", "cpu_capacity,cpu_allocatable"])
def test_of_two_amounts_the_one_that_the_scheduler_uses_is_read(tmp_path, headers):
    assert Read(saved(tmp_path, f"job,{headers}\na,8,2\n")).requests[0]["cpu"] == 2000


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("a=b c=d", {"a": "b", "c": "d"}),
        ("a: b, c: d", {"a": "b", "c": "d"}),
        ("{a: b}", {"a": "b"}),
        ("['a=b', 'c=d']", {"a": "b", "c": "d"}),
        ("team = Data Science;ssd", {"team": "Data-Science", "ssd": ""}),
        ("red", {"labels": "red"}),
    ],
)
def test_labels_have_many_spellings(column, cell, labels):
    assert column("labels", cell).objects[0]["metadata"]["labels"] == labels


def test_an_infinite_duration_never_ends(column):
    assert "1 row (line 2) never ended" in column("duration", "inf", "1w").said


@pytest.mark.parametrize(("header", "cell"), [("plan_gpu", "2"), ("num_nodes", "4"), ("tolerations", "gpu")])
def test_an_unread_column_that_looks_as_if_it_mattered_is_warned_of(column, header, cell):
    assert any(f"'{header}' has no effect" in text for text in column(header, cell).warnings)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("submit", ["1700000000", "1700000060"]),
        ("submit", ["2026-01-01 10:00", "2026-01-01 11:00"]),
        ("submit", ["20260101", "20260102"]),
        ("memory", ["2", "32Gi"]),
    ],
)
def test_full_width_cells_are_judged_like_plain_ones(column, header, cells):
    def outcome(cells):
        try:
            read = column(header, *cells)
        except InputError as error:
            return str(error)
        return read.seconds, read.requests, read.said

    wide = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    assert outcome([cell.translate(wide) for cell in cells]) == outcome(cells)


@pytest.mark.parametrize("header", ["cpu", "memory", "count", "duration"])
def test_a_power_is_not_read_as_a_digit(column, header):
    with pytest.raises(InputError, match=f"line 2: '10\u00b3' in the column '{header}'"):
        column(header, "10\u00b3")
