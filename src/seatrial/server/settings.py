"""The server's settings: kube-scheduler-simulator's configuration file and variables, and our own keys beside them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from seatrial.base import limits
from seatrial.base.errors import InputError, nearest
from seatrial.server.bodies import one_map
from seatrial.sources.text.documents import documents_of
from seatrial.sources.text.files import File

DEFAULT_FILE = "config.yaml"
KIND = "SimulatorConfiguration"
API_VERSION = "kube-scheduler-simulator-config/v1alpha1"
MAX_SPEED = 1e9
Speed = Annotated[float, Meta(gt=0, le=MAX_SPEED)]


class Settings(Struct, rename="camel", frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 1212
    cors_allowed_origin_list: tuple[str, ...] = ()
    kube_config: str = ""
    kube_scheduler_config_path: str = ""
    external_import_enabled: bool = False
    resource_import_label_selector: dict[str, Any] | None = None
    resource_sync_enabled: bool = False
    replay_enabled: bool = False
    record_file_path: str = ""
    # These are about containers that seatrial has no use for.
    etcd_url: str = field(default="", name="etcdURL")
    kube_api_server_url: str = ""
    kube_api_host: str = ""
    kube_api_port: int = 0
    external_scheduler_enabled: bool = False

    host: str = "127.0.0.1"
    token: str = ""
    allowed_hosts: tuple[str, ...] = ()
    max_body_bytes: Annotated[int, Meta(gt=0)] = limits.BODY_SIZE.most
    context: str = ""
    keep_annotations: tuple[str, ...] = ()
    keep_fields: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    namespace: str = "default"
    repack: bool = False
    seed: int = 0
    as_recorded: bool = False
    start_from: str = field(default="", name="from")
    playing: bool | None = None
    speed: Speed = 1.0
    plugins: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    skip_unknown_plugins: bool = False
    allow_extenders: bool = False
    allowed_extenders: tuple[str, ...] = ()
    backend: Literal["memory", "real"] | None = None
    scheduler_binary: str = ""
    scheduler_args: tuple[str, ...] = ()
    kubernetes_version: str = ""

    @property
    def reads_a_cluster(self) -> bool:
        return self.external_import_enabled or self.resource_sync_enabled


class _SelectorRequirement(Struct, forbid_unknown_fields=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()


class _Selector(Struct, rename="camel", forbid_unknown_fields=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[_SelectorRequirement, ...] = ()


_FIELDS = {each.encode_name: each for each in msgspec.structs.fields(Settings)}
_OTHER_SPELLINGS = {"replayerEnabled": "replayEnabled"}
_VARIABLES = {
    "PORT": "port",
    "CORS_ALLOWED_ORIGIN_LIST": "corsAllowedOriginList",
    "KUBE_SCHEDULER_CONFIG_PATH": "kubeSchedulerConfigPath",
    "EXTERNAL_IMPORT_ENABLED": "externalImportEnabled",
    "RESOURCE_SYNC_ENABLED": "resourceSyncEnabled",
    "REPLAYER_ENABLED": "replayEnabled",
    "RECORD_FILE_PATH": "recordFilePath",
    "SEATRIAL_HOST": "host",
    "SEATRIAL_TOKEN": "token",
}
_TRUTHS = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
_SWITCHES = ("externalImportEnabled", "resourceSyncEnabled", "replayEnabled")
_NAME_LISTS = ("corsAllowedOriginList", "allowedHosts", "allowedExtenders", "keepAnnotations", "keepFields")
_PATHS = ("kubeConfig", "kubeSchedulerConfigPath", "recordFilePath", "sources", "plugins", "hooks", "schedulerBinary")


def find_file() -> str | None:
    """./config.yaml, unless it is some other program's."""
    path = Path(DEFAULT_FILE)
    try:
        head = path.read_bytes().replace(b"\0", b"") if path.is_file() else b""
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    words = (KIND, API_VERSION.partition("/")[0], *_SWITCHES, "corsAllowedOriginList", "kubeSchedulerConfigPath")
    return DEFAULT_FILE if any(word.encode() in head for word in words) else None


def load_settings(path: str | None, environment: Mapping[str, str], flags: Mapping[str, Any]) -> Settings:
    """A flag, by its field's name, overrides a variable, which overrides the file."""
    values = _from_file(path) if path else {}
    for variable, key in _VARIABLES.items():
        if text := environment.get(variable, "").strip():
            values[_FIELDS[key].name] = _from_variable(variable, key, text)
    if environment.get("KUBECONFIG"):
        values["kube_config"] = ""  # It may list several files, which are then found as kubectl finds them.
    settings = Settings(**{**values, **flags})
    _check(settings)
    return settings


def origin_of(url: str) -> str:
    """As a browser sends it."""
    try:
        parts = urlsplit(url.strip().lower())
        if parts.scheme in ("http", "https") and parts.hostname:
            is_usual = parts.port == (80 if parts.scheme == "http" else 443)
            return f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if is_usual else parts.netloc}"
    except ValueError:
        pass
    raise InputError(f"{url[:80]!r} is not an origin; list each one, like http://localhost:3000")


def _from_file(path: str) -> dict[str, Any]:
    written = one_map(path, list(documents_of(File(path))), KIND)
    for key, expected in (("kind", KIND), ("apiVersion", API_VERSION)):
        if (given := written.pop(key, expected)) != expected:
            hint = ", or give this file with --scheduler-config" if given == "KubeSchedulerConfiguration" else ""
            raise InputError(f"{path}: {key} is {str(given)[:80]!r}; write `{key}: {expected}`{hint}")
    values = {}
    for given, value in written.items():
        key = _OTHER_SPELLINGS.get(given, given)
        if key not in _FIELDS:
            meant = nearest(key, _FIELDS, cutoff=0.7)
            hint = f"did you mean {meant}?" if meant else f"the keys are {', '.join(_FIELDS)}"
            raise InputError(f"{path}: the key {key[:80]} is not known; {hint}")
        if value is not None:
            values[_FIELDS[key].name] = _converted(f"{path}: {key}", key, value)
    return values


def _from_variable(variable: str, key: str, text: str) -> Any:
    if key in _SWITCHES:
        if text.lower() not in _TRUTHS:
            raise InputError(f"{variable} is {text[:40]!r}; set it to true or false, or 1 or 0")
        return _TRUTHS[text.lower()]
    return _converted(variable, key, text)


def _converted(where: str, key: str, value: Any) -> Any:
    if isinstance(value, str) and _FIELDS[key].type == tuple[str, ...]:
        value = [each.strip() for each in value.split(",") if each.strip()] if key in _NAME_LISTS else [value]
    elif isinstance(value, str) and key == "backend":
        value = value.lower()
    elif isinstance(value, str) and key == "maxBodyBytes" and (size := re.fullmatch(r"(\d{1,9}) ?([KMG])iB?", value)):
        value = int(size[1]) << 10 * (1 + "KMG".index(size[2]))
    elif type(value) in (int, float) and _FIELDS[key].type is str:
        if key == "kubernetesVersion":
            raise InputError(f'{where} must be in quotes, like "1.30"')
        value = str(value)
    try:
        if key == "resourceImportLabelSelector" and isinstance(value, dict):
            value = {name: each for name, each in value.items() if each is not None}
            msgspec.convert(value, _Selector)
        converted = msgspec.convert(value, _FIELDS[key].type, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").replace("$", key)
        raise InputError(f"{where} cannot be {str(value)[:80]!r}: {problem[0].lower()}{problem[1:]}") from None
    if key in _PATHS:
        return tuple(map(_from_home, converted)) if isinstance(converted, tuple) else _from_home(converted)
    return converted


def _from_home(path: str) -> str:
    """No shell has read the file."""
    return str(Path.home() / path[2:]) if path.startswith("~/") else path


def _check(settings: Settings) -> None:
    if len(enabled := [key for key in _SWITCHES if getattr(settings, _FIELDS[key].name)]) > 1:
        raise InputError(f"{' and '.join(enabled)} exclude each other; turn on only one, in the file or the variables")
    if settings.replay_enabled and not settings.record_file_path:
        raise InputError("replayEnabled needs a recording; set recordFilePath or RECORD_FILE_PATH")
    if settings.resource_sync_enabled and (settings.sources or settings.start_from):
        given = "SOURCE" if settings.sources else "--from"
        raise InputError(f"with resourceSyncEnabled the live cluster is the only source; leave out {given}")
    if not re.fullmatch(r"[!-~]*", settings.token):
        raise InputError("the token must be made of ASCII letters, digits and punctuation, with no spaces")
    for origin in settings.cors_allowed_origin_list:
        try:
            origin_of(origin)
        except InputError as error:
            raise InputError(f"corsAllowedOriginList: {error}") from None
