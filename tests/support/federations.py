"""A hub with members, which a test edits and looks into between moments."""

from seatrial import Simulation
from seatrial.base.warnings import Warnings
from seatrial.kube.admission import admit
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import condition_of, edited, key_of
from seatrial.kube.times import SECOND
from seatrial.multicluster.hub.actors import federated_hpa_actors, propagation_actors
from seatrial.multicluster.hub.karmada import BINDING, ENABLED, HPA
from seatrial.multicluster.hub.memory_link import MemoryLink
from seatrial.multicluster.hub.ports import FederationOptions
from seatrial.run.simulation import engine_of
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.support import fleets

WEB, WEB_HPA = "shop/web", "shop/web-hpa"


def policy(how=None, kinds=("Deployment",), name="web", affinity=None, **spec):
    """`how` is static weights by member, or the name of another strategy."""
    if isinstance(how, dict):
        entries = [{"targetCluster": {"clusterNames": [each]}, "weight": weight} for each, weight in how.items()]
        scheduling = {"weightPreference": {"staticWeightList": entries}}
    else:
        scheduling = {
            None: {},
            "Duplicated": {"replicaSchedulingType": "Duplicated"},
            "Dynamic": {"weightPreference": {"dynamicWeight": "AvailableReplicas"}},
            "Aggregated": {"replicaDivisionPreference": "Aggregated"},
        }[how]
    selectors = [{"apiVersion": "autoscaling/v2" if kind == HPA else "apps/v1", "kind": kind} for kind in kinds]
    placement = {"replicaScheduling": scheduling} | ({"clusterAffinity": affinity} if affinity else {})
    spec = {"resourceSelectors": selectors, "placement": placement, **spec}
    return {**fleets.policy(), "metadata": fleets.meta(name), "spec": spec}


def hpa(least=2, most=10, *, labelled=True, name="web-hpa", kind="Deployment"):
    """One pod for each 250m of load."""
    target = {"apiVersion": "apps/v1", "kind": kind, "name": "web"}
    plain = edited(fleets.hpa(most), "spec", minReplicas=least, scaleTargetRef=target)
    return edited(plain, "metadata", name=name, labels={ENABLED: "true"} if labelled else None)


def deployment(replicas=2, image="app", kind="Deployment"):
    workload = fleets.deployment(replicas)
    workload["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return {**workload, "kind": kind}


def load(cluster, pods_at):
    """Enough in one member for so many pods, by the second."""
    made = fleets.load({second: f"{pods * 250}m" for second, pods in pods_at.items()}, cluster=cluster)
    return edited(made, "metadata", name=cluster)


class Clusters:
    kind = "Deployment"

    def apply(self, obj, member=None):
        """As `kubectl apply` does, it keeps the status and the finalizers."""
        cluster = self.members[member] if member else self.hub
        old = cluster.get(kind_of(obj), key_of(obj))
        if old is None:
            cluster.create(obj)
        else:
            new = {**old, "spec": admit(obj, cluster)["spec"]}
            cluster.update(old, edited(new, "metadata", labels=obj["metadata"].get("labels")))
        return self

    def delete(self, kind, key):
        self.hub.delete(kind, key)
        return self

    @property
    def replicas(self):
        found = {name: member.get(self.kind, WEB) for name, member in self.members.items()}
        return {name: workload["spec"]["replicas"] for name, workload in found.items() if workload}

    @property
    def ranges(self):
        return {
            name: (each["spec"]["minReplicas"], each["spec"]["maxReplicas"])
            for name, member in self.members.items()
            for each in member.all(HPA).values()
        }

    @property
    def template(self):
        return self.hub.get(self.kind, WEB)

    @property
    def binding(self):
        return self.hub.get(BINDING, f"{WEB}-{self.kind.lower()}")

    @property
    def status(self):
        return self.hub.get(HPA, WEB_HPA)["status"]

    def condition(self, kind, key=WEB_HPA):
        found = condition_of(self.hub.get(HPA, key), kind)
        return found and f"{found['status']} {found['reason']} {found['message']}"


class Federation(Clusters):
    """Simulated whole, with pods and the members' own HPA controllers. A member is its sources, or its cores."""

    def __init__(self, hub, failover_after=None, **members):
        members = members or {"east": 16, "west": 16}
        sources = {name: [fleets.node(cpu=x)] if isinstance(x, int | float) else x for name, x in members.items()}
        self.simulation = Simulation(list(hub), members=sources, failover_after=failover_after)
        self.engine = engine_of(self.simulation)
        self.hub = self.engine.hub.store
        self.members = {name: cluster.store for name, cluster in self.engine.clusters.items()}
        self.until(0)

    def until(self, second):
        self.simulation.advance(second)
        return self

    def wait(self, seconds=1):
        self.engine.loop.settle()
        return self.until(self.simulation.now + seconds)

    @property
    def warnings(self):
        return "\n".join(self.simulation.warnings)


class FaultyLink(MemoryLink):
    """Each write of the `failing` kind raises `error`, after it has landed if `lands`. `alter` plays a webhook."""

    failing = error = alter = None
    lands = False
    writes = 0

    def create(self, obj, *, stored=False):
        return self._write(kind_of(obj), super().create, self.alter(obj) if self.alter else obj)

    def update(self, old, new):
        return self._write(kind_of(old), super().update, old, self.alter(new) if self.alter else new)

    def _write(self, kind, write, *objects):
        self.writes += 1
        assert self.writes < 1000, "the writes never end"
        if kind != self.failing:
            return write(*objects)
        if self.lands:
            write(*objects)
        raise self.error


class Bench(Clusters):
    """Only API servers and the hub's actors, so the test plays everything else."""

    def __init__(self, hub, names=("east", "west"), **options):
        self.clock, self.warned, self.options = VirtualClock(10**18), Warnings(), FederationOptions(**options)
        self.hub = MemoryStore(self.clock)
        self.members = {name: MemoryStore(self.clock) for name in names}
        self.hub_link = FaultyLink(self.hub)
        self.links = {name: FaultyLink(member) for name, member in self.members.items()}
        for obj in hub:
            self.hub.create(obj)
        self.restart()

    def restart(self):
        for link in (self.hub_link, *self.links.values()):
            link.forget_watchers()
        ports = (self.hub_link, self.links, self.clock, self.warned, self.options)
        self.actors = propagation_actors(*ports) + federated_hpa_actors(*ports)
        return self

    def wait(self, seconds=0):
        end = self.clock.now + seconds * SECOND
        while True:
            while any(actor.settle() for actor in self.actors):
                pass
            time = self.clock.next_time()
            if time is None or time > end:
                self.clock.now = end
                return self
            self.clock.now = time
            self.clock.wake_due()

    def change(self, member, kind, key, managed_by=None, **spec):
        cluster = self.members[member] if member else self.hub
        old = cluster.get(kind, key)
        fields = {"f:spec": {f"f:{name}": {} for name in spec}}
        managers = [{"manager": managed_by, "operation": "Update", "fieldsV1": fields}] if managed_by else None
        cluster.update(old, edited(edited(old, "spec", **spec), "metadata", managedFields=managers))
        return self.wait()

    @property
    def writes(self):
        return sum(link.writes for link in (self.hub_link, *self.links.values()))

    @property
    def warnings(self):
        return "\n".join(self.warned.texts())
