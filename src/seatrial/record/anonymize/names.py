"""The new names. They are numbered, so that nothing of an old name can be worked out from its new one.

Everything is renamed twice. The first pass only gathers the old names; `settle` then numbers those of each sort in
their order, so that whatever sorts by name, or compares labels with Gt and Lt, comes out as before.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence

from seatrial.kube.defaults.quotas import is_standard
from seatrial.kube.in_tree import ZONE_SEPARATOR
from seatrial.kube.kinds import ALL_KINDS
from seatrial.kube.pods import DEFAULT_SCHEDULER
from seatrial.kube.quota_usage import OF_CLASS
from seatrial.kube.resources import is_extended
from seatrial.kube.selectors import is_int64
from seatrial.record.anonymize import public
from seatrial.record.anonymize.images import ImageSizes
from seatrial.record.anonymize.times import TimeShift

_FORMS = {
    "zone": "z{}",
    "uid": "a0000000-0000-4000-8000-{:0>12}",  # Unlike any that a simulation makes up.
    "owner-kind": "Kind{}",
    "condition": "Condition{}",
    "iqn": "iqn.2000-01.com.example:disk-{}",
}
_GCE_HANDLE = re.compile(r"projects/UNSPECIFIED/(zones|regions)/([^/]+)/disks/([^/]+)")
_ANY_ADDRESS = "0.0.0.0"


class Names:
    def __init__(self) -> None:
        self.times, self.images = TimeShift(), ImageSizes()
        self.stateful_sets: set[str] = set()
        self.cron_jobs: set[str] = set()
        self.template_hashes: set[str] = set()
        self.claim_stems: dict[str, tuple[str, str]] = {}
        """By what a StatefulSet's claims are called before their ordinal, the template and the set."""
        self.ephemeral_claims: dict[str, tuple[str, str]] = {}
        """By name, the pod and its volume."""
        self.compared_keys: set[str] = set()
        self._tables: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._composed: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._integers: defaultdict[str, set[str]] = defaultdict(set)
        self._ranks: dict[str, dict[str, str]] = {}

    def settle(self) -> None:
        for sort, table in self._tables.items():
            width = len(str(len(table)))
            table |= {old: _numbered(sort, f"{number:0{width}}") for number, old in enumerate(sorted(table), 1)}
        self._ranks = {key: _ranked(self._integers[key]) for key in self.compared_keys - public.COUNTING_KEYS}
        self._composed.clear()
        self.times.settle()
        self.images.settle()

    def mapping(self) -> dict[str, dict[str, str]]:
        """For each sort of name, the old name of each new one."""
        sorts = {sort: self._tables[sort] | self._composed[sort] for sort in sorted({*self._tables, *self._composed})}
        sorts |= {f"numbers of {self.key(key)}": ranks for key, ranks in sorted(self._ranks.items())}
        shown = {sort: table for sort, table in sorts.items() if table}
        turned = {sort: dict(sorted((new, old) for old, new in table.items())) for sort, table in shown.items()}
        return turned | {"time": self.times.mapping()}

    def known(self, text: str, sorts: Sequence[str]) -> str | None:
        """The new name, if the text was met as a name of one of these sorts."""
        sort = next((sort for sort in sorts if text in self._tables[sort]), None)
        return sort and (self.resource(text) if sort == "resource" else self.of(sort, text))

    def of(self, sort: str, old: str, kept: Container[str] = ()) -> str:
        if not old or old in kept:
            return old
        table = self._tables[sort]
        return table.get(old) or table.setdefault(old, _numbered(sort, str(len(table) + 1)))

    def node(self, old: str) -> str:
        return self.of("node", old)

    def namespace(self, old: str) -> str:
        return self.of("namespace", old, public.NAMESPACES)

    def uid(self, old: str) -> str:
        return self.of("uid", old)

    def key(self, old: str) -> str:
        """Of a label or a taint."""
        return self.of("key", old, public.KEYS)

    def pod_key(self, old: str) -> str:
        namespace, _, name = old.partition("/")
        return f"{self.namespace(namespace)}/{self.pod(name)}"

    def pod(self, old: str) -> str:
        stem, _, ordinal = old.rpartition("-")
        if stem in self.stateful_sets and ordinal.isdecimal():
            return self._made("pod", old, f"{self.workload(stem)}-{ordinal}")
        return self.of("pod", old)

    def workload(self, old: str) -> str:
        stem, _, ending = old.rpartition("-")
        if stem and ending in self.template_hashes:
            return self._made("workload", old, f"{self.workload(stem)}-{self.of('hash', ending)}")
        if stem in self.cron_jobs and (minute := self.times.minute(ending)):
            return self._made("workload", old, f"{self.workload(stem)}-{minute}")
        return self.of("workload", old)

    def revision(self, old: str) -> str:
        """A StatefulSet's pods have the whole name as a label, and a DaemonSet's its end."""
        stem, _, ending = old.rpartition("-")
        if stem in self.stateful_sets or not stem:
            return self.of("hash", old)
        return self._made("revision", old, f"{self.workload(stem)}-{self.of('hash', ending)}")

    def claim(self, old: str) -> str:
        stem, _, ordinal = old.rpartition("-")
        if old in self.ephemeral_claims:
            pod, volume = self.ephemeral_claims[old]
            return self._made("claim", old, f"{self.pod(pod)}-{self.of('mount', volume)}")
        if stem in self.claim_stems and ordinal.isdecimal():
            template, owner = self.claim_stems[stem]
            return self._made("claim", old, f"{self.of('mount', template)}-{self.workload(owner)}-{ordinal}")
        return self.of("claim", old)

    def volume(self, old: str) -> str:
        """One that was provisioned is known by its claim's UID."""
        if old.startswith("pvc-") and old[4:] in self._tables["uid"]:
            return self._made("volume", old, f"pvc-{self.uid(old[4:])}")
        return self.of("volume", old)

    def driver(self, old: str) -> str:
        if "/" in old and old not in public.DRIVERS:  # No CSI driver has such a name.
            return self._made("driver", old, f"example.com/{self.of('driver', old)}")
        return self.of("driver", old, public.DRIVERS)

    def disk(self, old: str) -> str:
        """An in-tree volume and its CSI handle may be one disk."""
        if old.startswith("aws://"):
            place, _, disk = old.removeprefix("aws://").rstrip("/").rpartition("/")
            return f"aws://{self.zone(place)}/{self.disk(disk)}{'/' * old.endswith('/')}"
        if found := _GCE_HANDLE.fullmatch(old):
            return f"projects/UNSPECIFIED/{found[1]}/{self.zone(found[2])}/disks/{self.disk(found[3])}"
        return f"vol-{self.of('disk', old)}" if old.startswith("vol-") else self.of("disk", old)

    def zone(self, old: str) -> str:
        """Part by part: a volume's label may list several zones, and a zone's name begins with its region's."""
        zones = (zone.strip().split("-") for zone in old.split(ZONE_SEPARATOR))
        new = ("-".join(self.of("zone", part, ("UNSPECIFIED",)) for part in parts) for parts in zones)
        return self._made("zone", old, ZONE_SEPARATOR.join(new))

    def image(self, old: str) -> str:
        """An image with no tag is the one with the tag `latest`."""
        if old.rfind(":") <= old.rfind("/"):
            return self.of("image", old)
        repository, _, tag = old.rpartition(":")
        return self._made("image", old, f"{self.of('image', repository)}:{self.of('tag', tag, ('latest',))}")

    def resource(self, old: str) -> str:
        """The form of a name decides whether the scheduler counts it, and in which group it is."""
        if public.RESOURCES.fullmatch(old):
            return old
        if is_extended(old):
            prefix = self.resource_group(old.partition("/")[0]) + "/"
        elif "kubernetes.io/" in old:
            prefix = "kubernetes.io/"
        else:
            prefix = next((each for each in ("attachable-volumes-", "hugepages-") if old.startswith(each)), "")
        return self._made("resource", old, prefix + self.of("resource", old))

    def resource_group(self, old: str) -> str:
        return old if old in ("nvidia.com", "amd.com") else f"{self.of('vendor', old)}.example"

    def quota_resource(self, old: str) -> str:
        storage_class, of_class, resource = old.partition(OF_CLASS)
        if of_class:
            return self.of("storage-class", storage_class) + OF_CLASS + self.quota_resource(resource)
        if old in public.COUNTS or (is_standard(old) and "hugepages-" not in old):
            return old
        if old.startswith("count/"):
            return f"count/{self.of('counted', old)}.example.com"
        prefix = next((each for each in ("requests.", "limits.") if old.startswith(each)), "")
        return prefix + self.resource(old.removeprefix(prefix))

    def address(self, old: str) -> str:
        if old in ("", _ANY_ADDRESS):
            return old
        number = int(self.of("address", old).rpartition("-")[2])
        return self._made("address", old, f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}")

    def value(self, key: str, old: str) -> str:
        """Of the label or taint with that old key."""
        if not old or (key in public.COUNTING_KEYS and old.isdecimal()):
            return old
        if is_int64(old):
            self._integers[key].add(old)
            if old in self._ranks.get(key, ()):
                return self._ranks[key][old]
        if key in public.ZONE_KEYS:
            return self.zone(old)
        match key.removeprefix("batch.kubernetes.io/"):
            case "kubernetes.io/hostname":
                return self.node(old)
            case "kubernetes.io/metadata.name":
                return self.namespace(old)
            case "statefulset.kubernetes.io/pod-name":
                return self.pod(old)
            case "job-name":
                return self.workload(old)
            case "controller-uid":
                return self.uid(old)
            case "scheduling.x-k8s.io/pod-group":
                return self.of("group", old)
            case "pod-template-hash" | "controller-revision-hash":
                return self.of("hash", old)
        return self.of("value", old, public.PLATFORMS if key in public.PLATFORM_KEYS else ("true", "false"))

    def name(self, kind: str, old: str) -> str:
        """Of an object of that kind, or of what a reference to that kind names."""
        return renamer(_SORTS.get(kind, "workload"))(self, old)

    def _made(self, sort: str, old: str, new: str) -> str:
        self._composed[sort][old] = new
        return new


_SORTS = {kind.name: kind.renamed for kind in ALL_KINDS.values() if kind.renamed}
_COMPOSED = {
    "address": Names.address,
    "claim": Names.claim,
    "disk": Names.disk,
    "driver": Names.driver,
    "image": Names.image,
    "pod": Names.pod,
    "quota-resource": Names.quota_resource,
    "resource": Names.resource,
    "revision": Names.revision,
    "volume": Names.volume,
    "workload": Names.workload,
}
"""The sorts whose names have parts that matter."""
_PUBLIC: dict[str, Container[str]] = {
    "condition": public.CONDITIONS,
    "key": public.KEYS,
    "metric": ("cpu", "memory"),
    "namespace": public.NAMESPACES,
    "pool": ("rbd",),
    "priority-class": public.PRIORITY_CLASSES,
    "scheduler": (DEFAULT_SCHEDULER,),
}


def renamer(sort: str) -> Callable[[Names, str], str]:
    """Any word makes a sort. Its names are numbered, but for those that are public."""
    kept = _PUBLIC.get(sort, ())
    return _COMPOSED.get(sort) or (lambda names, old: names.of(sort, old, kept))


def _numbered(sort: str, number: str) -> str:
    return _FORMS.get(sort, f"{sort}-{{}}").format(number)


def _ranked(texts: set[str]) -> dict[str, str]:
    """7 and 007 are equal as numbers and differ as text, and so are their ranks."""
    ranks = {number: rank for rank, number in enumerate(sorted({int(text) for text in texts}), 1)}
    spellings: Counter[int] = Counter()
    ranked = {}
    for text in sorted(texts):
        ranked[text] = "0" * spellings[int(text)] + str(ranks[int(text)])
        spellings[int(text)] += 1
    return ranked
