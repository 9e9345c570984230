"""Checks all objects of an import before any is applied."""

from collections.abc import Sequence

from seatrial.cluster.memory import MemoryCluster
from seatrial.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, kind_of
from seatrial.kube.objects import key_of
from seatrial.server.applying.draft import Draft
from seatrial.server.refusals import Refusal
from seatrial.server.run import Run
from seatrial.trace.event import Event


def check_admission(run: Run, cluster: MemoryCluster, events: Sequence[Event]) -> None:
    draft = Draft(cluster, run.clock, len(events))
    for event in events:
        obj, kind, key = event.obj, kind_of(event.obj), key_of(event.obj)
        current, is_written = cluster.get(kind, key), "uid" not in obj["metadata"]
        try:
            obj = draft.new[kind][key] = admit(obj, draft) if is_written else obj
            if is_written and not draft.new[QUOTA]:  # Beside a new quota, what is over it is a shortfall of the run.
                cluster.check_quota(obj, current)
            if run.real and current is None:
                from seatrial.server.real import rehearse

                rehearse(run.real, obj)
        except InputError as error:
            raise Refusal(getattr(error, "status", 400), f"{event.where_is(error.field)}: {error}") from None
