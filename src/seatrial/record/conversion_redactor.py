"""Redacts the events of a conversion, so that they still replay as they did."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj
from seatrial.record.redaction.kept_keys import KeptKeys
from seatrial.record.redaction.outdated_pods import OutdatedPods
from seatrial.record.redaction.read_annotations import named_in, read_by
from seatrial.record.redaction.redactor import is_secret
from seatrial.record.redaction.scheduler_config import redacted_config
from seatrial.record.redaction.template_versions import TemplateVersions
from seatrial.record.storing import Detail
from seatrial.sources.event import Event
from seatrial.sources.intake import identity_of


class ConversionRedactor:
    def __init__(
        self,
        detail: Detail,
        keeping: KeptKeys,
        warnings: Warnings,
        *,
        spares_whole: bool = False,
        anonymize: bool = False,
    ) -> None:
        """`spares_whole` leaves as it is what was recorded with `--no-redact`.

        With `anonymize`, the anonymizer will cut the objects. They get only the marks that keep rollouts as they are.
        """
        self.keeping = keeping
        self.taken_out: tuple[str, ...] = ()
        """For the notes. Empty for as long as every object has been left whole."""
        self.has_changed = False
        self._detail, self._warnings, self._spares_whole = detail, warnings, spares_whole
        self._cut = detail.cutting(keeping)
        self._outdated = OutdatedPods()
        self._rollouts = TemplateVersions(self._cut, None if anonymize else detail.value)
        self._is_idle = detail is Detail.WHOLE and not anonymize

    def prepare(self, written: Iterable[Event], config: Obj | None) -> None:
        """Keep what the configuration reads, and the Stages among the hand-written events that are to come."""
        if not self._is_idle:
            self.keeping.keep_annotations(named_in(config))
            self._heed(written)

    def config(self, config: Obj | None) -> Obj | None:
        """Ask after the first instant."""
        cut: Obj | None = redacted_config(config, self.keeping) if self.taken_out else config
        self.has_changed = self.has_changed or cut != config
        return cut

    def state(self, objects: list[Obj]) -> list[Obj]:
        """For the objects of a run of the whole sources. Ask after the last instant."""
        return list(map(self._cut, objects)) if self.taken_out else objects

    def instant(self, events: list[Event]) -> list[Event]:
        if self._is_idle:
            return events
        self._heed(events)
        self._rollouts.note_recorded(events, self._is_spared)
        if self._detail is Detail.WHOLE:
            return [event if event.action == "Delete" else self._marked(event) for event in events]
        cut = list(self._events(events))
        self.has_changed = self.has_changed or cut != events
        return cut

    def _heed(self, events: Iterable[Event]) -> None:
        for event in events:
            self.keeping.keep_annotations(read_by(event.obj))
            self._outdated.note(event)

    def _is_spared(self, event: Event) -> bool:
        return self._spares_whole and event.origin.is_kept_whole

    def _events(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            if self._is_spared(event):
                yield event
                continue
            self.taken_out = self._detail.value
            if is_secret(event.obj):
                self._warnings.count("Secrets were left out", "event", event.where)
            elif event.action == "Delete":
                yield replace(event, obj=identity_of(event.obj))
            else:
                yield self._marked(event)

    def _marked(self, event: Event) -> Event:
        return replace(event, obj=self._outdated.marked(self._rollouts.cut(event), event))
