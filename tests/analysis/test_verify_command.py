import gzip
import json

from click.testing import CliRunner

from seatrial.cli.main import cli
from tests.support.scenes import node, pod
from tests.support.sources import json_lines, written


def invoke(*arguments, status=0, **options):
    done = CliRunner().invoke(cli, ["verify", *map(str, arguments)], catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done


def test_a_binding_moved_to_a_tainted_node_is_named_and_fails(shop, tmp_path):
    events = [json.loads(line) for line in gzip.decompress(shop.read_bytes()).splitlines()]
    lines = []
    for line, each in enumerate(events, 1):
        obj = each["resource"]
        if obj["metadata"]["name"] == "api-99dcf666b-xbq67" and "nodeName" in obj.get("spec", {}):
            obj["spec"]["nodeName"] = "gpu-07"
            lines.append(line)
    path = written(tmp_path / "moved.jsonl", json_lines(*events))
    text = " ".join(invoke(path, status=1).stdout.split())
    assert f"shop/api-99dcf666b-xbq67 on gpu-07 (line {lines[0]}) TaintToleration: node(s) had untolerated" in text
    report = json.loads(invoke(path, "-o", "json", status=1).stdout)
    assert [each["pod"] for each in report["findings"] if each["verdict"] == "infeasible"] == [
        "shop/api-99dcf666b-xbq67"
    ]


def test_lower_bindings_alone_do_not_fail(shop):
    done = invoke("-", "--scheduler-config", shop.parent / "binpack.yaml", "-o", "json", input=shop.read_bytes())
    assert json.loads(done.stdout)["findings"][0]["source"] == "standard input"


def test_a_source_without_a_recorded_binding_does_not_pass(tmp_path):
    dump = written(tmp_path / "dump.json", json_lines(node("a"), pod("p", on="a"), pod("q")))
    done = invoke(dump, status=2)
    assert "no recorded binding to check" in done.stderr
    assert "1 already bound when first seen" in done.stderr
    assert json.loads(invoke(dump, "-o", "json", status=2).stdout)["trust"]["level"] == "unknown"


def test_a_start_after_the_last_binding_is_named_as_the_cause(shop):
    assert "earlier --from" in " ".join(invoke(shop, "--from", "1h", status=2).stderr.split())
