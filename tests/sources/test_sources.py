import gzip
import json
import os
import subprocess
import sys

import pytest

from seatrial.base.errors import InputError
from tests.support.sources import Reading, event, json_lines, node, pod, written


def test_a_folder_is_read_in_order_of_name_and_other_files_are_counted(tmp_path):
    written(tmp_path / "b" / "deep" / "n.json.gz", gzip.compress(json_lines(node("b"))))
    written(tmp_path / "a.YML", json_lines(node("a")))
    written(tmp_path / "c-without-suffix", json_lines(node("c")))
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    for name in (".hidden.yaml", ".git/x.json", "testdata/pod.yaml", "a.yaml.bak", "web/logs.txt", "README.md"):
        written(tmp_path / name, json_lines(node("unwanted")))
    written(tmp_path / "values.yaml", "replicas: 3")
    written(tmp_path / "kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization")
    written(tmp_path / "apply.sh", "kubectl apply -f - <<END\napiVersion: v1\nEND")
    written(tmp_path / "picture.png", b"\x89PNG\0\0")
    reading = Reading(tmp_path)
    assert (reading.names, reading.timeline.names) == (["a", "b", "c"], (str(tmp_path),))
    (warning,) = reading.warnings
    assert "passed over (9 files: " in warning


@pytest.mark.parametrize(
    ("name", "content"), [("bad.yaml", "a: [1"), ("bad.json", '{"a":'), ("bad.yaml", "kind: Pod\nspec: {}")]
)
def test_a_broken_source_in_a_folder_is_an_error(tmp_path, name, content):
    written(tmp_path / "a.json", json_lines(node()))
    written(tmp_path / name, content)
    with pytest.raises(InputError, match=f"{name}, line"):
        Reading(tmp_path)


def test_a_folder_without_sources_and_a_missing_path_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no source"):
        Reading(tmp_path)
    for missing in (tmp_path / "absent.yaml", ""):
        with pytest.raises(InputError, match="no such file"):
            Reading(missing)


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
def test_a_pipe_can_be_read_twice():
    reader, writer = os.pipe()
    os.write(writer, json_lines(event(0, pod())))
    os.close(writer)
    reading = Reading(f"/dev/fd/{reader}")
    os.close(reader)
    assert reading.names == [each.obj["metadata"]["name"] for each in reading.timeline.skim()] == ["web"]


def run_python(code, **options):
    prelude = "from seatrial.base.warnings import Warnings; from seatrial.sources.timeline import Timeline; "
    return subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, check=True, **options).stdout


def test_standard_input_is_spooled_to_a_file_that_is_removed_at_exit(tmp_path):
    code = "import os; print(Timeline(['-'], Warnings()).take()[0].where, len(os.listdir(os.environ['TMPDIR'])))"
    printed = run_python(code, input=json.dumps(node()).encode(), env={**os.environ, "TMPDIR": str(tmp_path)})
    assert printed.strip() == b"standard input, line 1 1"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_folder_may_hold_more_recordings_than_can_be_open(tmp_path):
    for number in range(100):
        written(tmp_path / f"{number}.jsonl.gz", gzip.compress(json_lines(event(0, pod(f"p{number}")))))
    code = (
        "import resource as r; r.setrlimit(r.RLIMIT_NOFILE, (32, 32)); print(len(Timeline(['.'], Warnings()).take()))"
    )
    assert run_python(code, cwd=tmp_path).strip() == b"100"
