"""Finds the connection that kubectl would use."""

import base64
import os
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, quote, urlsplit

import msgspec

from seatrial.base.errors import InputError
from seatrial.client.connection import Connection, FileLogin, Login, bearer, content_of
from seatrial.client.exec_plugin import ExecLogin
from seatrial.client.kubeconfig_file import ClusterEntry, KubeconfigFile, NamedEntry, UserEntry, read_kubeconfig
from seatrial.kube.objects import Obj

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_NAMES_SHOWN = 10
_Files = dict[Path, KubeconfigFile]


def load_connection(kubeconfig: str | None = None, context: str | None = None) -> Connection:
    """From that file, else the files in KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    paths = [Path(os.path.expanduser(kubeconfig))] if kubeconfig else _default_paths()  # noqa: PTH111 (never raises)
    files = {path: read_kubeconfig(path) for path in paths if kubeconfig or os.path.exists(path)}  # noqa: PTH110
    context = context or next((file.current_context for file in files.values() if file.current_context), None)
    if not (context or kubeconfig) and (connection := _in_cluster()):
        return connection
    if not files:
        tried = ", ".join(map(str, paths))
        raise InputError(f"no kubeconfig was found at {tried}; give --kubeconfig, or set KUBECONFIG")
    if context:
        return _from_context(files, context)
    raise InputError(f"{_listed(files)}: no current-context is set; give --context ({_choices(files, 'contexts')})")


def _default_paths() -> list[Path]:
    listed = [Path(part) for part in os.environ.get("KUBECONFIG", "").split(os.pathsep) if part]
    return listed or [Path(os.path.expanduser("~/.kube/config"))]  # noqa: PTH111


def _in_cluster() -> Connection | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and os.path.exists(SERVICE_ACCOUNT / "token")):  # noqa: PTH110
        return None
    origin = "the pod's service account"
    server = _server(f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}", origin)
    return Connection(
        server,
        origin,
        authority=content_of(SERVICE_ACCOUNT / "ca.crt", origin),
        proxy=_proxy_for(server, "", origin),
        login=FileLogin(origin, SERVICE_ACCOUNT / "token", ()),
    )


def _from_context(files: _Files, name: str) -> Connection:
    path, item = _find(files, "contexts", name)
    context, origin = item.context, f'{path}, context "{name}"'
    cluster_path, item = _find(files, "clusters", context.cluster)
    cluster = item.cluster
    connection = _to_cluster(cluster, cluster_path, f'{cluster_path}, cluster "{context.cluster}"')
    if not context.user:
        return replace(connection, origin=origin)
    path, item = _find(files, "users", context.user)
    user_origin = f'{path}, user "{context.user}"'
    connection = replace(connection, origin=origin, impersonation=_impersonation(item.user, user_origin))
    if connection.server.startswith("http:"):
        return connection  # kubectl sends no credentials in the clear.
    return replace(connection, login=_login(item.user, path, user_origin, _cluster_info(cluster, connection)))


def _find(files: _Files, section: str, name: str) -> tuple[Path, NamedEntry]:
    """The first file to define a name defines all of it."""
    for path, file in files.items():
        for item in getattr(file, section):
            if item.name == name:
                return path, item
    raise InputError(f'{_listed(files)}: there is no {section[:-1]} "{name}" ({_choices(files, section)})')


def _listed(files: _Files) -> str:
    return ", ".join(map(str, files))


def _choices(files: _Files, section: str) -> str:
    names = sorted({item.name for file in files.values() for item in getattr(file, section)})
    shown = names[:_NAMES_SHOWN] + ["..."] * (len(names) > _NAMES_SHOWN)
    return f"{section}: {', '.join(shown) or 'none'}"


def _to_cluster(cluster: ClusterEntry, path: Path, origin: str) -> Connection:
    server = _server(cluster.server, origin)
    authority = _material(
        "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data, path, origin
    )
    if authority and cluster.insecure_skip_tls_verify:
        raise InputError(f"{origin} has both a certificate authority and insecure-skip-tls-verify; remove one")
    return Connection(
        server,
        authority=content_of(authority, origin) if authority else None,
        insecure=cluster.insecure_skip_tls_verify,
        server_name=cluster.tls_server_name or None,
        proxy=_proxy_for(server, cluster.proxy_url, origin),
    )


def _server(given: str, origin: str) -> str:
    with suppress(ValueError):
        url = urlsplit(given.strip() if "://" in given else f"http://{given.strip()}")
        if url.username is not None:
            raise InputError(f"{origin}: take the user name and password out of the server's URL")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"
    raise InputError(f"{origin}: server must be a URL such as https://host:6443")


def _material(setting: str, file: str, data: str, kubeconfig: Path, origin: str) -> bytes | Path | None:
    if file and data:
        raise InputError(f"{origin} has both {setting} and {setting}-data; remove one")
    if not data:
        return _beside(kubeconfig, file) if file else None
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        text = "is not base64; if it came from `kubectl config view`, add --raw"
        raise InputError(f"{origin}: {setting}-data {text}") from None


def _beside(kubeconfig: Path, file: str) -> Path:
    return kubeconfig.absolute().parent / file


def _login(user: UserEntry, path: Path, origin: str, cluster_info: Obj) -> Login:
    certificate = _material("client-certificate", user.client_certificate, user.client_certificate_data, path, origin)
    key = _material("client-key", user.client_key, user.client_key_data, path, origin)
    if certificate and not key:
        raise InputError(f"{origin} has a client certificate but no client-key")
    authorization = _authorization(user, path, origin)
    if user.exec and not (authorization or certificate):
        entry = user.exec
        if os.sep in entry.command or "/" in entry.command:
            entry = msgspec.structs.replace(entry, command=str(_beside(path, entry.command)))
        return ExecLogin(origin, entry, cluster_info)
    return FileLogin(origin, authorization, (certificate, key) if certificate and key else ())


def _authorization(user: UserEntry, path: Path, origin: str) -> str | Path | None:
    if user.username or user.password:
        if user.token or user.token_file:
            raise InputError(f"{origin} has both a token and a password; remove one")
        return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    if user.token_file and (not user.token or _beside(path, user.token_file).exists()):
        return _beside(path, user.token_file)
    if user.token:
        return bearer(user.token, origin)
    if provider := user.auth_provider:
        if provider.name == "oidc" and provider.config.get("id-token"):
            return bearer(provider.config["id-token"], origin)
        raise InputError(f'{origin}: the auth-provider "{provider.name}" is not supported; use an exec plugin')
    return None


def _impersonation(user: UserEntry, origin: str) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.as_user:
        headers.append(("Impersonate-User", user.as_user))
    elif headers:
        raise InputError(f"{origin}: as-uid, as-groups and as-user-extra need a user in `as`")
    if not all(value.isprintable() for _, value in headers):
        raise InputError(f"{origin}: the names to impersonate must each be one line of text")
    return tuple(headers)


def _cluster_info(cluster: ClusterEntry, connection: Connection) -> Obj:
    """What an exec plugin is told of the cluster, if it asks."""
    configs = (each.extension for each in cluster.extensions if each.name == "client.authentication.k8s.io/exec")
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": connection.authority,
        "proxy-url": connection.proxy,
        "disable-compression": cluster.disable_compression,
    }
    return {**{key: value for key, value in info.items() if value}, "config": next(configs, None)}


def _proxy_for(server: str, proxy_url: str, origin: str) -> str | None:
    """By the rules that kubectl follows."""
    if proxy_url:
        return _checked_proxy(proxy_url, f"{origin}: proxy-url")
    url = urlsplit(server)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = _variable(variable)
    rules = filter(None, map(str.strip, _variable("NO_PROXY").lower().split(",")))
    if not proxy or _is_loopback(url.hostname or "") or any(_exempts(rule, url) for rule in rules):
        return None
    return _checked_proxy(proxy if "://" in proxy else f"http://{proxy}", variable)


def _checked_proxy(proxy: str, setting: str) -> str:
    with suppress(ValueError):
        url = urlsplit(proxy)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return proxy
    raise InputError(f"{setting} must be an http:// or https:// URL; for a SOCKS proxy, go through `kubectl proxy`")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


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
