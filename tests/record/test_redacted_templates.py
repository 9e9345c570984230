import copy

import pytest

from seatrial.record.redaction.template_versions import with_template_version
from seatrial.record.redaction.templates import is_redaction_of
from seatrial.record.storing import Detail
from tests.support.recorded_cluster import make, secretive_container

WRITTEN = {
    "metadata": {"labels": {"app": "web"}, "annotations": {"team": "shop", "example.com/config": '{"a": 1}'}},
    "spec": {"containers": [secretive_container("a")], "volumes": [{"name": "v", "configMap": {"name": "c"}}]},
}


def stored(detail, template=WRITTEN):
    return detail.applied(make("apps/v1", "Deployment", "web", spec={"template": template}))["spec"]["template"]


def changed(change):
    template = copy.deepcopy(WRITTEN)
    change(template, template["spec"]["containers"][0])
    return template


@pytest.mark.parametrize(
    ("change", "same_when_redacted", "same_when_minimal"),
    [
        (lambda t, c: None, True, True),
        (lambda t, c: c["env"][0].update(value="other"), True, True),
        (lambda t, c: c.update(args=["other"]), True, True),
        (lambda t, c: c["env"].append({"name": "NEW", "value": "1"}), False, True),
        (lambda t, c: t["metadata"]["annotations"].update(team="other"), False, True),
        (lambda t, c: t["spec"]["volumes"][0]["configMap"].update(name="other"), False, True),
        (lambda t, c: t["metadata"]["labels"].update(tier="front"), False, False),
        (lambda t, c: c.update(image="other"), False, False),
        (lambda t, c: c.update(resources={"requests": {"cpu": "7"}}), False, False),
    ],
)
def test_only_what_was_taken_out_equals_any_value(change, same_when_redacted, same_when_minimal):
    for detail, same in ((Detail.REDACTED, same_when_redacted), (Detail.MINIMAL, same_when_minimal)):
        assert is_redaction_of(stored(detail), changed(change), detail.value) is same
    assert is_redaction_of(WRITTEN, changed(change), ()) is (changed(change) == WRITTEN)


@pytest.mark.parametrize("detail", [Detail.REDACTED, Detail.MINIMAL])
def test_an_annotation_that_was_kept_must_be_equal(detail):
    kept = stored(detail)
    kept = {**kept, "metadata": WRITTEN["metadata"]}
    other = changed(lambda t, _: t["metadata"]["annotations"].update({"example.com/config": '{"a": 2}'}))
    assert is_redaction_of(kept, WRITTEN, detail.value) and not is_redaction_of(kept, other, detail.value)


def test_versions_that_a_conversion_has_numbered_stay_apart():
    left = stored(Detail.REDACTED)
    web = make("apps/v1", "Deployment", "web", spec={"template": left})
    first, second = (with_template_version(web, each)["spec"]["template"] for each in "12")
    pairs = [(left, first), (second, WRITTEN), (left, second), (second, first)]
    assert [is_redaction_of(*pair, Detail.REDACTED.value) for pair in pairs] == [True, True, False, False]
