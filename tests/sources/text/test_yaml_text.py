import json
import subprocess

import pytest

from seatrial.base.errors import InputError
from seatrial.sources.text.documents import read_documents
from tests.support.programs import program
from tests.support.sources import written

HEAD = "apiVersion: example.test/v1\nkind: Sample\nmetadata: {name: sample}\nspec:\n"
SCALARS = """
    y Y yes Yes YES yEs n N no NO on On ON oN off OFF true True TRUE tRUE false null Null NULL nULL ~ = <<
    0 -0 +1 007 0755 089 0o17 0O17 0x1F 0X1f -0x10 0b101 -0b11 0B1 0x 0b2 1_000 1__0 1_ _1 0_7 0x_1 1,000
    9223372036854775807 -9223372036854775808 1e3 1E3 1e+3 1.5e-3 1e 1.0 1. .5 -.5 +.5 . 1.10 1.2.3 1_0.5 ._5 .5_0 1e999
    12:30 1:2:3 2026-01-31 2026-01-31T09:30:00Z 500m 1Gi 1e3m inf nan .Nan +.nan
""".split()  # noqa: SIM905
STRUCTURES = [
    "'yes'",
    '"0755"',
    '"\\u00e9\\x41\\t"',
    "!!str 5",
    "!!int '5'",
    "!!float 5",
    "!!bool 'yes'",
    "!!null ''",
    "!!binary aGk=",
    "!custom 5",
    "! 5",
    "!!timestamp 2026-01-31",
    "|\n    a\n    b",
    ">-\n    a\n    b",
    "|-\n    5",
    "",
    "{1: a, true: b, n: c, 1.5: d, 0x10: e, 1e3: f}",
    "{a: 1, a: 2}",
    "{a, b: }",
    "[&one {a: 1, b: 1}, &two {b: 2, c: 2}, *one]",
    "{<<: *one, a: 3}",
    "{a: 3, <<: *one}",
    "{<<: [*one, *two]}",
    "{<<: {x: 1}, <<: {x: 2}}",
    "{'<<': *one}",
    "[&same 1, &same 2, *same, {*same : a}]",
]
CASES = SCALARS + STRUCTURES


def ours(path):
    ((_, document),) = read_documents(path)
    return document["spec"]


def kubectl(path):
    config = written(path.with_name("kubeconfig"), "")
    command = [program("kubectl"), "--kubeconfig", config, "label", "--local", "-f", path, "a=b", "-o", "json"]
    return subprocess.run(command, capture_output=True, check=False)


@pytest.mark.real
def test_values_are_read_as_the_real_kubectl_reads_them(tmp_path):
    path = written(tmp_path / "sample.yaml", HEAD + "".join(f"  - {case}\n" for case in CASES))
    real = json.loads(kubectl(path).stdout)["spec"]

    def by_case(values):
        return {case: json.dumps(value, sort_keys=True) for case, value in zip(CASES, values, strict=True)}

    assert by_case(ours(path)) == by_case(real)


@pytest.mark.real
@pytest.mark.parametrize(
    "case", [".inf", ".nan", "{~: a}", "{[a]: b}", "{<<: 5}", "!!int x", "!!binary a~Gk=", "*absent", "a: b: c"]
)
def test_what_the_real_kubectl_refuses_is_refused(tmp_path, case):
    path = written(tmp_path / "sample.yaml", f"{HEAD}  - {case}\n")
    assert b"error converting YAML to JSON" in kubectl(path).stderr
    with pytest.raises(InputError, match="line 5"):
        ours(path)
