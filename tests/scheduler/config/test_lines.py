"""A mistake in a scheduler configuration is named at its own line, however the file is written."""

import json
import re
import textwrap

import pytest
import yaml

from seatrial import Simulation
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.scheduler.config.loader import load_config
from tests.support.config_cases import configuration, switch, with_plugins
from tests.support.config_mistakes import ACCEPTED, REFUSED, marked_line

HEAVY = REFUSED["the weight of memory is 500"]
VALUE = yaml.safe_load(HEAVY)
IN_CONFIG_MAP = "kind: ConfigMap\ndata:\n  other: a\n  config.yaml: |\n" + textwrap.indent(HEAVY, "    ")


def refusal(tmp_path, text, encoding="utf-8"):
    """The line, and the rest of the message."""
    (file := tmp_path / "scheduler.yaml").write_bytes(text.encode(encoding))
    with pytest.raises(InputError) as caught:
        load_config(file, Warnings())
    line, message = re.fullmatch(rf"{re.escape(str(file))}, line (\d+): (.*)", str(caught.value)).groups()
    return int(line), message


def line_with(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.mark.parametrize("said", REFUSED)
def test_a_mistake_is_named_at_its_line(tmp_path, said):
    line, message = refusal(tmp_path, REFUSED[said])
    assert said in message
    assert line == marked_line(REFUSED[said])


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_only_looks_wrong_loads(tmp_path, name):
    (file := tmp_path / "scheduler.yaml").write_text(ACCEPTED[name])
    assert [each.name for each in load_config(file, Warnings()).profiles] == ["default-scheduler", "packing"]


WRAPPED = {
    "after other documents": f"kind: Namespace\nmetadata: {{name: a}}\n---\n\n---\n{HEAVY}",
    "with Windows line ends": HEAVY.replace("\n", "\r\n"),
    "in a ConfigMap": f"kind: Role\n---\n{IN_CONFIG_MAP}",
    "in a ConfigMap in a List": "kind: List\nitems:\n- kind: Role\n-\n" + textwrap.indent(IN_CONFIG_MAP, "  "),
    "in a ConfigMap, as one string": json.dumps({"kind": "ConfigMap", "data": {"a": HEAVY}}, indent=1),
    "as JSON": json.dumps(VALUE, indent="\t"),
    "in a JSON list": json.dumps([{"kind": "Role"}, VALUE], indent=1),
    "in a YAML list": yaml.safe_dump([{"kind": "Namespace", "metadata": {"name": "a"}}, VALUE]),
    "in an export": json.dumps({"pods": [], "schedulerConfig": {"profiles": VALUE["profiles"]}}, indent=1),
}


@pytest.mark.parametrize("name", WRAPPED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_line_is_that_of_the_file(tmp_path, name, encoding):
    assert refusal(tmp_path, WRAPPED[name], encoding)[0] == line_with(WRAPPED[name], ": 500")


@pytest.mark.parametrize("name", ["after other documents", "as JSON", "in a YAML list", "in an export"])
def test_a_source_gives_the_line_too(tmp_path, name):
    (file := tmp_path / "all.yaml").write_text(text := WRAPPED[name])
    with pytest.raises(InputError, match=rf"all\.yaml, line {line_with(text, ': 500')}: profile packing"):
        Simulation(file).run()


def test_the_line_holds_after_an_old_versions_plugins_were_dropped(tmp_path):
    old = with_plugins(filter=switch("EBSLimits", "GCEPDLimits", "ImageLocality", "NodeName"))
    text = yaml.safe_dump({**old, "apiVersion": "kubescheduler.config.k8s.io/v1beta3"})
    assert refusal(tmp_path, text)[0] == line_with(text, "ImageLocality")


@pytest.mark.parametrize(
    ("document", "part"),
    [
        (configuration(podInitialBackoffSeconds=30), "podInitial"),
        (with_plugins(preScore=switch(off=["NodeAffinity", "InterPodAffinity"])), "InterPodAffinity"),
        (with_plugins(multiPoint=switch("NodeName", "Coscheduling")), "Coscheduling"),
        (configuration(extenders=[{"bindVerb": "first"}, {"bindVerb": "second"}]), "second"),
    ],
)
def test_a_clash_is_named_at_the_entry_that_brings_it(tmp_path, document, part):
    text = yaml.safe_dump(document)
    assert refusal(tmp_path, text)[0] == line_with(text, part)


def test_json_may_not_repeat_a_key_either(tmp_path):
    text = '{"kind": "KubeSchedulerConfiguration",\n"parallelism": 1,\n"parallelism": 2}'
    assert refusal(tmp_path, text) == (3, "parallelism is written twice; merge the two")
