"""The default scheduler configuration is called assumed only where the user did not choose it."""

import json

import pytest

pytestmark = pytest.mark.parametrize(
    ("flags", "name", "said"),
    [
        ((), None, "default scheduler configuration assumed"),
        (("--scheduler-config", "default"), "default", "scheduler configuration default"),
    ],
)


@pytest.mark.parametrize("command", ["replay", "allocation --at 1s", "verify", "explain --pod shop/first"])
def test_in_the_terminal(seatrial, shop, cluster, command, flags, name, said):
    text = seatrial(*command.split(), shop if command == "verify" else cluster, *flags).stdout
    assert said in text
    assert ("configuration assumed" in text) == (name is None)


def test_in_the_result_files(seatrial, cluster, tmp_path, flags, name, said):
    seatrial("replay", cluster, "--out", "out", *flags)
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["scheduler_config"] == name
    assert said in (tmp_path / "out" / "report.html").read_text()
