"""The default plugins of kube-scheduler 1.34, and Coscheduling, by their upstream names."""

from seatrial.scheduler.framework.interface import FrameworkPlugin
from seatrial.scheduler.plugins.balanced_allocation import NodeResourcesBalancedAllocation
from seatrial.scheduler.plugins.coscheduling import Coscheduling
from seatrial.scheduler.plugins.default_binder import DefaultBinder
from seatrial.scheduler.plugins.default_preemption import DefaultPreemption
from seatrial.scheduler.plugins.dynamic_resources import DynamicResources
from seatrial.scheduler.plugins.image_locality import ImageLocality
from seatrial.scheduler.plugins.inter_pod_affinity import InterPodAffinity
from seatrial.scheduler.plugins.node_affinity import NodeAffinity
from seatrial.scheduler.plugins.node_name import NodeName
from seatrial.scheduler.plugins.node_ports import NodePorts
from seatrial.scheduler.plugins.node_resources_fit import NodeResourcesFit
from seatrial.scheduler.plugins.node_unschedulable import NodeUnschedulable
from seatrial.scheduler.plugins.node_volume_limits import NodeVolumeLimits
from seatrial.scheduler.plugins.pod_topology_spread import PodTopologySpread
from seatrial.scheduler.plugins.priority_sort import PrioritySort
from seatrial.scheduler.plugins.scheduling_gates import SchedulingGates
from seatrial.scheduler.plugins.taint_toleration import TaintToleration
from seatrial.scheduler.plugins.volume_binding import VolumeBinding
from seatrial.scheduler.plugins.volume_restrictions import VolumeRestrictions
from seatrial.scheduler.plugins.volume_zone import VolumeZone

PLUGINS: dict[str, type[FrameworkPlugin]] = {
    plugin.name: plugin
    for plugin in (
        SchedulingGates,
        PrioritySort,
        NodeUnschedulable,
        NodeName,
        TaintToleration,
        NodeAffinity,
        NodePorts,
        NodeResourcesFit,
        VolumeRestrictions,
        NodeVolumeLimits,
        VolumeBinding,
        VolumeZone,
        PodTopologySpread,
        InterPodAffinity,
        DynamicResources,
        DefaultPreemption,
        NodeResourcesBalancedAllocation,
        ImageLocality,
        DefaultBinder,
        Coscheduling,
    )
}
