from hypothesis import given
from hypothesis import strategies as st

from seatrial.kube.patches import difference, merge_patch
from seatrial.real.store.outgoing import outgoing, with_bare_containers, without_label_keys
from tests.support.scenes import HOST, REQUIRED, pod

values = st.recursive(
    st.integers(0, 2) | st.lists(st.integers(0, 2)), lambda inner: st.dictionaries(st.sampled_from("abc"), inner)
)
maps = st.dictionaries(st.sampled_from("abc"), values)


@given(maps, maps)
def test_a_difference_turns_the_old_into_the_new(old, new):
    assert merge_patch(old, difference(old, new)) == new
    assert difference(new, new) == {}


def sent_term(label, prepare=lambda each: each):
    selector = {"matchExpressions": [{"key": "hash", "operator": "In", "values": ["1"]}]}
    term = {"topologyKey": HOST, "matchLabelKeys": ["hash"], "labelSelector": selector}
    stored = pod("web", labels={"hash": label}, affinity={"podAffinity": {REQUIRED: [term]}})
    (sent,) = outgoing("Pod", prepare(stored), str)["spec"]["affinity"]["podAffinity"][REQUIRED]
    return sent.get("matchLabelKeys", []), [each["values"] for each in sent["labelSelector"]["matchExpressions"]]


def test_label_keys_are_left_for_the_server_to_merge_only_if_it_would_arrive_at_the_stored_selector():
    assert sent_term("1") == (["hash"], [])
    assert sent_term("relabelled") == ([], [["1"]])
    assert sent_term("1", without_label_keys) == ([], [["1"]])


def test_bare_containers_keep_what_scheduling_reads_in_a_template_of_any_depth():
    kept = {"name": "main", "image": "app", "ports": [{"hostPort": 80}], "resources": {"requests": {"cpu": "1"}}}

    def cron_job(container):
        return {"spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [container]}}}}}}

    assert with_bare_containers(cron_job({**kept, "livenessProbe": {"exec": {}}})) == cron_job(kept)
