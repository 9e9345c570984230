"""One API server of the federation: its client, which cluster it is, and whether it answers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from seatrial.base.errors import InputError
from seatrial.client.client import ApiClient, Request
from seatrial.client.connection import Connection
from seatrial.client.transport import SilenceError
from seatrial.kube.objects import Obj
from seatrial.sim.ports import UnavailableError

HUB = "hub"
PROBE_SECONDS = 10.0
"""A server that takes longer than this over one small object is out of reach."""


class MixUpError(InputError):
    """A kubeconfig leads to another cluster than it should."""


class Remote:
    def __init__(self, name: str, connection: Connection, identities: dict[str, "Remote"], *, read_only: bool) -> None:
        """`identities` is shared by all of a federation, and says which has been found to be which cluster."""
        self.name = name
        self.title = "the hub" if name == HUB else f"member {name}"
        self.server = connection.server
        self.address = f"{connection.server} {connection.server_name} {connection.proxy}"
        """Equal addresses lead to one cluster, even while it is down."""
        self.client = ApiClient(connection, read_only=read_only)
        self.problem: str | None = None
        """Why it was out of reach when last tried."""
        self._identities = identities
        self._identity: str | None = None

    async def ask(self, request: Request) -> Obj:
        async with self.within(PROBE_SECONDS):
            return await self.client.transport.ask(request)

    @asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise SilenceError(f"{self.server} did not answer within {seconds:.0f} s") from None

    async def probe(self) -> None:
        """A cluster is known by the UID of kube-system, since one may have many addresses."""
        await self.client.transport.sign_in()
        match await self.ask(Request("GET", "/api/v1/namespaces/kube-system")):
            case {"metadata": {"uid": str(identity)}}:
                pass
            case _:
                raise UnavailableError(f"{self.server} does not answer as a Kubernetes API server does; check the URL")
        if self.name == HUB and self._identity not in (None, identity):
            raise MixUpError(
                f"the hub at {self.server} has been replaced by another cluster. The members were left as they are; "
                "restore the hub's objects, and start again"
            )
        self._identity = identity
        self.claim(identity)

    def claim(self, identity: str) -> None:
        first = self._identities.setdefault(identity, self)
        if first is not self:
            raise MixUpError(f"{self.title} is the same cluster as {first.title}; give each its own kubeconfig")
