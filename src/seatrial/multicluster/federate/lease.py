"""The Lease on the hub that lets one copy write at a time."""

import asyncio
import secrets
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime

from seatrial.base.errors import SeatrialError
from seatrial.client.client import ApiError, Request
from seatrial.kube.objects import EMPTY, Obj, edited
from seatrial.multicluster.federate.remote import Remote
from seatrial.multicluster.hub.ports import FIELD_MANAGER

NAMESPACE, NAME = "kube-system", "seatrial-federation"
PATH = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/{NAME}"
SAFE_SHARE = 2 / 3
"""The part of the Lease's duration for which its holder goes on writing. The rest lets its last writes land."""
_TRIES_PER_DURATION = 7.5
_SHORTEST_TRY_SECONDS = 2.0
_RELEASE_SECONDS = 5.0


class Lease:
    """No two machines' clocks are compared: a Lease has run out once we have seen it unchanged for its duration."""

    def __init__(self, hub: Remote, seconds: int) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.holder: str | None = None
        self.problem: str | None = None
        """Why the last try got no verdict."""
        self.term = 0
        """Goes up whenever the Lease is won, and when it is renewed after a lapse."""
        self._hub = hub
        self._seconds = seconds
        self._safe_until = 0.0
        self._seen: Obj = EMPTY
        self._seen_at = 0.0
        self._seen_seconds = seconds

    def seconds_left(self) -> float:
        return self._safe_until - time.monotonic()

    async def try_for(self) -> None:
        """Take or renew it if it is free or ours."""
        lease = await self._read()
        spec, started = lease.get("spec", EMPTY), time.monotonic()
        if spec != self._seen:
            self._seen, self._seen_at = spec, started
            self._seen_seconds = spec.get("leaseDurationSeconds", self._seen_seconds)
        holder = spec.get("holderIdentity") or None
        ours = holder == self.identity
        if not ours:
            self._safe_until = 0.0
            self.holder = holder or self.holder
            # If the Lease was deleted, its holder may not have noticed yet.
            taken = holder or (not spec and self.holder not in (None, self.identity))
            if taken and not self._has_run_out():
                return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        mine = {"holderIdentity": self.identity, "leaseDurationSeconds": self._seconds, "renewTime": now}
        if not ours:
            mine |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        if await self._replace(edited(lease, "spec", **mine)):
            self.term += self.seconds_left() <= 0
            self.holder, self._safe_until = self.identity, started + self._seconds * SAFE_SHARE

    async def keep_trying(self) -> None:
        while True:
            await asyncio.sleep(self._seconds / _TRIES_PER_DURATION)
            try:
                await self._hub.client.transport.sign_in()
                # A request that hangs must leave time for another.
                async with self._hub.within(max(self._seconds * SAFE_SHARE / 2, _SHORTEST_TRY_SECONDS)):
                    await self.try_for()
                self.problem = None
            except SeatrialError as error:
                self.problem = str(error)

    async def release(self) -> None:
        """So that another copy need not wait for it to run out."""
        self._safe_until = 0.0
        with suppress(SeatrialError):
            async with self._hub.within(_RELEASE_SECONDS):
                while (lease := await self._read()).get("spec", EMPTY).get("holderIdentity") == self.identity:
                    await self._replace(edited(lease, "spec", holderIdentity=None))

    def _has_run_out(self) -> bool:
        return time.monotonic() - self._seen_at >= self._seen_seconds

    async def _read(self) -> Obj:
        try:
            return await self._hub.ask(Request("GET", PATH))
        except ApiError as error:
            if error.status != 404:
                raise
            return {"metadata": {"name": NAME}}

    async def _replace(self, lease: Obj) -> bool:
        """False if another copy was first. A PUT also creates, and unlike a POST it can be allowed for one name."""
        try:
            await self._hub.ask(Request("PUT", PATH, {"fieldManager": FIELD_MANAGER}, lease))
        except ApiError as error:
            if error.status == 409 or (error.status == 422 and "resourceVersion" not in lease["metadata"]):
                return False
            raise
        return True
