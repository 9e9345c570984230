"""Mirrors pkg/scheduler/framework/plugins/dynamicresources/dynamicresources.go."""

from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.filtering import Filtering, PostFilterPlugin
from seatrial.scheduler.framework.interface import PostFilterResult


class DynamicResources(PostFilterPlugin):
    """Device claims are not modelled. The plugin still has its say in every failure message."""

    def post_filter(self, pod: PodInfo, filtering: Filtering) -> PostFilterResult:
        if not filtering.was_prepared(self):
            # Upstream fails to read its own state, and that error ends the post-filter stage.
            return PostFilterResult("not found", final=True)
        return PostFilterResult("no new claims to deallocate")
