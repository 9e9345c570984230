"""The part of a live cluster that `record`, `import` and `sync` read."""

from collections.abc import Callable, Iterable, Sequence

from seatrial.base.errors import InputError
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.collection import Transform
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.client.reflector import Reflector
from seatrial.kube.kinds import KINDS, apply_rank, kind_of
from seatrial.kube.objects import Obj

Warn = Callable[[str], None]

DEFAULT_KINDS = tuple(BUILT_IN[name] for name, kind in KINDS.items() if kind.is_recorded)
"""Everything that scheduling, volumes and workloads read here."""


class ScopedReflector(Reflector):
    """The selector narrows pods alone: the nodes, claims and budgets that a pod needs do not carry its labels."""

    def __init__(
        self,
        client: ApiClient,
        warn: Warn,
        namespaces: Sequence[str],
        selector: str | None,
        more_kinds: Iterable[APIResource] = (),
        transform: Transform | None = None,
    ) -> None:
        resources = sorted([*DEFAULT_KINDS, *more_kinds], key=lambda resource: apply_rank(resource.kind))
        selectors = {"Pod": selector} if selector else None
        super().__init__(client, resources, namespaces=namespaces, label_selector=selectors, transform=transform)
        self._warn, self._pod_selector = warn, selector

    def snapshot(self) -> list[Obj]:
        try:
            objects = super().snapshot()
        except ApiError as error:
            if error.status == 400 and self._pod_selector:
                raise InputError(f"the server does not accept --selector {self._pod_selector}: {error}") from None
            raise
        present = {obj["metadata"]["name"] for obj in objects if kind_of(obj) == "Namespace"}
        for name in self._namespaces:
            if present and name not in present:
                self._warn(f"the cluster has no namespace {name} at present; check its spelling")
        return objects
