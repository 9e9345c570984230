"""Credentials from a program that the kubeconfig names."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from seatrial.base import system
from seatrial.base.errors import InputError, LimitError, SeatrialError
from seatrial.base.limits import CREDENTIAL_SIZE
from seatrial.client.connection import Credentials, KeyPair, bearer
from seatrial.client.kubeconfig_file import ExecEntry
from seatrial.kube.objects import Obj

PLUGIN_SECONDS = 600
"""Long enough to sign in through a browser."""
_V1, _V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"


class ExecPluginError(SeatrialError):
    """An exec plugin gave no credentials."""


class _TooMuchOutput(ExecPluginError, LimitError):
    pass


class _ExecCredentialStatus(Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, Meta(tz=True)] | None = None


class _ExecCredential(Struct, rename="camel"):
    api_version: str
    status: _ExecCredentialStatus


class ExecLogin:
    """Runs the plugin when first asked, and again once its answer has expired or been refused."""

    def __init__(self, origin: str, entry: ExecEntry, cluster_info: Obj) -> None:
        if not entry.command:
            raise InputError(f"{origin}: exec needs a command")
        if entry.api_version not in (_V1, _V1BETA1):
            raise InputError(f"{origin}: exec.apiVersion must be {_V1} or {_V1BETA1}")
        self._mode = entry.interactive_mode or ("IfAvailable" if entry.api_version == _V1BETA1 else "")
        if self._mode not in ("Never", "IfAvailable", "Always"):
            raise InputError(f"{origin}: exec.interactiveMode must be Never, IfAvailable or Always")
        self._name = f"{origin}: the exec plugin {entry.command}"
        self._entry = entry
        self._cluster_info = cluster_info
        self._latest: Credentials | None = None
        self._expiry = float("inf")

    async def current(self) -> Credentials:
        if self._latest is None or time.time() >= self._expiry:
            status = self._parsed(await self._run())
            self._latest = self._credentials(status)
            self._expiry = status.expiration_timestamp.timestamp() if status.expiration_timestamp else float("inf")
        return self._latest

    def refused(self, credentials: Credentials) -> None:
        if credentials is self._latest:
            self._latest = None

    async def _run(self) -> bytes:
        process = await self._start()
        assert process.stdout
        output = b""
        try:
            async with asyncio.timeout(PLUGIN_SECONDS):
                while block := await process.stdout.read(CREDENTIAL_SIZE.most):
                    output += block
                    if len(output) > CREDENTIAL_SIZE.most:
                        excess = f"{self._name} printed too much to be an ExecCredential: over {CREDENTIAL_SIZE}"
                        raise _TooMuchOutput(str(CREDENTIAL_SIZE.refusal(excess, "run it by hand to see why")))
                status = await process.wait()
        except TimeoutError:
            raise ExecPluginError(f"{self._name} gave no answer in {PLUGIN_SECONDS} s") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, TimeoutError):
                    process.kill()
                    await asyncio.wait_for(process.communicate(), 1)
        if status:
            raise ExecPluginError(f"{self._name} failed with status {status}; run it by hand, or sign in again")
        return output

    async def _start(self) -> asyncio.subprocess.Process:
        entry = self._entry
        interactive = self._mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
        if self._mode == "Always" and not interactive:
            raise ExecPluginError(f"{self._name} needs a terminal (interactiveMode is Always), and there is none")
        spec: Obj = {"interactive": interactive}
        if entry.provide_cluster_info:
            spec["cluster"] = self._cluster_info
        info = msgspec.json.encode({"apiVersion": entry.api_version, "kind": "ExecCredential", "spec": spec})
        env = {**os.environ, **{each.name: each.value for each in entry.env}, "KUBERNETES_EXEC_INFO": info.decode()}
        stdin = None if interactive else asyncio.subprocess.DEVNULL
        try:
            return await asyncio.create_subprocess_exec(
                system.program(entry.command), *entry.args, env=env, stdin=stdin, stdout=asyncio.subprocess.PIPE
            )
        except FileNotFoundError:
            hint = entry.install_hint or "Install it on PATH."
            raise ExecPluginError(f"{self._name} was not found. {hint}") from None
        except (OSError, ValueError) as error:
            raise ExecPluginError(f"{self._name} cannot be run: {getattr(error, 'strerror', error)}") from None

    def _parsed(self, output: bytes) -> _ExecCredentialStatus:
        try:
            answer = msgspec.json.decode(output, type=_ExecCredential)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ExecPluginError(f"{self._name} did not print an ExecCredential: {error}") from None
        if answer.api_version != self._entry.api_version:
            text = f"answered in {answer.api_version}, not {self._entry.api_version}; correct exec.apiVersion"
            raise ExecPluginError(f"{self._name} {text}")
        return answer.status

    def _credentials(self, status: _ExecCredentialStatus) -> Credentials:
        certificate, key = status.client_certificate_data, status.client_key_data
        if bool(certificate) != bool(key) or not (status.token or key):
            raise ExecPluginError(f"{self._name} must give a token, or both a client certificate and its key")
        return Credentials(
            bearer(status.token, self._name) if status.token else None,
            KeyPair(certificate.encode(), key.encode()) if certificate and key else None,
        )
