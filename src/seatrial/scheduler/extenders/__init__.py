"""HTTP extenders: services that filter, score, preempt and bind beside the plugins."""


class ExtenderError(Exception):
    """An extender could not be asked, or answered with an error. It fails one attempt, and not the run."""

    def __init__(self, text: str, extender: str = "") -> None:
        super().__init__(text)
        self.extender = extender
