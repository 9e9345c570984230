import pytest

from seatrial.results import wording
from seatrial.scheduler.config.loader import UNNAMED


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (None, "default scheduler configuration assumed"),
        ("pack.yaml", "scheduler configuration pack.yaml"),
        (UNNAMED, "the given scheduler configuration"),
    ],
)
def test_a_configuration_is_called_one_once(name, said):
    assert wording.configuration({"scheduler_config": name}) == said
