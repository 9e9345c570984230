import csv
import json


def test_a_pod_that_waited_is_told_from_its_first_failure_to_its_binding(seatrial, cluster):
    text = seatrial("explain", cluster, "--pod", "shop/second").stdout
    assert text.startswith("shop/second went to small at 60s.")
    wait = text[text.index("The wait") :]
    assert (
        wait.index("10s") < wait.index("1 Insufficient cpu") < wait.index("shop/first") < wait.index("bound to small")
    )


def test_a_pending_pod_has_its_nodes_grouped_by_reason(seatrial, cluster):
    text = seatrial("explain", cluster, "--pod", "shop/huge").stdout
    assert text.startswith("shop/huge has no node")
    assert "1  Insufficient cpu [NodeResourcesFit]\n         small" in text


def test_new_pods_are_each_asked_about_alone(seatrial, cluster):
    entries = json.loads(seatrial("explain", cluster, "-f", "new.yaml", "-o", "json").stdout)
    assert [(entry["pod"], entry["node"]) for entry in entries] == [("shop/tiny", "small"), ("shop/big", None)]
    assert "shop/tiny would go to small at 5s." in seatrial("explain", cluster, "-f", "new.yaml", "--at", "5s").stdout


def test_the_marked_node_is_the_one_in_the_replays_table(seatrial, shop, tmp_path):
    seatrial("replay", shop, "--seed", 5, "--out", ".")
    rows = csv.DictReader((tmp_path / "pods.csv").read_text().splitlines())
    pod = next(row for row in rows if row["scheduled"] and row["node"] != row["recorded_node"] != "")
    question = ("explain", shop, "--seed", 5, "--pod", f"{pod['namespace']}/{pod['name']}")
    assert f"\n  * {pod['node']} " in seatrial(*question).stdout
    assert f"\n  * {pod['recorded_node']} " in seatrial(*question, "--as-recorded").stdout
