"""Makes the run that the settings ask for: from sources, from an import of a live cluster, or following one."""

import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj, labels_of
from seatrial.kube.selectors import Selector, label_selector, matches
from seatrial.kube.times import SECOND, format_time_exact
from seatrial.record.redaction.kept_keys import KeptKeys, sentences_on
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.server.cluster_changes import STREAMED
from seatrial.server.run import EditedRun
from seatrial.server.settings import Settings

if TYPE_CHECKING:
    from seatrial.client.connection import Connection


class Opener:
    def __init__(self, plan: Plan, settings: Settings) -> None:
        self.settings = settings
        self.warnings: list[str] = []
        self.kubeconfig: str | None = None
        """For a real backend. The path stays the same when a reset starts a new control plane."""
        self._plan = plan
        self._folder: Path | None = None
        self._imported_from = ""

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def open(self) -> EditedRun:
        if self.settings.resource_sync_enabled:
            from seatrial.server.live import LiveSource

            live = LiveSource(self._connection(), self._keeping())
            try:
                return EditedRun(Engine(self._plan, open_timeline=live.open_timeline), live)
            except BaseException:
                live.close()
                raise
        if self.settings.external_import_enabled and not self._imported_from:
            self._plan = replace(self._plan, sources=(self._imported(), *self._plan.sources))
        return EditedRun(Engine(replace(self._plan, sources=self._plan.sources or (_empty_cluster(),))))

    def announce(self, run: EditedRun) -> None:
        if kubeconfig := run.engine.kubeconfig:
            link = self._scratch() / "kubeconfig"
            link.unlink(missing_ok=True)
            link.symlink_to(kubeconfig)
            self.kubeconfig = str(link)

    def names(self, run: EditedRun) -> list[str]:
        names = list(run.engine.timeline.names)
        if not self._plan.sources and not run.is_live and isinstance(run.plan.sources[0], dict):
            del names[0]  # The empty cluster.
        return [self._imported_from, *names[1:]] if self._imported_from else names

    def folder_for_files(self) -> Path:
        """For those of one import."""
        (uploads := self._scratch() / "uploads").mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=uploads))

    def _connection(self) -> "Connection":
        from seatrial.client.kubeconfig import load_connection

        return load_connection(self.settings.kube_config or None, self.settings.context or None)

    def _keeping(self) -> KeptKeys:
        return KeptKeys(self.settings.keep_annotations, self.settings.keep_fields)

    def _imported(self) -> Path:
        from seatrial.client.client import ApiClient
        from seatrial.record.capture import Capture, Scope, import_cluster

        connection, path = self._connection(), self._scratch() / "import.jsonl"
        selector = label_selector(self.settings.resource_import_label_selector or {})
        scope = Scope(hooks=[_SelectorHook(selector)] if selector else [], keeping=self._keeping())
        with ApiClient(connection, read_only=True) as client, Capture(client, scope, self.warnings.append) as capture:
            import_cluster(capture, path, overwrite=False)
        self.warnings += sentences_on(scope.keeping.removed())
        self._imported_from = connection.server
        return path

    def _scratch(self) -> Path:
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="seatrial-serve-"))
        return self._folder


@dataclass(frozen=True)
class _SelectorHook:
    """Namespaces always pass, so that a selector which matches nothing gives an empty cluster."""

    selector: Selector
    __name__ = "resourceImportLabelSelector"

    def __call__(self, obj: Obj) -> Obj | None:
        kind = kind_of(obj)
        is_subject = (kind in STREAMED and kind != "Namespace") or kind in WORKLOADS
        return None if is_subject and not matches(self.selector, labels_of(obj)) else obj


def _empty_cluster() -> Obj:
    """As an event, so that the clock starts at the time of day."""
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    return {"time": format_time_exact(time.time_ns() // SECOND * SECOND), "event": "Add", "resource": namespace}
