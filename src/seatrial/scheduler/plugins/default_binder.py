from seatrial.scheduler.framework.interface import FrameworkPlugin


class DefaultBinder(FrameworkPlugin):
    """The only binder there is, so the scheduler binds through the cluster itself."""

    name = "DefaultBinder"
