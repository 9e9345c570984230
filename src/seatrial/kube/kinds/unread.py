"""The types of the fields of Kubernetes 1.34 that seatrial does not read, and the notation for such fields.

A field is written `name:type`, or `name` for text. `name!` is required, and exactly one of a map's `^name` fields
must be set. A type is one of `server.strict.formats.SCALARS`, choices like `A|B`, a list `[type]`, a map `{type}`, or
a name from this table. `+Name` stands for that entry's fields. A field of the type `elsewhere` exists only in other
releases. `--anonymize` drops a field unless `=rule` follows it.
"""

from functools import cache
from typing import NamedTuple

from seatrial.kube.field_schema import FieldSchema, Record

_OF_CONTAINERS = {
    "ClaimUse": "name! request",
    "Variable": "name!:variable value valueFrom:ValueSource",
    "ValueSource": """^configMapKeyRef:KeyRef ^secretKeyRef:KeyRef ^fieldRef:FieldRef ^resourceFieldRef:ResourceRef
        fileKeyRef:FileKeyRef""",
    "KeyRef": "name!:domain key!:filename optional:flag",
    "FieldRef": "apiVersion:v1| fieldPath!",
    "ResourceRef": "containerName resource!:exposed divisor:quantity",
    "FileKeyRef": "key! path! volumeName! optional:flag",
    "EnvSource": "^configMapRef:WholeRef ^secretRef:WholeRef prefix:variable",
    "WholeRef": "name!:prefix optional:flag",
    "ResizePolicy": "resourceName!:cpu|memory restartPolicy!:NotRequired|RestartContainer",
    "RestartRule": "action exitCodes:ExitCodes",
    "ExitCodes": "operator values:[int]",
    "Mount": """name! mountPath! readOnly:flag recursiveReadOnly:Disabled|IfPossible|Enabled subPath:relative
        subPathExpr:relative mountPropagation:None|HostToContainer|Bidirectional""",
    "Device": "name! devicePath!",
    "Actions": "^exec:Exec ^httpGet:HttpGet",
    "Probe": """+Actions ^tcpSocket:TcpSocket ^grpc:Grpc initialDelaySeconds:count timeoutSeconds:count
        periodSeconds:count successThreshold:count failureThreshold:count terminationGracePeriodSeconds:positive""",
    "Lifecycle": "postStart:Hook preStop:Hook stopSignal",
    "Hook": "+Actions ^tcpSocket:TcpSocket ^sleep:Sleep",
    "Exec": "command!:[text]",
    "HttpGet": "+TcpSocket path scheme:HTTP|HTTPS httpHeaders:[Header]",
    "Header": "name!:header value",
    "TcpSocket": "host port!:target",
    "Grpc": "port!:port service",
    "Sleep": "seconds:long",
    "Security": """runAsUser:id runAsGroup:id runAsNonRoot:flag seLinuxOptions:SELinux seccompProfile:Profile
        appArmorProfile:Profile windowsOptions:Windows""",
    "ContainerSecurity": """+Security privileged:flag allowPrivilegeEscalation:flag readOnlyRootFilesystem:flag
        capabilities:Capabilities procMount:Default|Unmasked""",
    "Capabilities": "add:[text] drop:[text]",
    "SELinux": "user role type level",
    "Profile": "type!:Localhost|RuntimeDefault|Unconfined localhostProfile",
    "Windows": "gmsaCredentialSpec gmsaCredentialSpecName:domain hostProcess:flag runAsUserName",
}
_OF_PODS = {
    "PodSecurity": """+Security fsGroup:id fsGroupChangePolicy:Always|OnRootMismatch supplementalGroups:[id]
        supplementalGroupsPolicy:Merge|Strict seLinuxChangePolicy:Recursive| sysctls:[Sysctl]""",
    "Sysctl": "name!:sysctl value",
    "Name": "name",
    "HostAlias": "ip!:ip hostnames:[domain]",
    "Dns": "nameservers:[ip] searches:[search] options:[DnsOption]",
    "DnsOption": "name! value",
    "ReadinessGate": "conditionType!:key",
    "OS": "name!:linux|windows",
}
_OF_VOLUMES = {
    "EmptyDir": "medium sizeLimit:size",
    "HostPath": "path!:forward type:Directory|DirectoryOrCreate|File|FileOrCreate|Socket|CharDevice|BlockDevice",
    "Keys": "items:[KeyFile] optional:flag",
    "KeyFile": "key! path!:relative mode:mode",
    "SecretVolume": "+Keys secretName! defaultMode:mode",
    "ConfigMapVolume": "+NamedKeys defaultMode:mode",
    "NamedKeys": "+Keys name!",
    "Downward": "items:[DownwardFile]",
    "DownwardVolume": "+Downward defaultMode:mode",
    "DownwardFile": "path!:relative ^fieldRef:FieldRef ^resourceFieldRef:ResourceRef mode:mode",
    "Projected": "sources:[Projection] defaultMode:mode",
    "Projection": """configMap:NamedKeys secret:NamedKeys downwardAPI:Downward serviceAccountToken:Token
        clusterTrustBundle:any podCertificate:any""",
    "Token": "path!:relative audience expirationSeconds:lifetime",
    "GitRepo": "repository! revision directory:relative",
    "Local": "path!:forward fsType",
    "Nfs": "server! path!:absolute readOnly:flag",
    "Disk": "fsType readOnly:flag",
    "SecretName": "name namespace",
    "Csi": "+Disk volumeAttributes:{text} nodePublishSecretRef:SecretName",
    "CsiSecrets": """controllerExpandSecretRef:SecretName controllerPublishSecretRef:SecretName
        nodeExpandSecretRef:SecretName nodeStageSecretRef:SecretName""",
    "Gluster": "endpoints! endpointsNamespace path! readOnly:flag",
    "Flex": "+Disk driver! options:{text} secretRef:SecretName",
    "Ceph": "monitors!:[text] path user secretFile secretRef:SecretName readOnly:flag",
    "Flocker": "^datasetName ^datasetUUID",
    "FibreChannel": "+Disk ^targetWWNs:[text] ^wwids:[text] lun:count",
    "Quobyte": "registry! volume! user group tenant readOnly:flag",
    "Photon": "pdID! fsType",
    "ScaleIO": """+Disk gateway! system! volumeName! protectionDomain storageMode storagePool sslEnabled:flag
        secretRef:SecretName""",
    "StorageOS": "+Disk volumeName! volumeNamespace secretRef:Reference",
    "DataSource": "apiGroup:domain kind! name!",
    "DataSourceRef": "+DataSource namespace",
    "TokenRequest": "audience expirationSeconds:lifetime",
}
_OF_SERVICES = {
    "Affinity": "clientIP:Timeout",
    "Timeout": "timeoutSeconds:int",
}
_OF_STATUSES = {
    "ConditionTimes": "lastHeartbeatTime:time lastProbeTime:time lastUpdateTime:time=plain observedGeneration:long",
    "Condition": "+ConditionTimes lastTransitionTime:time type status reason message",
    "Address": "ip",
    "NodeAddress": "type address",
    "NodeConfig": "configMap:any",
    "NodeConfigStatus": "active:NodeConfig assigned:NodeConfig lastKnownGood:NodeConfig error",
    "NodeFeatures": "supplementalGroupsPolicy:flag",
    "DaemonEndpoints": "kubeletEndpoint:any",
    "RuntimeHandler": "name features:{flag}",
    "Attached": "name devicePath",
    "ServiceStatus": "conditions:[Condition] loadBalancer:any",
}
UNREAD = {
    **_OF_CONTAINERS,
    **_OF_PODS,
    **_OF_VOLUMES,
    **_OF_SERVICES,
    **_OF_STATUSES,
    "Reference": "apiVersion kind namespace name uid resourceVersion fieldPath",
    "ManagedFields": "apiVersion manager operation subresource time:time fieldsType fieldsV1:any",
}


class Field(NamedTuple):
    type: FieldSchema | str
    """A schema if seatrial reads it, and has checked it as it does for any source."""
    is_required: bool = False
    is_alternative: bool = False
    rule: str = ""


@cache
def fields_of(record: Record | str) -> dict[str, Field]:
    if isinstance(record, str):
        return _parsed(UNREAD[record])
    return {name: Field(shape) for name, shape in record.fields.items()} | _parsed(record.unread or "")


def _parsed(notation: str) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for word in notation.removeprefix("...").split():
        typed, _, rule = word.partition("=")
        name, _, written = typed.partition(":")
        if word.startswith("+"):
            fields |= fields_of(word[1:])
        elif written != "elsewhere":
            fields[name.strip("^!")] = Field(written or "text", name.endswith("!"), name.startswith("^"), rule)
    return fields
