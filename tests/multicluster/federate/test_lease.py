from types import SimpleNamespace

import pytest

from seatrial.client.client import together
from seatrial.client.kubeconfig import load_connection
from seatrial.multicluster.federate import lease as lease_module
from seatrial.multicluster.federate.lease import PATH, Lease
from seatrial.multicluster.federate.remote import HUB, Remote

pytestmark = pytest.mark.real


@pytest.fixture
def here(bare, monkeypatch):
    """Two copies on a clock that the test moves."""
    here = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(lease_module, "time", SimpleNamespace(monotonic=lambda: here.now))
    hub = Remote(HUB, load_connection(bare.limited), {}, read_only=False)
    here.first, here.second = Lease(hub, 15), Lease(hub, 6)
    here.run = hub.client.run

    def leaders_after(seconds, *trying):
        here.now += seconds
        for lease in trying:
            here.run(lease.try_for())
        return [lease for lease in (here.first, here.second) if lease.seconds_left() > 0]

    here.leaders_after = leaders_after
    bare.api.delete(PATH)
    with hub.client:
        yield here
    bare.api.delete(PATH)


def test_of_two_that_start_together_one_wins(here):
    here.run(together(lease.try_for() for lease in (here.first, here.second)))
    assert len(here.leaders_after(0)) == 1


def test_a_holder_that_cannot_renew_stops_before_the_other_starts(here, bare):
    first, second = here.first, here.second
    assert here.leaders_after(0, first, second) == [first]
    assert here.leaders_after(9, first, second) == [first] and first.term == 1
    assert here.leaders_after(10, second) == here.leaders_after(4, second) == []
    assert here.leaders_after(1, second, first) == [second]
    assert first.holder == second.identity and bare.api.get(PATH).json()["spec"]["leaseTransitions"] == 1


def test_a_renewal_after_a_lapse_begins_a_new_term(here):
    here.leaders_after(0, here.first)
    assert here.leaders_after(11, here.first) == [here.first] and here.first.term == 2


def test_only_its_holder_releases_it_and_then_it_is_free_at_once(here):
    here.leaders_after(0, here.first, here.second)
    here.run(here.second.release())
    assert here.leaders_after(0, here.second) == [here.first]
    here.run(here.first.release())
    assert here.leaders_after(0, here.second) == [here.second]


def test_deleting_it_does_not_make_two_leaders(here, bare):
    here.leaders_after(0, here.first, here.second)
    bare.api.delete(PATH)
    assert here.leaders_after(1, here.second) == here.leaders_after(6, here.second) == [here.first]
    assert here.leaders_after(0, here.first, here.second) == [here.first]
