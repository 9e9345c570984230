"""What an expression or template may know beyond its object: the time, seeded draws and addresses."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_network

from seatrial.base.draws import Draws
from seatrial.kube.objects import EMPTY
from seatrial.sim.ports import ClusterStore

CONTROLLER_IP = "192.0.2.1"
"""Stands for the address of KWOK's own process. It is reserved for examples, and nothing connects to it."""
DEFAULT_CIDR = "10.0.0.0/24"


class Addresses:
    """As in KWOK, addresses count up from a range's start, and on past its end."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._given: dict[str, int] = {}

    def of_node(self, name: str) -> list[str]:
        addresses = (self._cluster.get("Node", name) or EMPTY).get("status", EMPTY).get("addresses") or ()
        for wanted in ("InternalIP", "ExternalIP"):
            found = [each["address"] for each in addresses if each.get("type") == wanted and each.get("address")]
            if found:
                return found[:1] + [other for other in found if (":" in other) != (":" in found[0])][:1]
        return [CONTROLLER_IP]

    def ranges(self, node: str) -> list[str]:
        spec = (self._cluster.get("Node", node) or EMPTY).get("spec", EMPTY)
        return spec.get("podCIDRs") or [spec.get("podCIDR") or DEFAULT_CIDR]

    def take(self, cidr: str) -> str:
        self._given[cidr] = self._given.get(cidr, 0) + 1
        return str(_first_address(cidr) + self._given[cidr])


@dataclass(slots=True)
class EvalContext:
    now: int
    started: int
    addresses: Addresses
    seed: int
    purpose: str
    arrival: int
    draws: int = 0
    doubt: str = ""
    """A jq expression that gave a number which KWOK may take otherwise."""

    def below(self, bound: int) -> int:
        self.draws += 1
        return Draws(self.seed, f"{self.purpose}/{self.draws}").below(bound, self.arrival)


# Compiled templates and programs are shared by all simulations, so their functions find the rest here.
_PRESENT: ContextVar[EvalContext] = ContextVar("eval_context")
present = _PRESENT.get


@contextmanager
def evaluating_in(context: EvalContext) -> Iterator[None]:
    token = _PRESENT.set(context)
    try:
        yield
    finally:
        _PRESENT.reset(token)


@lru_cache(maxsize=1024)
def _first_address(cidr: str) -> IPv4Address | IPv6Address:
    return ip_network(cidr, strict=False).network_address
