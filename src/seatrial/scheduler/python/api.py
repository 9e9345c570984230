"""What a plugin's author writes against."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from seatrial.scheduler.python.handle import Cluster
from seatrial.scheduler.python.views import Node, Pod

Function = TypeVar("Function", bound=Callable[..., Any])
MARK = "_seatrial_roles"


class Skip(Enum):
    SKIP = "SKIP"

    def __repr__(self) -> str:
        return "SKIP"


SKIP = Skip.SKIP
"""From `pre_filter` or `pre_score`: the plugin has nothing to say about this pod."""


class Unresolvable(str):
    """A filter's reason for refusing a node that preemption cannot remove."""


class Preempt(NamedTuple):
    """From `post_filter`: nominate the pod to this node, and evict these of its pods."""

    node: Node
    victims: Sequence[Pod] = ()


class Plugin:
    """A scheduler plugin. Define the methods of the extension points that it serves; see docs/reference/plugin-api.md.

        setup()                          sort_key(pod, queued_at)
        pre_filter(pod)                  post_filter(pod, reasons)
        filter(pod, node)                filter_nodes(pod, nodes)
        score(pod, node)                 score_nodes(pod, nodes)
        pre_score(pod, nodes)            normalize(pod, scores)
        reserve(pod, node)               unreserve(pod, node)
        permit(pod, node)                usage(pod, node)
        pod_added(pod, node)             pod_removed(pod, node)

    Each run, and each profile, has an instance of its own.
    """

    name: str = ""
    """What the configuration calls it, if not by the name of its class."""
    usage_shape: tuple[int, ...] = ()
    """The shape of what `usage` returns: () for a number, (8,) for eight."""
    retry_on: Collection[str] = ("pod_added", "pod_removed")
    """Which of these two events can help a pod that the plugin refused."""
    args: Mapping[str, Any]
    """Its `args` in `pluginConfig`. Like `cluster`, there from `setup` on."""
    cluster: Cluster


class Role(NamedTuple):
    """What a decorator made of a function: the `method` of a plugin, or a hook `before` or `after` a `point`."""

    plugin: str
    method: str = ""
    when: str = ""
    point: str = ""


def filter_plugin(function: Function) -> Function:
    """Make `function(pod, node)` a filter plugin of the same name. It returns True, False, or a reason to refuse."""
    return _marked(function, Role(function.__name__, "filter"))


def score_plugin(function: Function) -> Function:
    """Make `function(pod, node)` a score plugin of the same name. It returns a number from 0 to 100."""
    return _marked(function, Role(function.__name__, "score"))


def before(plugin: str, point: str) -> Callable[[Function], Function]:
    """Call the function before that plugin at that extension point. Any answer but None takes the plugin's place."""
    return lambda function: _marked(function, Role(plugin, when="before", point=point))


def after(plugin: str, point: str) -> Callable[[Function], Function]:
    """Call the function after that plugin, with its answer as a last argument. Any answer but None replaces that."""
    return lambda function: _marked(function, Role(plugin, when="after", point=point))


def _marked(function: Function, role: Role) -> Function:
    if isinstance(function, type):
        raise TypeError(f"{function.__name__} is a class; make it a subclass of Plugin, with no decorator")
    setattr(function, MARK, (*getattr(function, MARK, ()), role))
    return function
