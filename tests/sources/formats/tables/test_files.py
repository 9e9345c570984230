import gzip

import pandas
import pytest

from seatrial import InputError, Simulation, Table
from tests.support.tables import BIG_NODE, Read, saved

CLEAN = "name,submit,duration,cpu,memory_mib,user\na,0,10,0.5,512,é\nb,5,20,2,1024,x\n"
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows code page": CLEAN.encode("cp1252"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "aligned": CLEAN.replace(",", "   "),
    "title": "Jobs, by cpu and memory,,\n\n# exported today\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,,,,\n\n"),
    "padded": CLEAN.replace(",", " , ").replace("0.5", '"0.5"'),
    "capitals": CLEAN.replace("name,submit,duration,cpu,memory_mib", "Job Name,SUBMIT,Duration (s),CPUs,Memory (MiB)"),
    "header again": CLEAN.replace("\nb,", "\n" + CLEAN.split("\n")[0] + "\nb,"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved_or_named(way, tmp_path):
    clean, other = Read(saved(tmp_path, CLEAN)), Read(saved(tmp_path, SAVED[way], "export"))
    assert (other.objects, other.seconds, other.warnings) == (clean.objects, [0, 5], [])
    assert other.requests[0] == {"cpu": 500, "memory": 2**29, "pods": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "c,9,1,0,5,64,x\n", "line 4 has 7 cells, and the header has 6"),
        (CLEAN.replace("é", '"open'), 'line 2: .* a " that is not closed'),
        (CLEAN.split("\n")[0], "a header but no rows"),
        ("a,0,10,1\nb,5,20,2\n", "needs a header row"),
        ("job,req_cpus,num_cpus\na,1,2\n", "choose one with --column 'cpu=req_cpus'"),
        ("node,cpu\na,1\na,2\n", "line 3: the node 'a' is in line 2 already"),
        ("job,cpu,submit,end\na,1,5,2024-01-31\n", "holds dates, but 'submit' counts from the start"),
        ("job,cpu,submit,start,end\na,1,0,9,8\n", "line 2: '8' in the column 'end' is before"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Read(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "header", "kind"),
    [
        ("data.csv", "name,cpu,zone", "Node"),
        ("data.csv", "name,cpu,created", "Pod"),
        ("pods.csv", "name,cpu,zone", "Pod"),
        ("pods.csv", "hostname,cpu,created", "Node"),
        ("nodes.csv", "node,cpu,duration", "Pod"),
        ("nodes.csv", "name,cpu,start_time", "Node"),
        ("nodes.csv", "name,cpu,priority", "Node"),
        ("data.csv", "node,cpu,start_time", "Pod"),
    ],
)
def test_the_columns_tell_nodes_from_jobs_and_the_files_name_breaks_a_tie(name, header, kind, tmp_path):
    assert Read(saved(tmp_path, f"{header}\na,1,5", name)).objects[0]["kind"] == kind


def test_one_mapping_serves_all_tables_of_a_folder_but_must_fit_one(tmp_path):
    saved(tmp_path, "box,k\na,4\n", "nodes.csv")
    saved(tmp_path, "what,k,len\nx,1,2\n", "work.csv")
    saved(tmp_path, "item,price\nx,1\n", "prices.csv")
    columns = {"cpu": "K", "node": "box", "job": "what", "duration": "len:min"}
    result = Simulation([Table(tmp_path, columns)]).run()
    assert [(pod["name"], pod["node"], pod["finished"]) for pod in result.pods] == [("x", "a", 120)]
    assert any("passed over" in text and "prices.csv" in text for text in result.warnings)
    for wrong, message in (
        ("memory=ram", "no table has such"),
        ("memry=k", "did you mean memory"),
        ("cpu=k:GB", "not a unit"),
    ):
        with pytest.raises(InputError, match=message):
            Simulation([Table(tmp_path, [*columns.items(), wrong.split("=")])])


def test_results_in_a_folder_of_sources_are_not_taken_for_jobs(tmp_path):
    saved(tmp_path, CLEAN)
    Simulation([BIG_NODE, tmp_path]).run().write(tmp_path / "out")
    assert len(Simulation([BIG_NODE, tmp_path]).run().pods) == 2


def test_a_data_frame_reads_as_its_csv_does(tmp_path):
    frame = pandas.DataFrame(
        {
            "name": ["a", "b"],
            "submit": pandas.to_datetime(["2024-01-02 01:00:00", "2024-01-02 01:00:05"]).tz_localize("Etc/GMT-1"),
            "duration": pandas.to_timedelta([10.5, None], unit="s"),
            "cpu": pandas.array([0.1, 2], "float32"),
            "gpu": [None, 1],
            "labels": [{"team": "x"}, None],
        }
    ).set_index("name")
    frame.to_csv(tmp_path / "frame.csv")
    ours, written = Read(frame), Read(tmp_path / "frame.csv")
    assert (ours.objects, ours.start) == (written.objects, 1704153600 * 10**9)
    assert ours.requests == [{"cpu": 100, "pods": 1}, {"cpu": 2000, "nvidia.com/gpu": 1, "pods": 1}]
    assert Simulation([BIG_NODE, frame]).run().pods[0]["finished"] == 10.5


def test_a_parquet_file_is_a_table_too(tmp_path):
    core, parquet = pytest.importorskip("arro3.core"), pytest.importorskip("arro3.io")
    types = core.DataType
    columns = {
        "cpu": core.Array([0.5, None], types.float64()),
        "submit": core.Array([1704153600, 1704153605], types.int64()).cast(types.timestamp("s")),
    }
    parquet.write_parquet(core.Table.from_pydict(columns), str(tmp_path / "table"))
    read = Read(tmp_path / "table")
    assert (read.start, read.seconds, read.requests[0]["cpu"]) == (1704153600 * 10**9, [0, 5], 500)
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        Read(saved(tmp_path, (tmp_path / "table").read_bytes()[:-9]))


def test_32_bit_floats_in_parquet_mean_what_was_written(tmp_path):
    core, parquet = pytest.importorskip("arro3.core"), pytest.importorskip("arro3.io")
    values = {"cpu": [0.1, None, float("nan")], "memory_bytes": [2.0**34] * 3}
    columns = {name: core.Array(each, core.DataType.float32()) for name, each in values.items()}
    parquet.write_parquet(core.Table.from_pydict(columns), str(tmp_path / "jobs"))
    requests = Read(tmp_path / "jobs").requests
    assert [(each.get("cpu", 0), each["memory"]) for each in requests] == [(100, 2**34), (0, 2**34), (0, 2**34)]


def test_damage_that_ends_the_parquet_library_is_an_error(tmp_path):
    core, parquet = pytest.importorskip("arro3.core"), pytest.importorskip("arro3.io")
    parquet.write_parquet(core.Table.from_pydict({"cpu": core.Array([1], core.DataType.int64())}), str(tmp_path / "t"))
    damaged = (tmp_path / "t").read_bytes().replace(b"\x26\x08", b"\x26\x07")  # Offsets of 4 become -4.
    with pytest.raises(InputError, match=r"cannot be read as Parquet \(it is damaged"):
        Read(saved(tmp_path, damaged))


def test_a_damaged_parquet_file_gives_our_message_alone(tmp_path, capfd):
    pytest.importorskip("arro3.io")
    with pytest.raises(InputError, match="cannot be read as Parquet") as raised:
        Read(saved(tmp_path, b"PAR1" + bytes(8) + b"\x08\0\0\0PAR1"))
    assert "unwrap" not in str(raised.value)
    assert capfd.readouterr().err == ""
