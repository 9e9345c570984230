"""Finds the real Kubernetes programs, and installs them from conda-forge on first use."""

import asyncio
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seatrial.base import system
from seatrial.base.errors import InputError, SeatrialError

DEFAULT_VERSION = "1.34.3"
_BUILT_FOR = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")}
_BY_HAND = "put etcd, kube-apiserver and kube-scheduler on PATH, or in a folder named by KUBEBUILDER_ASSETS"


def checked_version(text: str) -> str:
    """`1.33` or `1.33.2`, from what the user typed."""
    found = re.fullmatch(r"v?(1\.\d{1,3}(\.\d{1,3})?)", text.strip(), re.IGNORECASE | re.ASCII)
    if found is None:
        raise InputError(f"{text[:40]!r} is not a Kubernetes version; write it as 1.34 or {DEFAULT_VERSION}")
    return found[1]


def find_program(name: str, version: str | None = None) -> Path:
    """From KUBEBUILDER_ASSETS, PATH or the user's cache, in that order, passing over any of another version."""
    for folders in filter(None, (os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH"))):
        found = shutil.which(name, path=folders)
        if found and (version is None or name == "etcd" or is_version(found, version)):
            return Path(found).absolute()
    return _installed(version or DEFAULT_VERSION) / "bin" / name


def is_version(program: str | Path, *versions: str) -> bool:
    question = ["version", "--client"] if Path(program).name == "kubectl" else ["--version"]
    try:
        said = subprocess.run([program, *question], capture_output=True, text=True, timeout=60, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    return any(re.search(rf"v{re.escape(version)}\b", said) for version in versions)


def _installed(version: str) -> Path:
    if DEFAULT_VERSION.startswith(f"{version}."):
        version = DEFAULT_VERSION
    cache = system.cache_folder()
    prefix = cache / f"kubernetes-{version}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    _check_installable(version)
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{prefix.name}.lock").open("wb") as lock:
        while not system.try_lock(lock.fileno()):
            time.sleep(0.5)
        if not complete.exists():
            print(f"Installing Kubernetes {version} from conda-forge into {prefix} (about 600 MB)", file=sys.stderr)
            # In a thread, since a notebook's own thread already runs an event loop.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, _install(version, prefix, cache / "downloads")).result()
            complete.touch()
    return prefix


def _check_installable(version: str) -> None:
    from importlib.util import find_spec

    if (platform.system(), platform.machine()) not in _BUILT_FOR:
        raise SeatrialError(
            f"conda-forge has no Kubernetes servers for {platform.system()} on {platform.machine()}; build them and "
            f"{_BY_HAND}, or run seatrial in a Linux container"
        )
    if find_spec("rattler") is None:
        raise SeatrialError(
            f"the Kubernetes {version} programs are not installed. Run `pip install 'seatrial[real]'` and seatrial "
            f"will fetch them from conda-forge; or {_BY_HAND}"
        )


async def _install(version: str, prefix: Path, downloads: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"kubernetes-server {version}.*", f"kubernetes-client {version}.*", "etcd"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    except Exception as error:  # rattler's errors have no base class of their own.
        raise SeatrialError(
            f"cannot install Kubernetes {version} from conda-forge: {str(error).strip()}\n"
            f"Choose another version with --kubernetes-version, or {_BY_HAND}"
        ) from None
