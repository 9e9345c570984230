"""The objects of a request, read strictly."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.defaults.autoscaler_versions import as_v2
from seatrial.kube.field_schema import UnknownField
from seatrial.kube.kinds import ADDED_KINDS, HPA, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.schema import checked, described
from seatrial.server.bodies import BODY, documents_of, next_source_number, objects_among
from seatrial.server.http_error import HttpError
from seatrial.server.strict.fields import undecodable
from seatrial.server.strict.places import FieldError
from seatrial.server.strict.served import SERVED, check_served
from seatrial.sources.event import Event
from seatrial.sources.intake import Intake
from seatrial.sources.interning import PodInterner
from seatrial.sources.text.content import as_utf8
from seatrial.sources.text.lines import Lines, repeated_keys_in


class Pasted(NamedTuple):
    event: Event
    unknown: list[FieldError]
    """Its unknown fields and wrong types. An edit may keep those that the object has from a source."""

    @property
    def obj(self) -> Obj:
        return self.event.obj

    def refusal(self, fault: FieldError, status: int = 400, reason: str = "") -> HttpError:
        return HttpError(status, f"{self.event.where_is(fault.field)}: {described(self.obj)}: {fault.text}", reason)


def pasted_in(body: bytes, namespace: str | None, usual: str) -> list[Pasted]:
    """`namespace` is the address's. All objects must be in it, and those that name none are put there."""
    documents = documents_of(body)
    for document in documents:
        for line, key in repeated_keys_in(document):
            is_json = document.item_lines is None
            fix = "merge the two" if is_json else "merge the two, or add the `---` or `-` that is missing"
            raise InputError(f"{BODY}, line {line}: {key[:60]} is written twice; {fix}")
    intake = _StrictIntake(namespace or usual)
    objects_among(documents, intake, Warnings(), Lines(partial(as_utf8, BODY, body)))
    for each in intake.pasted:
        if namespace and each.obj["metadata"].get("namespace", namespace) != namespace:
            raise each.refusal(FieldError("metadata.namespace", "it is not in the namespace that the address names"))
    return intake.pasted


class _StrictIntake(Intake):
    is_strict = True

    def __init__(self, namespace: str) -> None:
        # What a source is only warned of is refused here, so those warnings are not kept.
        super().__init__(next_source_number(), Warnings(), PodInterner(), namespace)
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
            strays: list[UnknownField] = []
            checked(obj, strays)
            unknown = [FieldError(each.field, each.replace(" and has no effect", "")) for each in strays]
        try:
            super().prepare(event)
        except InputError as error:
            # A field that is missing is most often one that is misspelt or misplaced.
            for fault in unknown[:1] if " is missing" in str(error) else ():
                raise InputError(f"{described(obj)}: {fault.text}").at(fault.field) from None
            raise
        self.pasted.append(Pasted(replace(event), unknown))
