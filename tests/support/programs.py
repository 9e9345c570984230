"""Finds the real Kubernetes programs, and installs them from conda-forge on first use."""

import asyncio
import os
from pathlib import Path

from filelock import FileLock

VERSION = "1.34.3"
PACKAGES = [f"kubernetes-server =={VERSION}", f"kubernetes-client =={VERSION}", "etcd"]


def program(name):
    """The path of etcd, kubectl or a kube-* server: from $KUBEBUILDER_ASSETS if it is there, else from the cache."""
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if assets and (Path(assets) / name).is_file():
        return Path(assets) / name
    return _installed() / "bin" / name


def _installed():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seatrial"
    prefix = cache / f"kubernetes-{VERSION}"
    complete = prefix / ".complete"
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{prefix.name}.lock"):
        if not complete.exists():
            asyncio.run(_install(prefix, downloads=cache / "downloads"))
            complete.touch()
    return prefix


async def _install(prefix, downloads):
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
