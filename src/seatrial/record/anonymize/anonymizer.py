"""Anonymizes the objects, the notes and the scheduler configuration of one recording."""

import json
import os
import tempfile
from pathlib import Path

from msgspec.structs import replace

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.warnings import Warnings
from seatrial.kube.custom_resources import may_make_pods
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.record.anonymize.configuration import CONFIGURATION, own_arguments
from seatrial.record.anonymize.names import Names
from seatrial.record.anonymize.objects import ANONYMIZED, anonymous, minor_version, note_derived_names
from seatrial.record.storing import Detail
from seatrial.record.writer import check_target
from seatrial.sources.formats.recording.notes import GapNote, Notes
from seatrial.sources.operators import Operators

REDACTED = (*Detail.MINIMAL.value, "names", "times", "image-sizes")
_ACTING_GROUPS = ("kwok.x-k8s.io", "karmada.io")


class Anonymizer:
    """Show it every object with `survey`, then call `settle`, and only then ask for the new forms."""

    def __init__(self, warnings: Warnings) -> None:
        self.names = Names()
        self._warnings = warnings
        self._operators = Operators(warnings)
        """Their resources are left out, so the recording must say that it lacks their pods."""

    def survey(self, obj: Obj, time: int = 0, *, is_deleted: bool = False) -> None:
        """In order of time."""
        self.names.times.survey(obj, time)
        self.names.images.survey(obj, time, is_deleted=is_deleted)
        note_derived_names(self.names, obj)
        if not is_deleted:
            self._operators.note(kind_of(obj), key_of(obj), obj)
        anonymous(self.names, obj)

    def settle(self, config: Obj | None) -> Obj | None:
        """Gives the new configuration."""
        CONFIGURATION(self.names, config)
        self.names.settle()
        if config is None:
            return None
        if config.get("extenders"):
            self._warnings.add(
                "--anonymize left the extenders out of the scheduler configuration, so decisions may differ"
            )
        translated: Obj = CONFIGURATION(self.names, config)
        if plugins := own_arguments(translated):
            self._warnings.add(
                f"The arguments of {', '.join(plugins)} keep their field names, and their texts were renamed by guess; "
                "read them in the file's first line"
            )
        return translated

    def object(self, obj: Obj) -> Obj | None:
        """None, with a warning, for a kind that cannot be anonymized."""
        new = anonymous(self.names, obj)
        if new is None:
            kind = kind_of(obj)
            if kind.endswith(_ACTING_GROUPS):
                effect = "so decisions may differ"
            elif may_make_pods(obj):
                effect = "which may make pods"
            else:
                effect = "which only your own plugins could read"
            self._warnings.count(f"--anonymize left out the kind {kind}, {effect}", "event", obj["metadata"]["name"])
        return new

    def time(self, old: int) -> int:
        return old + self.names.times.offset

    def notes(self, old: Notes) -> Notes:
        """All but the scheduler configuration. What they warn of stays true, without the particulars."""
        shifted = self.names.times.text
        gap = old.gap and GapNote(*(shifted(time) or "" for time in (old.gap.since, old.gap.until)))
        return Notes(
            version=old.version,
            start=old.start and shifted(old.start),
            snapshot=old.snapshot
            and replace(old.snapshot, kinds=tuple(filter(ANONYMIZED.__contains__, old.snapshot.kinds))),
            server=minor_version(self.names, old.server),
            namespaces=tuple(map(self.names.namespace, old.namespaces)),
            pod_selector=old.pod_selector and "a selector",
            hooks=("a hook",) if old.hooks else (),
            unreadable={kind: "the reason was left out" for kind in old.unreadable if kind in ANONYMIZED},
            redacted=REDACTED if old.version else (),
            gap=gap,
            manifest=old.manifest,
        )


def check_mapping_target(path: Path, recording: Path, *, overwrite: bool) -> None:
    if os.path.realpath(path) == os.path.realpath(recording):
        raise InputError("--mapping undoes --anonymize, so it needs a file of its own; choose another name")
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise InputError(f"--mapping takes the name of an ordinary file, which {path} is not")
    check_target(path, overwrite=overwrite)


def write_mapping(names: Names, path: Path, *, overwrite: bool) -> None:
    """Whole or not at all, and for its owner alone to read."""
    check_target(path, overwrite=overwrite)
    target = Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".seatrial-", dir=target.parent) as folder:
            draft = Path(folder, "mapping")
            draft.touch(0o600)
            draft.write_text(json.dumps(names.mapping(), indent=2) + "\n")
            draft.replace(target)
    except OSError as error:
        raise SeatrialError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from None
