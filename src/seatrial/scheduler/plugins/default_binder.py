from seatrial.scheduler.framework import Plugin


class DefaultBinder(Plugin):
    """The only binder there is, so the scheduler binds through the cluster itself."""

    name = "DefaultBinder"
