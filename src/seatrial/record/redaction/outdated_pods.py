"""Marks the dumped pods that differ from their workload's template only in what redaction takes out."""

from seatrial.kube.applying import last_applied
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, annotated, controller_of, key_of, labels_of, owner_key
from seatrial.kube.templates.comparison import is_made_from
from seatrial.kube.workloads import OUTDATED, ROLLING, TEMPLATE_HASH, pod_template_of
from seatrial.sources.event import Event


class OutdatedPods:
    """Where no ReplicaSet or revision says what a pod was made from, a replay asks the pod itself."""

    def __init__(self) -> None:
        self._templates: dict[tuple[str, str], tuple[Obj, Obj | None] | None] = {}
        """By workload, its first template and the last applied one. None if a replay would not compare them fully."""

    def note(self, event: Event) -> None:
        obj = event.obj
        if event.action == "Add" and kind_of(obj) in ROLLING and (template := pod_template_of(obj)):
            name = obj["kind"], key_of(obj)
            if "uid" not in obj["metadata"]:
                self._templates.setdefault(name, (template, None))
            else:
                applied = last_applied(obj)
                self._templates[name] = (template, pod_template_of(applied)) if applied else None

    def marked(self, cut: Obj, event: Event) -> Obj:
        pod = event.obj
        if kind_of(pod) != "Pod" or event.origin.recorded or event.origin.redacted or not (owner := controller_of(pod)):
            return cut
        kind, key = owner["kind"], owner_key(pod, owner)
        if kind == "ReplicaSet":
            kind, key = "Deployment", key.removesuffix(f"-{labels_of(pod).get(TEMPLATE_HASH)}")
        known = self._templates.get((kind, key))
        if known and not is_made_from(pod, *known, thorough=True) and is_made_from(pod, *known):
            return annotated(cut, {OUTDATED: "true"})
        return cut
