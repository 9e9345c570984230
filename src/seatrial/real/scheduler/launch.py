"""The command line and configuration of a scheduler that must reach our API server and no other."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.config.versions import enabled_plugins
from seatrial.scheduler.plugins.registry import IN_TREE

_ONE_MILLISECOND = 2**11 * pow(5**9, -1, 2**55) % 2**55
"""The backoff in lock-step, where it would cost real time and put the pods that have waited longest last.

It must be a positive number of seconds. Go turns those into nanoseconds modulo 2**64, which makes 2**20 of this one.
With none at all, a pod that meets an error would be retried without a pause.
"""
_LEAST_BACKOFF = dict.fromkeys(("podInitialBackoffSeconds", "podMaxBackoffSeconds"), _ONE_MILLISECOND)
_REPLACED = ("clientConnection", "leaderElection")
_OUR_FLAGS = ("--secure-port=0", "--logging-format=text", "-v=10")
NO_PERIODIC_RETRIES = "--pod-max-in-unschedulable-pods-duration=8760h"
_REDIRECTS = re.compile(r"config|.*kube-?config.*|master.*|(.*-)?(api-?)?server(-url|-address)?|write-config-to")
_SET_BY_US = re.compile(r"v|vmodule|logging-format|log-json-.*|secure-port|leader-elect.*")
_KUBECONFIG_FIELD = re.compile(r".*kube[-_]?config.*", re.IGNORECASE)
_SERVER_FIELD = re.compile(r"(kube[-_]?)?(master|api[-_]?server)[-_]?(url|address|host)?", re.IGNORECASE)
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?([^/?\s]*)", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|\[[0-9a-f:]+\]):\d{2,5}", re.IGNORECASE)


def own_plugins(document: Obj) -> set[str]:
    return set(enabled_plugins(document)).difference(IN_TREE)


def is_stock(document: Obj) -> bool:
    """Whether Kubernetes' own plugins alone decide."""
    return not (own_plugins(document) or document.get("extenders"))


def find_binary(path: str | os.PathLike[str]) -> Path:
    """A file, or else a name on PATH."""
    given = Path(os.path.expanduser(path))  # noqa: PTH111 (never raises)
    found = given if given.exists() else Path(shutil.which(given) or given)
    if not found.is_file():
        raise InputError(f"the scheduler binary {given} is not a file; give the path of the built program")
    if not os.access(found, os.X_OK):
        raise InputError(f"the scheduler binary {given} is not executable; run chmod +x on it")
    return found.absolute()


def check_args(args: Sequence[str]) -> None:
    for arg in (each for each in args if each.startswith("-")):
        flag = arg.partition("=")[0]
        name = flag.lstrip("-").lower().replace("_", "-")
        if _REDIRECTS.fullmatch(name):
            raise InputError(
                f"--scheduler-arg {flag} could point the scheduler at another cluster, so it is not allowed. "
                "Give a configuration with --scheduler-config, and a fake cluster with --target-kubeconfig"
            )
        if _SET_BY_US.fullmatch(name) or re.fullmatch(r"-v\d+", arg):
            raise InputError(f"--scheduler-arg {flag} is set by seatrial, which reads the log; leave it out")


def check_services(config: SchedulerConfig) -> None:
    """Refuse a configuration with which the scheduler would call other services."""
    document = config.document
    called = [f"the extender {_host(each.get('urlPrefix', ''))}" for each in document.get("extenders", ())]
    rest = {name: part for name, part in document.items() if name not in ("extenders", *_REPLACED)}
    places = dict.fromkeys(filter(_is_address, _texts(_confined(rest, ""))), "")
    for entry in (each for profile in document.get("profiles", ()) for each in profile.get("pluginConfig", ())):
        addresses = filter(_is_address, _texts(_confined(entry.get("args"), "")))
        places |= dict.fromkeys(addresses, f" (in the args of {entry.get('name')})")
    called += [_host(address) + place for address, place in places.items()]
    if called:
        raise InputError(
            f"with {config.name} the scheduler would call {', '.join(called)}, which may be production's and may "
            "act on what it is sent. Remove that, or point it at a test copy and give --allow-extenders"
        )


def command(
    binary: Path, args: Sequence[str], document: Obj, kubeconfig: Path, folder: Path, *, in_step: bool
) -> list[str | Path]:
    """Also writes the copy of the configuration into the folder, which is the scheduler's home."""
    file = folder / "scheduler-config.json"
    document = confined(document, str(kubeconfig)) | (_LEAST_BACKOFF if in_step else {})
    file.write_text(json.dumps(document, indent=2))
    # For plugins that make a client of their own from the usual place.
    (folder / ".kube").mkdir(exist_ok=True)
    (folder / ".kube" / "config").unlink(missing_ok=True)
    (folder / ".kube" / "config").symlink_to(kubeconfig)
    # Ours come first so that a `--` cannot turn them into plain words.
    return [binary, f"--config={file}", *_OUR_FLAGS, *args]


def confined(document: Obj, kubeconfig: str) -> Obj:
    # At -v=10 every body is logged, and JSON costs far less to log than a dump of protobuf.
    connection = {"kubeconfig": kubeconfig, "contentType": "application/json", "qps": 5000, "burst": 5000}
    return {**_confined(document, kubeconfig), "clientConnection": connection, "leaderElection": {"leaderElect": False}}


def _confined(value: Any, kubeconfig: str) -> Any:
    """Some plugins take a connection of their own as arguments, and a binary may have fields of its own."""
    if isinstance(value, list):
        return [_confined(each, kubeconfig) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        name: kubeconfig if isinstance(each, str) and _KUBECONFIG_FIELD.fullmatch(name) else _confined(each, kubeconfig)
        for name, each in value.items()
        if not (isinstance(each, str) and _SERVER_FIELD.fullmatch(name))
    }


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text) or _HOST_AND_PORT.fullmatch(text))


def _host(address: str) -> str:
    found = _ADDRESS.match(address)
    return found[1] if found else address
