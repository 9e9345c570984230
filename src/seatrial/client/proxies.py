"""Which proxy a server is reached through, by the rules that kubectl follows."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from seatrial.base.errors import InputError


def proxy_for(server: str, proxy_url: str, origin: str) -> str | None:
    if proxy_url:
        return _checked(proxy_url, f"{origin}: proxy-url")
    url = urlsplit(server)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = _variable(variable)
    if not proxy or _is_loopback(url.hostname or "") or any(_exempts(rule, url) for rule in _rules()):
        return None
    return _checked(proxy if "://" in proxy else f"http://{proxy}", variable)


def _checked(proxy: str, setting: str) -> str:
    with suppress(ValueError):
        url = urlsplit(proxy)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return proxy
    raise InputError(f"{setting} must be an http:// or https:// URL; for a SOCKS proxy, go through `kubectl proxy`")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _rules() -> list[str]:
    return [rule for part in _variable("NO_PROXY").lower().split(",") if (rule := part.strip())]


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _exempts(rule: str, url: SplitResult) -> bool:
    host = url.hostname or ""
    if rule == "*":
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(rule, strict=False)
    name, colon, port = rule.rpartition(":")
    if not colon:
        name = rule
    elif port != str(url.port or (443 if url.scheme == "https" else 80)):
        return False
    name = name.strip("[]").removeprefix("*")
    return host.endswith(name) if name.startswith(".") else host == name or host.endswith(f".{name}")
