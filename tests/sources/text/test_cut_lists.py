import gzip
import json

import pytest
import yaml

from seatrial import InputError
from seatrial.base.compression import zstd
from tests.support.sources import Reading, node, pod, written

ITEMS = [node("a", annotations={"note": "größer: 1", "lines": "a\nb\n"}, labels={"n": "1"}), pod("b", uid="7")]
DUMP = {"apiVersion": "v1", "items": ITEMS, "kind": "List", "metadata": {"resourceVersion": ""}}
YAML = yaml.safe_dump(DUMP, allow_unicode=True).replace("'", '"').encode()
FORMS = {
    "yaml": YAML,
    "crlf": YAML.replace(b"\n", b"\r\n"),
    "typed": yaml.safe_dump(DUMP | {"items": ITEMS[1:], "kind": "PodList"}).replace("'", '"').encode(),
    "json": json.dumps(DUMP, indent=4, ensure_ascii=False).encode(),
    "gzip": gzip.compress(YAML),
    "zstd": zstd.compress(YAML),
}
TOO_SHORT_TO_TELL = len("apiVersion")


@pytest.mark.parametrize("form", FORMS)
def test_wherever_a_dump_is_cut_it_is_refused_as_cut_off_or_has_lost_no_object(form, tmp_path):
    whole = FORMS[form]
    objects = Reading(written(tmp_path / "dump", whole)).objects
    for size in range(1, len(whole)):
        try:
            outcome = Reading(written(tmp_path / "dump", whole[:size])).objects
        except InputError as error:
            outcome = str(error)
        assert outcome == objects or "cut off" in outcome or (size <= TOO_SHORT_TO_TELL and "dump" in outcome), size


@pytest.mark.parametrize(
    "text", [YAML[:150], YAML[: YAML.index(b"kind: List")], FORMS["json"][:90], FORMS["gzip"][:-9]]
)
def test_a_cut_dump_in_a_folder_is_not_passed_over_whatever_its_name(text, tmp_path):
    written(tmp_path / "nodes.json", json.dumps(node()))
    written(tmp_path / "dump.txt", text)
    with pytest.raises(InputError, match=r"dump\.txt.*cut off"):
        Reading(tmp_path)


def test_a_cut_list_is_noticed_before_or_after_other_documents(tmp_path):
    cut = YAML[: YAML.index(b"kind: List")]
    for text in (cut + b"---\n" + YAML, YAML + b"---\n" + cut, YAML + b"---\n" + cut + b"ki"):
        with pytest.raises(InputError, match="cut off"):
            Reading(written(tmp_path / "dump.yaml", text))


def test_a_whole_list_with_a_mistake_is_not_called_cut_off(tmp_path):
    with pytest.raises(InputError, match="line 4: not valid YAML: it is indented with a tab"):
        Reading(written(tmp_path / "dump.yaml", YAML.replace(b"  kind: Node", b"\tkind: Node")))


@pytest.mark.parametrize("text", [json.dumps({"apiVersion": "v1", "items": ITEMS}), yaml.safe_dump({"items": ITEMS})])
def test_a_list_that_kubectl_did_not_print_needs_no_kind(text, tmp_path):
    assert Reading(written(tmp_path / "list", text)).names == ["a", "b"]
