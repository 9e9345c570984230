"""What to ask the scheduler about, when a whole release is pasted."""

from seatrial.base.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, WORKLOADS, apply_rank, kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.schema import described
from seatrial.kube.volumes import CLAIM, VOLUME
from seatrial.kube.workloads import pod_template_of
from seatrial.server.applying.draft import DraftCluster
from seatrial.server.applying.pastes import Pasted
from seatrial.server.applying.planning import as_new
from seatrial.server.strict.places import FieldError
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock

_ADMITTING = ("PriorityClass", "RuntimeClass", "LimitRange")
_DECIDING = ("Node", CLAIM, VOLUME, "StorageClass", QUOTA)


def subjects_in(paste: list[Pasted], cluster: MemoryStore, clock: Clock) -> tuple[list[Obj], list[str]]:
    """The pods and workloads, with what the pasted classes and LimitRanges give them; and notes on the others."""
    draft, subjects, notes = DraftCluster(cluster, clock, len(paste)), {}, []
    for index, pasted in sorted(enumerate(paste), key=lambda each: _rank(kind_of(each[1].obj))):
        obj = as_new(pasted.obj)
        kind = kind_of(obj)
        for fault in () if "uid" in pasted.obj["metadata"] else pasted.unknown:
            raise pasted.refusal(fault)
        try:
            admitted = admit(obj, draft)
            if kind in _ADMITTING:
                draft.new[kind][key_of(obj)] = admitted
            elif kind == "Pod" or kind in WORKLOADS:
                subjects[index] = admitted if kind == "Pod" else _with_admitted_template(obj, draft)
        except InputError as error:
            raise InputError(f"{pasted.event.where_is(error.field)}: {error}") from None
        if kind in _DECIDING:
            notes.append(f"{described(obj)} was not applied, so the answer is for the cluster as it is.")
    if not subjects:
        raise paste[0].refusal(FieldError("kind", "only pods and workloads can be asked about; add one"))
    return [subjects[index] for index in sorted(subjects)], notes


def _rank(kind: str) -> int:
    return apply_rank("Pod" if kind in WORKLOADS else kind)


def _with_admitted_template(workload: Obj, draft: DraftCluster) -> Obj:
    template, is_cron = pod_template_of(workload) or EMPTY, workload["kind"] == "CronJob"
    meta = {**template.get("metadata", EMPTY), **{name: workload["metadata"][name] for name in ("name", "namespace")}}
    try:
        pod = admit({"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": template["spec"]}, draft)
    except InputError as error:
        raise error.at("spec.jobTemplate.spec.template" if is_cron else "spec.template") from None
    holder = edited(
        workload["spec"]["jobTemplate"] if is_cron else workload, "spec", template={**template, "spec": pod["spec"]}
    )
    return edited(workload, "spec", jobTemplate=holder) if is_cron else holder
