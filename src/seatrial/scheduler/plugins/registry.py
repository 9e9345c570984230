"""The one table of built-in plugins. A plugin's module is loaded only if a profile runs it.

Mirrors pkg/scheduler/framework/plugins/registry.go and pkg/scheduler/apis/config/v1/default_plugins.go.
"""

from collections.abc import Mapping
from typing import NamedTuple

Catalogue = Mapping[str, tuple[str, ...]]
"""The extension points of each plugin, by its name."""


class Registration(NamedTuple):
    module: str
    """The module of this package that has a class with the plugin's name. Empty if the plugin does nothing here."""
    points: tuple[str, ...]
    weight: int | None = None
    """The default weight of its score, if that is not 1."""
    needs: tuple[str, ...] = ()
    """The extension points without whose state upstream's plugin fails at later ones."""
    in_tree: bool = True
    """Whether Kubernetes itself has it, in which case it runs by default."""


_FILTERS, _SCORES = ("preFilter", "filter"), ("preScore", "score")
_PRE_FILTER, _PRE_SCORE = _FILTERS[:1], _SCORES[:1]
COSCHEDULING = "Coscheduling"

PLUGINS = {
    "SchedulingGates": Registration("queueing", ("preEnqueue",)),
    "PrioritySort": Registration("queueing", ("queueSort",)),
    "NodeUnschedulable": Registration("node_unschedulable", ("filter",)),
    "NodeName": Registration("", ("filter",)),  # A pod that names its node is bound already, and never queued.
    "TaintToleration": Registration("taint_toleration", ("filter", *_SCORES), 3, _PRE_SCORE),
    "NodeAffinity": Registration("node_affinity", (*_FILTERS, *_SCORES), 2),
    "NodePorts": Registration("node_ports", _FILTERS, needs=_PRE_FILTER),
    "NodeResourcesFit": Registration("node_resources", (*_FILTERS, *_SCORES), needs=_PRE_FILTER),
    "VolumeRestrictions": Registration("volume_restrictions", _FILTERS, needs=_PRE_FILTER),
    "NodeVolumeLimits": Registration("node_volume_limits", _FILTERS),
    "VolumeBinding": Registration(
        "volume_binding", (*_FILTERS, *_SCORES, "reserve", "preBind"), needs=("preFilter", "reserve")
    ),
    "VolumeZone": Registration("volume_zone", _FILTERS),
    "PodTopologySpread": Registration("pod_topology_spread", (*_FILTERS, *_SCORES), 2, _PRE_FILTER + _PRE_SCORE),
    "InterPodAffinity": Registration("inter_pod_affinity", (*_FILTERS, *_SCORES), 2, _PRE_FILTER + _PRE_SCORE),
    "DynamicResources": Registration(
        "dynamic_resources", ("preEnqueue", *_FILTERS, "postFilter", "reserve", "preBind"), needs=_PRE_FILTER
    ),
    "DefaultPreemption": Registration("default_preemption", ("preEnqueue", "postFilter")),
    "NodeResourcesBalancedAllocation": Registration("node_resources", _SCORES),
    "ImageLocality": Registration("image_locality", ("score",)),
    "DefaultBinder": Registration("", ("bind",)),  # The scheduler writes the binding itself.
    COSCHEDULING: Registration(
        "coscheduling", ("queueSort", "preFilter", "postFilter", "reserve", "permit"), in_tree=False
    ),
}
"""Those of Kubernetes are in the order in which they run by default."""
BUILT_IN: Catalogue = {name: each.points for name, each in PLUGINS.items()}
IN_TREE: Catalogue = {name: each.points for name, each in PLUGINS.items() if each.in_tree}
