"""ResourceQuota admission, and the running totals that it goes by."""

from seatrial.sim.quotas.accounts import Quotas
from seatrial.sim.quotas.usage import QuotaError, QuotaUsage

__all__ = ["QuotaError", "QuotaUsage", "Quotas"]
