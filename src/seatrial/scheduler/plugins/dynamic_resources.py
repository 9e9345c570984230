from seatrial.scheduler.filtering import Filtering
from seatrial.scheduler.framework import Plugin, Remedy
from seatrial.scheduler.pod_info import PodInfo


class DynamicResources(Plugin):
    """Device claims are not modelled. The plugin still has its say in every failure message."""

    name = "DynamicResources"

    def post_filter(self, pod: PodInfo, filtering: Filtering) -> Remedy:
        if not filtering.was_prepared(self):
            # Upstream fails to read its own state, and that error ends the post-filter stage.
            return Remedy("not found", final=True)
        return Remedy("no new claims to deallocate")
