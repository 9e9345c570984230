"""Which of a workload's pods were made from its present template, by the best evidence that the sources hold."""

from collections.abc import Collection
from functools import cached_property

from seatrial.kube.applying import last_applied
from seatrial.kube.kinds import REVISION
from seatrial.kube.objects import EMPTY, Obj, annotations_of, key_of, labels_of
from seatrial.kube.templates.comparison import is_made_from
from seatrial.kube.templates.revisions import revision_template
from seatrial.kube.workloads import OUTDATED, REVISION_HASH, pod_template_of
from seatrial.record.redaction.templates import is_redaction_of
from seatrial.replay.dependents import Dependents


class PodOrigins:
    def __init__(
        self, dependents: Dependents, workload: Obj, taken_out: Collection[str], *, is_release: bool = False
    ) -> None:
        """`is_release` says that the workload is a manifest, of which the cluster has seen nothing yet."""
        self._dependents = dependents
        self._workload = workload
        self._taken_out = taken_out
        self._is_release = is_release
        self._template = workload["spec"].get("template", EMPTY)
        self._verdicts: dict[str, bool] = {}

    def is_current(self, pod: Obj) -> bool:
        if revision := self.revision_of(pod):
            name = labels_of(pod)[REVISION_HASH]
            if name not in self._verdicts:
                self._verdicts[name] = is_redaction_of(revision, self._template, self._taken_out)
            return self._verdicts[name]
        if OUTDATED in annotations_of(pod):
            return False
        thorough = (self._is_release or self.applied is not None) and not self._taken_out
        return is_made_from(pod, self._template, self.applied, thorough=thorough)

    def revision_of(self, pod: Obj) -> Obj | None:
        """The template in its ControllerRevision. A StatefulSet's pod has that one's name, a DaemonSet's its end."""
        label = labels_of(pod).get(REVISION_HASH, "")
        return self._revisions.get(label) or self._revisions.get(f"{self._workload['metadata']['name']}-{label}")

    @cached_property
    def applied(self) -> Obj | None:
        return pod_template_of(manifest) if (manifest := last_applied(self._workload)) else None

    @cached_property
    def _revisions(self) -> dict[str, Obj | None]:
        found = self._dependents.named(REVISION, self._workload["kind"], key_of(self._workload))
        return {each["metadata"]["name"]: revision_template(each) for each in found}
