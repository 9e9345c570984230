"""Loads whose points are in a CSV file."""

import json

import pytest

from seatrial import InputError, Simulation
from seatrial.kube.times import SECOND
from tests.support.autoscalers import Run, deployment, hpa, load, node
from tests.support.commands import run
from tests.support.paths import ROOT

CLEAN = {0: 0.94, 300: 12.345, 900: 0.0}


def folder(path, text, **settings):
    (path / "rate.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    objects = [node(), deployment(), hpa(), load(cpu={"csv": "rate.csv", "scale": "10m", **settings})]
    (path / "web.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    return path


def steps(*sources):
    done = Run(sources).until()
    (series,) = done.engine.cluster.demand.series()
    return {
        (time - done.engine.start) // SECOND: value for time, value in zip(series.times, series.values, strict=True)
    }


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,value\n2014-04-10 00:04:00,94.0\n2014-04-10 00:09:00,1234.5\n2014-04-10 00:19:00,0",
        "\ufeffRequests, April\r\n\r\nZeit;Wert\r\n10.04.2014 00:04;94\r\n"
        "10.04.2014 00:09;1234,5\r\n;\r\n10.04.2014 00:19;0\r\n",
        "Time\tRequests\n1397088540\t1234.5\n1397088240\t94\n1397088840\tNaN\n1397089140\t0\n".encode("utf-16"),
        "value,host,time (min)\n94,a,0\n1234.5,a,5\n0,a,15\n",
        "time,remarks,requests\n0,checked,94\n300,,1234.5\n900,see row 2,0\n",
        "at,cpu\n0s,94\n5m,1234500m\n15m,0\n",
        'Load balancer export\nDate,Count\n4/30/2014 11:55 PM,94\n5/1/2014 12:00 AM,"1,234.5"\n5/1/2014 12:10 AM,0\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert steps(folder(tmp_path, text) / "web.yaml") == CLEAN


@pytest.mark.parametrize("series", ["2", [{"at": "0s", "value": "2"}], {"csv": "rate.csv"}])
def test_cpu_in_capitals_is_cpu(tmp_path, series):
    folder(tmp_path, "time,value\n0,2\n")
    (tmp_path / "web.yaml").write_text("\n---\n".join(map(json.dumps, [node(), deployment(), hpa(), load(CPU=series)])))
    assert Run([tmp_path / "web.yaml"]).until("1m").status["desiredReplicas"] == 4


def test_the_file_is_no_table_of_jobs_in_a_folder_or_beside_its_load(tmp_path):
    folder(tmp_path, "time,cpu\n0,94\n300,1234.5\n900,0\n")
    (tmp_path / "jobs.csv").write_text("job,submit,duration,cpu\nbatch,0,10,1\n")
    for sources in [tmp_path], sorted(tmp_path.iterdir()):
        done = Run(sources).until(1)
        assert len(done.cluster.all("Pod")) == 3
        assert "passed over" not in done.warnings


def test_settings_choose_columns_add_rows_up_and_move_the_start(tmp_path):
    text = "n,when,tokens\n1,01/02/2024 10:00:05,100\n2,01/02/2024 10:00:50,200\n3,01/02/2024 10:02:10,50\n"
    assert steps(folder(tmp_path, text, timeColumn="when:dmy", per="1m")) == {0: 0.02, 60: 0, 120: 0.01}
    assert steps(folder(tmp_path, text, timeColumn="when:dmy", column="Tokens", start="1h")) == {
        3600: 1,
        3645: 2,
        3725: 0.5,
    }


@pytest.mark.parametrize(
    ("text", "settings", "problem"),
    [
        ("0,1\n60,2\n", {}, "has no header"),
        ("time,value\n", {}, "has 0 rows"),
        ("time,a,b\n0,1,2\n", {}, "say which holds the values"),
        ("time,a\n0,1\n", {"column": "b"}, "has no column 'b'"),
        ("time,a\n0,1\n60,lots\n", {}, "line 3: 'lots' in the column 'a' is not a number"),
        ("time,a\n0,-4\n", {}, "is negative"),
        ("time,a\n01/02/2024,1\n01/03/2024,1\n", {}, 'timeColumn: "time:dmy"'),
        ("time,a\n0,1\n9000000,1\n", {"per": "1s"}, "1,000,000 points"),
        ("time,a\n0,1\n", {"csv": "other.csv"}, "there is no file"),
    ],
)
def test_faults_are_named(tmp_path, text, settings, problem):
    with pytest.raises(InputError, match=f"web.yaml, line 7: Load default/web: its cpu: .*{problem}"):
        Simulation(folder(tmp_path, text, **settings) / "web.yaml")


def test_a_load_with_no_file_of_its_own_reads_none(tmp_path, monkeypatch):
    monkeypatch.chdir(folder(tmp_path, "time,value\n0,1\n"))
    for name in ("rate.csv", str(tmp_path / "rate.csv")):
        with pytest.raises(InputError, match="only a Load in a YAML or JSON file on disk"):
            Simulation([load(cpu={"csv": name})]).run()


def test_a_converted_recording_holds_the_points(tmp_path):
    out = tmp_path / "all.jsonl"
    run("convert", folder(tmp_path, "time,value\n0,94\n300,1234.5\n900,0\n") / "web.yaml", "--out", out)
    (tmp_path / "rate.csv").unlink()
    assert steps(out) == CLEAN
    assert Run([out]).until("10m").replicas[345] == 25


def test_the_example_runs_and_shows_its_arithmetic():
    example = ROOT / "examples" / "autoscale"
    assert "rescales" in run("replay", example).stdout
    assert "proposes" in run("autoscale", example, "--at", "3h").stdout
