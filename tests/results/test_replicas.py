import csv
import json

import pytest

from seatrial import InputError, Simulation
from seatrial.results.curves import workload_charts
from tests.support.browser import chromium
from tests.support.fleets import deployment, fleet, hpa, load, meta, node, outage, policy


def single(cores_at, *more, cpu=16, most=20):
    return Simulation([node(cpu=cpu), deployment(), hpa(most), load(cores_at), *more]).run()


def central():
    hub = [deployment(4), policy(), hpa(central=True), load({0: 1, 100: 2, 600: 2})]
    return fleet([*hub, outage("cluster/west", 300, 400), outage("hub", 500)]).run()


def test_a_row_is_written_at_each_change():
    result = single({0: 0.5, 100: 1.5, 200: 1.5}, most=5)
    assert [(row["time"], row["current"], row["desired"], row["reason"]) for row in result.replicas] == [
        (0, 2, 2, None),
        (15, 2, 2, "ReadyForNewScale"),
        (105, 2, 4, "ScaleUpLimit"),
        (120, 4, 5, "TooManyReplicas"),
        (135, 5, 5, "TooManyReplicas"),
    ]
    assert {(row["cluster"], row["namespace"], row["name"]) for row in result.replicas} == {(None, "shop", "web")}


def test_the_summary_weighs_by_time():
    (figures,) = single({0: 0.5, 100: 1.5, 200: 1.5}, most=5, cpu=2).summary["autoscaling"]
    mean = (2 * 105 + 4 * 15 + 5 * 80) / 200
    assert figures["replicas"] == {"first": 2, "min": 2, "mean": mean, "max": 5, "last": 5}
    assert (figures["rescales"], figures["seconds_at_maximum"], figures["seconds_short"]) == (2, 80, 80)
    mean = (0.25 * 100 + 0.75 * 5 + 0.375 * 95) / 200
    assert figures["load_per_pod"] == {"cpu": {"mean": pytest.approx(mean), "p95": 0.375, "max": 0.75}}


def test_failing_metrics_never_read_as_a_wish_for_no_replicas():
    result = Simulation([node(), deployment(), hpa()]).run(until=60)
    assert (result.replicas[-1]["desired"], result.replicas[-1]["reason"]) == (2, "FailedGetResourceMetric")


def test_a_deleted_workload_ends_at_zero():
    doomed = deployment() | {"metadata": meta("web") | {"annotations": {"seatrial.io/delete-at": "50s"}}}
    last = Simulation([node(), doomed, hpa(), load({0: 0.5})]).run().replicas[-1]
    assert (last["time"], last["desired"], last["reason"]) == (50, 0, "Deleted")


def test_an_earlier_result_stays_as_it_was():
    simulation = Simulation([node(), deployment(), hpa(), load({0: 0.5, 100: 1})])
    early = simulation.run(until=50)
    assert (simulation.run(until=200).replicas[-1]["desired"], early.replicas[-1]["desired"]) == (4, 2)


def test_a_member_that_the_hub_scales_has_the_hubs_reason():
    rows = [row for row in central().replicas if row["time"] == 105]
    assert [(row["cluster"], row["current"], row["desired"], row["reason"]) for row in rows] == [
        ("east", 2, 4, "SucceededRescale"),
        ("west", 2, 4, "SucceededRescale"),
    ]


def test_the_files_hold_the_same_rows_and_none_goes_stale(tmp_path):
    result = central()
    for _ in range(2):
        result.write(tmp_path)
    for table in ("pods", "allocation", "replicas"):
        rows = [
            {name: "" if cell is None else str(cell) for name, cell in row.items()} for row in getattr(result, table)
        ]
        assert list(csv.DictReader((tmp_path / f"{table}.csv").read_text().splitlines())) == rows
    Simulation([node()]).run().write(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"pods.csv", "allocation.csv", "summary.json", "report.html"}


def test_parquet_and_pandas_hold_the_same_rows(tmp_path):
    read_parquet = pytest.importorskip("arro3.io").read_parquet
    pytest.importorskip("pandas")
    result = central()
    result.write(tmp_path, format="parquet")
    for table in ("pods", "allocation", "replicas"):
        rows, stored = getattr(result, table), read_parquet(str(tmp_path / f"{table}.parquet")).read_all()
        assert {name: stored[name].to_pylist() for name in stored.column_names} == {
            name: [row[name] for row in rows] for name in rows[0]
        }
        assert list(result.to_pandas(table)["cluster"]) == [row["cluster"] for row in rows]


def test_a_users_own_replicas_file_is_kept(tmp_path):
    (tmp_path / "replicas.csv").write_text("mine\n")
    with pytest.raises(InputError, match=r"replicas\.csv"):
        central().write(tmp_path)
    Simulation([node()]).run().write(tmp_path)
    assert (tmp_path / "replicas.csv").read_text() == "mine\n"


def test_charts_show_load_replicas_and_outages():
    (chart,) = json.loads(json.dumps(workload_charts(central())))
    assert chart["loads"] == [{"metric": "cpu", "cluster": None, "points": [[0, 1], [100, 2]]}]
    assert chart["clusters"][1]["name"] == "west"
    assert chart["clusters"][1]["ready"][:3] == [[0, 2], [105, 4], [300, 0]]
    assert chart["total"]["desired"][:2] == [[0, 4], [105, 8]]
    assert chart["outages"] == [{"of": "cluster/west", "from": 300, "to": 400}, {"of": "hub", "from": 500, "to": None}]


def test_a_thinned_line_keeps_its_peak_and_its_dip():
    cores_at = {second: 0.5 + second % 2 / 100 for second in range(4000)} | {1234: 9, 2347: 0.01}
    points = workload_charts(single(cores_at))[0]["loads"][0]["points"]
    assert len(points) <= 1201
    assert [point for point in points if not 0.5 <= point[1] <= 0.51] == [[1234, 9], [2347, 0.01]]


@pytest.mark.browser
def test_the_report_reads_out_a_moment_of_autoscaling():
    faults = []
    with chromium() as browser:
        page = browser.new_page()
        page.on("pageerror", faults.append)
        page.set_content(central().report_html())
        canvas = page.locator("canvas.scaling")
        canvas.hover(position={"x": 72 + (canvas.bounding_box()["width"] - 74) * 305 / 600, "y": 50})
        lines = page.locator("#tip").inner_text().splitlines()
    assert {"cpu load: 2 cores", "west: 4 desired, 0 ready", "west down"} <= set(lines)
    assert not faults
