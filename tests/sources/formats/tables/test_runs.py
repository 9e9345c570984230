import csv
from collections import Counter

import pytest

from seatrial import InputError, Simulation, explain
from tests.support.paths import data_path
from tests.support.tables import BIG_NODE, Read, replayed, saved


@pytest.fixture
def one_core(tmp_path):
    return saved(tmp_path, "node,cpu,memory\nsmall,1,1Gi\n", "nodes.csv")


def lives(result):
    return [(pod["name"], pod["created"], pod["scheduled"], pod["finished"], pod["outcome"]) for pod in result.pods]


def test_end_minus_start_is_counted_from_the_simulated_binding(tmp_path, one_core):
    text = "job,cpu,submit,start,end\nsecond,1,5,100,120\nfirst,1,0,1,31\ngave-up,1,6,,20\nendless,1,7,200,\n"
    result = replayed(tmp_path, text, one_core)
    assert lives(result) == [
        ("first", 0, 0, 30, "Succeeded"),
        ("second", 5, 30, 50, "Succeeded"),
        ("gave-up", 6, None, 20, "Deleted"),
        ("endless", 7, 50, None, "Running"),
    ]
    for told in ("runs for end minus start", "1 row (line 4) never started", "1 row (line 5) never ended"):
        assert told in result.warnings[-1]


@pytest.mark.parametrize(("header", "last"), [("finish_time", (20, "Succeeded")), ("deletion_time", (15, "Deleted"))])
def test_without_a_start_an_end_gives_a_run_time_and_a_deletion_keeps_its_time(header, last, tmp_path, one_core):
    assert lives(replayed(tmp_path, f"job,cpu,submit,{header}\na,1,0,10\nb,1,5,15\n", one_core))[1] == (
        "b",
        5,
        10,
        *last,
    )


@pytest.mark.parametrize(("columns", "run_times"), [({}, [120, 7]), ({"duration": "walltime"}, [600, 7])])
def test_end_minus_start_goes_before_a_duration_that_the_user_did_not_name(tmp_path, columns, run_times):
    read = Read(saved(tmp_path, "job,cpu,start,end,walltime\na,1,0,120,600\nb,1,0,,7\n"), **columns)
    assert read.run_times == run_times
    assert "differs from end minus start in 1 row (line 2)" in read.said


def test_every_row_is_a_new_pod_under_its_own_name(tmp_path):
    rows = ["a,1", "a,1", "A b/c,1", "a,2", "a-1,1", "a.r2,1", "none,0", ",1", "job-8,1"]
    path = saved(tmp_path, "job,count,duration\n" + "".join(f"{row},10\n" for row in rows))
    names = ["a", "a", "A b/c", "a-0", "a-1", "a-1", "a.r2", "job-8", "job-8"]
    written = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "c"}]}}
    other = saved(tmp_path, path.read_text() + "\n", "other.csv")
    assert [pod["name"] for pod in Simulation([BIG_NODE, path, other]).run().pods] == names * 2
    assert [pod["name"] for pod in Simulation([BIG_NODE, path, written]).run().pods] == [*names, "a"]
    assert explain(Simulation([BIG_NODE, path]), "default/a-0")[0]["node"] == "big"


def test_priorities_labels_and_other_columns_reach_the_pod(tmp_path):
    text = "job,cpu,priority,labels,label:tier,node_selector,Cost Centre,model\na,1,7,a=b;c=d,web,zone=east,R&D,bert\n"
    (pod,) = Read(saved(tmp_path, text)).objects
    assert pod["metadata"]["labels"] == {"a": "b", "c": "d", "tier": "web"}
    assert pod["metadata"]["annotations"] == {"Cost-Centre": "R&D", "model": "bert"}
    assert (pod["spec"]["priority"], pod["spec"]["nodeSelector"]) == (7, {"zone": "east"})


def test_a_node_gets_room_for_pods_a_hostname_and_its_columns_as_labels(tmp_path):
    first, second = Read(saved(tmp_path, "node,count,cpu,gpu,model,rack\nn,2,4,1,Tesla T4,r1\n")).objects
    assert first["status"]["allocatable"] == {"cpu": "4", "nvidia.com/gpu": "1", "pods": "110"}
    model = {"model": "Tesla-T4", "nvidia.com/gpu.product": "Tesla-T4"}
    assert second["metadata"]["labels"] == {"kubernetes.io/hostname": "n-1", "rack": "r1", **model}


def test_nodes_join_and_leave_on_the_jobs_calendar(tmp_path):
    nodes = saved(tmp_path, "node,cpu,joined,deleted\nold,1,,2024-01-01 02:00\nnew,2,2024-01-01 01:00,\n", "n.csv")
    result = replayed(tmp_path, "job,cpu,submit,duration\na,1,2024-01-01,1m\n", nodes)
    rows = result.allocation_every("1h", by="cluster", resources="cpu")
    assert [(row["requested"], row["allocatable"]) for row in rows] == [(1000, 1000), (0, 3000), (0, 2000)]


def test_a_run_over_tables_goes_on_from_a_checkpoint(shop):
    simulation = Simulation(shop.parent / "dataset")
    simulation.advance("21m")
    assert Simulation.restore(simulation.checkpoint()).run().pods == simulation.run().pods


@pytest.mark.parametrize(
    ("name", "counts", "shared"),
    [("twins/gpu-trace", (3, 5), "2 rows"), ("alibaba-gpu-2023", (1523, 8152), "3,078 rows")],
)
def test_the_alibaba_traces_allocation_is_a_sum_over_its_rows(name, counts, shared):
    folder = data_path(name)
    result = Simulation([folder / "openb_node_list_all_node.csv", folder / "openb_pod_list_default.csv"]).run()
    steps = {}
    for row in csv.DictReader((folder / "openb_pod_list_default.csv").read_text().splitlines()):
        created, deleted = int(row["creation_time"]), int(row["deletion_time"])
        sizes = {
            "cpu": int(row["cpu_milli"]),
            "memory": int(row["memory_mib"]) << 20,
            "nvidia.com/gpu": int(row["num_gpu"]),
        }
        steps.setdefault(created, Counter()).update(sizes, pods=1)
        steps.setdefault(created + deleted - int(row["scheduled_time"] or created), Counter()).subtract(sizes, pods=1)
    expected, held = {}, Counter()
    for time in sorted(steps):
        held.update(steps[time])
        expected |= {(time, resource): size for resource, size in held.items()}
    rows = result.allocation_at(*steps, by="cluster")
    assert {(row["time"], row["resource"]): row["requested"] for row in rows} == expected
    assert (result.summary["nodes"], result.summary["pods"]["total"]) == counts
    assert any("rounded up" in text and shared in text for text in result.warnings)


def test_a_job_lands_only_on_one_of_its_gpu_models(tmp_path):
    nodes = saved(tmp_path, "sn,cpu,gpu,model\nt4,64,8,T4\nv100,4,1,V100\n", "n.csv")
    result = replayed(tmp_path, "name,cpu,num_gpu,gpu_spec,duration\na,1,1,V100|A10|V100,5\nb,1,1,A10,5\n", nodes)
    assert [pod["node"] for pod in result.pods] == ["v100", None]


def test_label_values_that_differ_only_in_spelling_are_warned_of(tmp_path):
    read = Read(saved(tmp_path, "node,cpu,memory,zone\na,1,1Gi,east\nb,1,1Gi,\uff45ast\nc,1,1Gi,East.\n"))
    assert [node["metadata"]["labels"]["zone"] for node in read.objects] == ["east", "east", "East."]
    assert "'east' and 'East.' are two values of the label zone" in read.warnings[0]


def test_words_are_priorities_unless_the_sources_hold_classes(tmp_path, one_core):
    jobs = saved(tmp_path, "job,cpu,duration,priority\na,1,10,low\nb,1,10,high\n")
    result = Simulation([one_core, jobs]).run()
    assert [pod["scheduled"] for pod in result.pods] == [10, 0]
    assert any("low -1, high 1" in text for text in result.warnings)
    classes = [
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value}
        for name, value in (("low", 2), ("high", 1))
    ]
    assert [pod["scheduled"] for pod in Simulation([one_core, jobs, *classes]).run().pods] == [0, 10]
    with pytest.raises(InputError, match=r"line 2: 'gold'.*--column priority="):
        Read(saved(tmp_path, "job,cpu,priority\na,1,gold\n"))


def test_a_nodes_start_and_end_are_when_it_joins_and_leaves(tmp_path):
    nodes = saved(tmp_path, "name,cpu,start,end\nspot,1,5,100\n", "nodes.csv")
    assert lives(replayed(tmp_path, "job,cpu,submit,duration\na,1,0,10\n", nodes)) == [("a", 0, 5, 15, "Succeeded")]
