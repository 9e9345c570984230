"""The fields of one kubeconfig file."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from seatrial.base.errors import InputError, LimitError
from seatrial.sources.text.documents import read_documents

_OWN_WORDS = re.compile(r": (not valid YAML: it (is|has) |it begins with a comment|this is not plain UTF-8)")
"""Causes that are named without quoting the file."""


class Extension(Struct):
    name: str = ""
    extension: Any = None


class ClusterEntry(Struct, rename="kebab"):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = field(default_factory=list)


class Variable(Struct):
    name: str
    value: str = ""


class ExecEntry(Struct, rename="camel"):
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: list[Variable] = field(default_factory=list)
    api_version: str = ""
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = ""


class AuthProvider(Struct):
    name: str = ""
    config: dict[str, str] = field(default_factory=dict)


class UserEntry(Struct, rename="kebab"):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = field(default_factory=list)
    as_user_extra: dict[str, list[str]] = field(default_factory=dict)
    auth_provider: AuthProvider | None = None
    exec: ExecEntry | None = None


class ContextEntry(Struct):
    cluster: str = ""
    user: str = ""


class NamedEntry(Struct):
    """An item of any of the three lists."""

    name: str = ""
    cluster: ClusterEntry = field(default_factory=ClusterEntry)
    user: UserEntry = field(default_factory=UserEntry)
    context: ContextEntry = field(default_factory=ContextEntry)


class KubeconfigFile(Struct, rename="kebab"):
    kind: str = "Config"
    current_context: str = ""
    clusters: list[NamedEntry] = field(default_factory=list)
    users: list[NamedEntry] = field(default_factory=list)
    contexts: list[NamedEntry] = field(default_factory=list)


def read_kubeconfig(path: Path) -> KubeconfigFile:
    try:
        file = msgspec.convert(_without_nulls(_document(path)), KubeconfigFile)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a kubeconfig: {error}") from None
    if file.kind != "Config":
        raise InputError(f"{path} is not a kubeconfig: its kind is {file.kind[:60]!r}, not Config")
    for section in ("clusters", "users", "contexts"):
        seen = set()
        for item in getattr(file, section):
            if item.name in seen:
                raise InputError(f'{path}: two of its {section} are named "{item.name}"; remove or rename one')
            seen.add(item.name)
    return file


def _document(path: Path) -> Any:
    try:
        _, document = next(read_documents(path), (0, {}))
    except LimitError:
        raise
    except InputError as error:
        # A parser's account of a fault may quote the text there, which may be a password.
        where = re.match(r".*?, line \d+", str(error))
        if where and not _OWN_WORDS.match(str(error), where.end()):
            raise InputError(f"{where[0]}: not valid YAML or JSON; check its indentation and quotes") from None
        raise
    if isinstance(document, str) and ":\u00a0" in document:
        raise InputError(f"{path} has no-break spaces, as text copied from a web page does; replace them with spaces")
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a kubeconfig: it has no lines such as `clusters:` and `contexts:`")
    return document


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
