import copy
import pickle

import pytest

from seatrial import InputError
from seatrial.kube.objects import edited
from seatrial.sources.event import Event, Origin
from seatrial.sources.hooks import Hooks, load_hooks
from tests.support.scenes import pod, stored

ORIGIN = Origin("prod.jsonl", "prod", recorded=True)
SHOWN, HIDDEN = stored(pod("web")), stored(pod("web", labels={"hide": "yes"}))
IDENTITY = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default", "uid": "uid-web"}}
LABELLING = "def hook(obj):\n    obj['metadata']['labels']['seen'] = 'é'\n    return obj\n"


def hiding(obj):
    return None if "hide" in obj["metadata"]["labels"] else obj


def events(*steps):
    return [Event(time, action, obj, ORIGIN, time + 1) for time, (action, obj) in enumerate(steps)]


def actions(*steps):
    return [(event.time, event.action) for event in Hooks([hiding]).apply(events(*steps))]


def through(*functions):
    (event,) = Hooks(functions).apply(events(("Add", SHOWN)))
    return event.obj


def test_an_object_that_is_left_out_takes_its_later_events_with_it():
    assert actions(("Add", HIDDEN), ("Update", HIDDEN), ("Delete", IDENTITY)) == []


def test_an_object_that_stops_or_starts_passing_is_deleted_or_added():
    steps = [("Add", SHOWN), ("Update", HIDDEN), ("Update", HIDDEN), ("Update", SHOWN), ("Update", SHOWN)]
    assert actions(*steps, ("Delete", SHOWN)) == [(0, "Add"), (1, "Delete"), (3, "Add"), (4, "Update"), (5, "Delete")]


def test_a_hidden_successor_deletes_the_object_whose_name_it_took():
    _, deletion = Hooks([hiding]).apply(events(("Add", SHOWN), ("Add", stored(HIDDEN, uid="another"))))
    assert (deletion.action, deletion.obj) == ("Delete", IDENTITY)


def test_events_that_dangle_in_the_source_still_do():
    assert actions(("Update", SHOWN), ("Delete", SHOWN)) == [(0, "Update"), (1, "Delete")]


def test_an_object_that_a_snapshot_lacks_is_not_deleted_a_second_time():
    steps = [("Add", SHOWN), ("Snapshot", {"kinds": ["Pod"]}), ("Add", stored(HIDDEN, uid="another"))]
    assert actions(*steps) == [(0, "Add"), (1, "Snapshot")]


def test_a_delete_cannot_carry_what_a_hook_would_have_removed():
    assert Hooks([hiding]).apply(events(("Add", SHOWN), ("Delete", SHOWN)))[1].obj == IDENTITY


def test_hooks_run_in_order_on_copies_of_their_own():
    kept, before = [], copy.deepcopy(SHOWN)

    def appending(letter):
        def hook(obj):
            kept.append(obj)
            obj["spec"]["containers"][0]["image"] += letter
            return obj

        return hook

    result = through(appending("a"), appending("b"))
    for obj in kept:
        obj["spec"].clear()
    assert result["spec"]["containers"][0]["image"] == "app:1ab"
    assert before == SHOWN


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda obj: obj["nothing"], "raised KeyError: 'nothing'"),
        (lambda obj: exit(3), "raised SystemExit: 3"),
        (lambda obj: True, "returned bool; return the object"),
        (lambda obj: {}, "changed its apiVersion, kind, namespace, name or uid"),
        (lambda obj: edited(obj, "metadata", name="other"), "changed its"),
        (lambda obj: edited(obj, "metadata", namespace="other"), "changed its"),
        (lambda obj: edited(obj, "spec", priority="high"), "spec.priority"),
        (lambda obj: edited(obj, "spec", priority=object()), "not JSON"),
        (lambda obj: obj.update(me=obj) or obj, "not JSON"),
    ],
)
def test_a_faulty_hook_is_named_with_the_object_and_the_cause(function, cause):
    with pytest.raises(InputError) as raised:
        through(function)
    assert str(raised.value).startswith("the hook <lambda>, given Pod default/web (prod.jsonl, line 1), ")
    assert cause in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_hook_is_loaded_from_a_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "label.py").write_text(LABELLING, encoding, newline="\r\n")
    assert through(*load_hooks([tmp_path / "label.py"]))["metadata"]["labels"] == {"seen": "é"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def mutate(obj): ...", "has no function named hook"),
        ("def hook(obj:", "cannot be loaded: SyntaxError"),
        ("\nimport not_installed", r"No module named 'not_installed' \(line 2\)"),
        ("def hook(obj):\n    return 1 / 0", r"ZeroDivisionError: division by zero \(line 2\)"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(InputError, match=f"bad.py.*{cause}"):
        through(*load_hooks([tmp_path / "bad.py"]))


def test_hooks_from_a_file_pickle_with_their_state_and_without_the_file(tmp_path):
    (tmp_path / "hide.py").write_text("def hook(obj):\n    return None if obj['metadata']['labels'] else obj\n")
    hooks = Hooks(load_hooks([tmp_path / "hide.py"]))
    hooks.apply(events(("Add", SHOWN)))
    (tmp_path / "hide.py").unlink()
    assert [event.action for event in pickle.loads(pickle.dumps(hooks)).apply(events(("Update", HIDDEN)))] == ["Delete"]


def test_a_hook_that_cannot_be_checkpointed_says_so():
    with pytest.raises(InputError, match="<lambda> cannot be saved in a checkpoint"):
        pickle.dumps(Hooks([lambda obj: obj]))
