"""The Pod Security Standards that a namespace's label has the API server enforce."""

from collections.abc import Iterator
from typing import Any

from seatrial.kube.objects import EMPTY, Obj, labels_of

ENFORCE = "pod-security.kubernetes.io/enforce"
_USUAL_CAPABILITIES = """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP
    SETUID SYS_CHROOT""".split()  # noqa: SIM905
_SAFE_SYSCTLS = """kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports
    net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range net.ipv4.tcp_syncookies net.ipv4.tcp_fin_timeout
    net.ipv4.tcp_keepalive_time net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_rmem
    net.ipv4.tcp_wmem""".split()  # noqa: SIM905
_SELINUX_TYPES = (None, "", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SAFE_VOLUMES = frozenset(
    "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret".split()  # noqa: SIM905
)


def violations(namespace: Obj, pod: Obj) -> list[str]:
    """The fields of a pod or template that the namespace's level forbids. An unknown level is the strictest."""
    level = labels_of(namespace).get(ENFORCE, "privileged")
    if level == "privileged":
        return []
    spec = pod["spec"]
    containers = [*spec.get("initContainers", ()), *spec.get("containers", ())]
    found = [
        *_beyond_baseline(spec, containers),
        *(() if level == "baseline" else _beyond_restricted(spec, containers)),
    ]
    return list(dict.fromkeys(found))


def _beyond_baseline(spec: Obj, containers: list[Obj]) -> Iterator[str]:
    yield from (name for name in ("hostNetwork", "hostPID", "hostIPC") if spec.get(name))
    yield from ("hostPath" for volume in spec.get("volumes", ()) if "hostPath" in volume)
    yield from ("hostPort" for each in containers for port in each.get("ports", ()) if port.get("hostPort"))
    if any(_at(each, "name") not in _SAFE_SYSCTLS for each in _list(spec, "securityContext", "sysctls")):
        yield "sysctls"
    for context in (_at(each, "securityContext") for each in (spec, *containers)):
        labels = _at(context, "seLinuxOptions")
        faults = {
            "privileged": _at(context, "privileged"),
            "hostProcess": _at(context, "windowsOptions", "hostProcess"),
            "capabilities": any(each not in _USUAL_CAPABILITIES for each in _list(context, "capabilities", "add")),
            "procMount": _at(context, "procMount") == "Unmasked",
            "seccompProfile": _at(context, "seccompProfile", "type") == "Unconfined",
            "appArmorProfile": _at(context, "appArmorProfile", "type") == "Unconfined",
            "seLinuxOptions": _at(labels, "type") not in _SELINUX_TYPES or _at(labels, "user") or _at(labels, "role"),
        }
        yield from (name for name, is_fault in faults.items() if is_fault)


def _beyond_restricted(spec: Obj, containers: list[Obj]) -> Iterator[str]:
    yield from (kind for volume in spec.get("volumes", ()) for kind in volume if kind not in _SAFE_VOLUMES)
    shared, is_linux = _at(spec, "securityContext"), _at(spec, "os", "name") != "windows"
    for own in (_at(each, "securityContext") for each in containers):
        non_root = (_at(own, "runAsNonRoot"), _at(shared, "runAsNonRoot"))
        adds = any(each != "NET_BIND_SERVICE" for each in _list(own, "capabilities", "add"))
        faults = {
            "allowPrivilegeEscalation": is_linux and _at(own, "allowPrivilegeEscalation") is not False,
            "capabilities": is_linux and (adds or "ALL" not in _list(own, "capabilities", "drop")),
            "runAsNonRoot": False in non_root or True not in non_root,
            "runAsUser": 0 in (_at(own, "runAsUser"), _at(shared, "runAsUser")),
            "seccompProfile": is_linux and not (_at(own, "seccompProfile") or _at(shared, "seccompProfile")),
        }
        yield from (name for name, is_fault in faults.items() if is_fault)


def _at(value: Any, *path: str) -> Any:
    """The types of these fields have not been checked."""
    for name in path:
        value = (value if isinstance(value, dict) else EMPTY).get(name)
    return value


def _list(value: Any, *path: str) -> list[Any]:
    found = _at(value, *path)
    return found if isinstance(found, list) else []
