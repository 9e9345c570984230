import csv
import json
import shlex


def test_the_summary_says_who_did_not_fit_who_waited_and_how_full_it_was(seatrial, cluster):
    text = seatrial("replay", cluster).stdout
    for said in (
        "Replay: what would happen",
        "default scheduler configuration assumed",
        "1 of 3 pods never got a node.",
        "1  Insufficient cpu\n         shop/huge",
        "50s  shop/second\n         Insufficient cpu",
        "peak  75%",
    ):
        assert said in text
    assert "\x1b" not in text


def test_the_suggested_command_works_as_printed(seatrial, cluster):
    suggestion = shlex.split(seatrial("replay", cluster, "--seed", 3, "--until", "30s").stdout.splitlines()[-1])
    assert suggestion[:5] == ["seatrial", "explain", cluster, "--seed", "3"]
    assert seatrial(*suggestion[1:]).stdout.startswith("shop/second has no node at")


def test_json_output_is_the_summary_file_and_warnings_go_to_stderr(seatrial, shop, tmp_path):
    done = seatrial("replay", shop, "--out", "out", "-o", "json")
    assert done.stdout == (tmp_path / "out" / "summary.json").read_text()
    summary = json.loads(done.stdout)
    assert (summary["pods"]["total"], summary["nodes"]) == (209, 21)
    assert summary["warnings"]
    assert done.stderr.splitlines() == [f"warning: {text}" for text in summary["warnings"]]


def test_two_processes_write_the_same_bytes(seatrial, shop, tmp_path):
    for folder in "12":
        seatrial("replay", shop, "--out", folder, env={"PYTHONHASHSEED": folder})
    for name in ("pods.csv", "allocation.csv", "report.html"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_as_recorded_says_so_and_moves_no_pod(seatrial, shop):
    text = seatrial("replay", shop, "--as-recorded").stdout
    assert text.startswith("As recorded: what happened")
    assert "not on their recorded node" not in text


def test_every_samples_the_allocation_of_standard_input(seatrial, cluster, tmp_path):
    seatrial("replay", "-", "--out", "out", "--every", "30s", "--until", "90s", input=(tmp_path / cluster).read_text())
    rows = csv.DictReader((tmp_path / "out" / "allocation.csv").read_text().splitlines())
    cpu = {row["time"]: row["requested"] for row in rows if row["resource"] == "cpu"}
    assert cpu == {"0": "1500", "30": "1500", "60": "1000", "90": "1000"}


def test_a_folder_with_a_users_file_is_refused_before_the_sources_are_read(seatrial, tmp_path):
    (tmp_path / "pods.csv").write_text("name,cpu\n")
    assert "will not overwrite" in seatrial("replay", "absent.yaml", "--out", ".", status=2).stderr
    assert (tmp_path / "pods.csv").read_text() == "name,cpu\n"


def test_an_ascii_terminal_gets_only_ascii(seatrial, cluster):
    text = seatrial("replay", cluster, "--out", "r\u00e9sultats", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert text.isascii()
    assert "####" in text


def dataset(folder):
    (folder / "nodes.csv").write_text("name,cpu,memory\na,4,8Gi\n")
    (folder / "jobs.csv").write_text("name,submit,span,cpu\nfirst,0,60,3\nsecond,10,60,3\n")
    return "nodes.csv", "jobs.csv"


def test_a_named_column_is_read_by_replay_and_by_the_explain_that_it_suggests(seatrial, tmp_path):
    printed = seatrial("replay", *dataset(tmp_path), "--column", "duration=span").stdout
    suggestion = shlex.split(printed.splitlines()[-1])
    assert suggestion[-4:] == ["--column", "duration=span", "--pod", "default/second"]
    (entry,) = json.loads(seatrial(*suggestion[1:], "-o", "json").stdout)
    assert (entry["node"], entry["time"]) == ("a", 60)


def test_the_tables_can_be_written_as_parquet(seatrial, cluster, tmp_path):
    seatrial("replay", cluster, "--out", "out", "--format", "parquet")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "pods.parquet",
        "allocation.parquet",
        "summary.json",
        "report.html",
    }
    assert (tmp_path / "out" / "pods.parquet").read_bytes().startswith(b"PAR1")
    assert "needs --out" in seatrial("replay", cluster, "--format", "parquet", status=2).stderr


def test_flags_of_the_real_backend_are_refused_without_it(seatrial, cluster):
    for flags in (["--speed", 0], ["--scheduler-arg", "x"], ["--scheduler-binary", "sh", "--backend", "memory"]):
        assert f"{flags[0]} needs --backend real" in seatrial("replay", cluster, *flags, status=2).stderr


def test_until_is_not_asked_for_once_it_is_given(seatrial, cluster, tmp_path):
    template = {"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main"}]}}}}
    cron_job = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "hourly"}}
    (tmp_path / "cron.json").write_text(
        json.dumps(cron_job | {"spec": {"schedule": "@hourly", "jobTemplate": template}})
    )
    assert "--until" in seatrial("replay", cluster, "cron.json").stderr
    assert "--until" not in seatrial("replay", cluster, "cron.json", "--until", "2h").stderr


def test_check_fails_unless_it_fits_and_still_writes_the_files(seatrial, cluster, tmp_path):
    done = seatrial("replay", cluster, "--check", "--out", "out", status=1)
    assert "Verdict: short" in done.stdout
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["verdict"] == "short"
    assert "Verdict: fits\nEvery pod got a node." in seatrial("replay", cluster, "--check", "--until", "5s").stdout
    (tmp_path / "db.yaml").write_text(
        "{apiVersion: example.com/v1, kind: Db, metadata: {name: a}, spec: {replicas: 1}}"
    )
    text = seatrial("replay", cluster, "db.yaml", "--check", "--until", "5s", status=1).stdout
    assert "Verdict: unknown" in text
    assert "Db.example.com" in text
    assert "Every pod got a node" not in text
