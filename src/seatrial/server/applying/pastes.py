"""The objects of a request, read strictly."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from seatrial.errors import InputError
from seatrial.kube.autoscaler_versions import as_v2
from seatrial.kube.kinds import ADDED_KINDS, HPA, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.schema import checked, described
from seatrial.kube.shapes import Stray
from seatrial.notices import Notices
from seatrial.server.bodies import BODY, documents_of, next_source_number, objects_among, text_of
from seatrial.server.refusals import Refusal
from seatrial.server.strict.fields import undecodable
from seatrial.server.strict.places import Fault
from seatrial.server.strict.served import SERVED, check_served
from seatrial.trace.event import Event
from seatrial.trace.intake import Intake
from seatrial.trace.lines import Lines, repeated_keys_in
from seatrial.trace.sharing import Sharing


class Pasted(NamedTuple):
    event: Event
    unknown: list[Fault]
    """Its unknown fields and wrong types. An edit may keep those that the object has from a source."""

    @property
    def obj(self) -> Obj:
        return self.event.obj

    def refusal(self, fault: Fault, status: int = 400, reason: str = "") -> Refusal:
        return Refusal(status, f"{self.event.where_is(fault.field)}: {described(self.obj)}: {fault.text}", reason)


def pasted_in(body: bytes, namespace: str | None, usual: str) -> list[Pasted]:
    """`namespace` is the address's. All objects must be in it, and those that name none are put there."""
    documents = documents_of(body)
    for document in documents:
        for line, key in repeated_keys_in(document):
            is_json = document.item_lines is None
            fix = "merge the two" if is_json else "merge the two, or add the `---` or `-` that is missing"
            raise InputError(f"{BODY}, line {line}: {key[:60]} is written twice; {fix}")
    intake = _StrictIntake(namespace or usual)
    objects_among(documents, intake, Notices(), Lines(partial(text_of, body)))
    for each in intake.pasted:
        if namespace and each.obj["metadata"].get("namespace", namespace) != namespace:
            raise each.refusal(Fault("metadata.namespace", "it is not in the namespace that the address names"))
    return intake.pasted


class _StrictIntake(Intake):
    is_strict = True

    def __init__(self, namespace: str) -> None:
        # What a source is only warned of is refused here, so those warnings are not kept.
        super().__init__(next_source_number(), Notices(), Sharing(), namespace)
        self.pasted: list[Pasted] = []

    def prepare(self, event: Event) -> None:
        obj = event.obj
        check_served(obj)
        self.identify(event)
        meta, kind = obj["metadata"], kind_of(obj)
        if SERVED.get((obj["apiVersion"], obj["kind"])) and not meta.get("namespace"):
            meta["namespace"] = self._namespace
        unknown = list(undecodable({**as_v2(obj), "status": None} if kind == HPA else obj))
        if kind in ADDED_KINDS:
            strays: list[Stray] = []
            checked(obj, strays)
            unknown = [Fault(each.field, each.replace(" and has no effect", "")) for each in strays]
        try:
            super().prepare(event)
        except InputError as error:
            # A field that is missing is most often one that is misspelt or misplaced.
            for fault in unknown[:1] if " is missing" in str(error) else ():
                raise InputError(f"{described(obj)}: {fault.text}").at(fault.field) from None
            raise
        self.pasted.append(Pasted(replace(event), unknown))
