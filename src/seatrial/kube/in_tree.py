"""The in-tree volume types that the scheduler treats as their CSI drivers' volumes."""

from typing import NamedTuple

from seatrial.kube.objects import BETA_REGION, BETA_ZONE, EMPTY, REGION, ZONE, Obj, annotations_of, labels_of
from seatrial.kube.selectors import NodeTerm, Requirement
from seatrial.kube.volumes import affinity_of

ZONE_SEPARATOR = "__"
MIGRATED_PLUGINS = "storage.alpha.kubernetes.io/migrated-plugins"


class InTree(NamedTuple):
    field: str
    id_field: str
    plugin: str
    driver: str
    zone_key: str = ""
    """The driver's own label for a zone, if migration rewrites a volume's node affinity."""


EBS = InTree(
    "awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"
)
GCE = InTree("gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone")
AZURE = InTree("azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com")
CINDER = InTree(
    "cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org", "topology.cinder.csi.openstack.org/zone"
)
PORTWORX = InTree("portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com")
BY_PLUGIN = {each.plugin: each for each in (EBS, GCE, AZURE, CINDER, PORTWORX)}


def in_tree_type(source: Obj) -> InTree | None:
    """The type of a pod's volume, or of a persistent volume's spec."""
    for each in BY_PLUGIN.values():
        if each.field in source:
            return each
    return None


def migrated_plugins(csi_node: Obj | None) -> str:
    """Plugin names with commas between them."""
    return annotations_of(csi_node).get(MIGRATED_PLUGINS, "") if csi_node else ""


def csi_handle(in_tree: InTree, source: Obj, labels: dict[str, str] = EMPTY) -> str:
    """The name by which the driver knows the disk."""
    disk: str = source[in_tree.field].get(in_tree.id_field, "")
    if in_tree == EBS and disk.startswith("aws://"):
        return disk.rstrip("/").rpartition("/")[2]
    if in_tree != GCE:
        return disk
    zone, *others = _gce_zones(labels)
    place = f"regions/{zone.rpartition('-')[0]}" if others else f"zones/{zone}"
    return f"projects/UNSPECIFIED/{place}/disks/{disk}"


def translation_fault(in_tree: InTree, source: Obj, labels: dict[str, str]) -> str:
    """Why the disk has no CSI form, in upstream's words; empty if it has one."""
    if in_tree == AZURE and (kind := str(source[AZURE.field].get("kind", "Shared"))).lower() != "managed":
        return f"kind({kind}) is not supported in csi migration"
    zones = _gce_zones(labels)
    if in_tree != GCE or len(zones) == 1:
        return ""
    failed = "failed to get region from zones"
    for zone in zones:
        if zone.count("-") != 2:
            return f"{failed}: zone in unexpected format, expected: {{locale}}-{{region}}-{{zone}}, got: {zone}"
    regions = sorted({zone.rpartition("-")[0] + ":{}" for zone in zones})
    return f"{failed}: multiple or no regions gotten from zones, got: map[{' '.join(regions)}]" if regions[1:] else ""


def _gce_zones(labels: dict[str, str]) -> list[str]:
    return (labels.get(BETA_ZONE) or labels.get(ZONE) or "UNSPECIFIED").split(ZONE_SEPARATOR)


def migrated_affinity(in_tree: InTree, volume: Obj) -> tuple[NodeTerm, ...] | None:
    """The volume's node affinity as nodes that have migrated its plugin are held to it."""
    terms, labels = affinity_of(volume), labels_of(volume)
    if not in_tree.zone_key:
        return terms
    required = [requirement for term in terms or () for requirement in term.labels]
    in_affinity = [key for key in (ZONE, BETA_ZONE) if any(each.key == key for each in required)]
    zone_key = next(iter(in_affinity or [key for key in (ZONE, BETA_ZONE) if key in labels]), ZONE)
    renames = {BETA_REGION: REGION} if zone_key == BETA_ZONE else {}
    zones = {zone.strip() for zone in labels.get(zone_key, "").split(ZONE_SEPARATOR)} - {""}
    if any(each.key == zone_key and each.values for each in required):
        renames[zone_key] = in_tree.zone_key
    elif zones:
        in_zones = Requirement(in_tree.zone_key, "In", tuple(sorted(zones)))
        terms = tuple(NodeTerm((*term.labels, in_zones)) for term in terms or [NodeTerm(())])
    if terms is None:
        return None
    return tuple(
        NodeTerm(tuple(each._replace(key=renames.get(each.key, each.key)) for each in term.labels)) for term in terms
    )
