"""Requests that are refused with a status other than 400."""

from seatrial.base.errors import InputError


class HttpError(InputError):
    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        """Kubernetes' word for it, where a client must tell it from others of its status."""
