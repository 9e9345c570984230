"""ResourceQuota admission, and the running totals that it goes by."""

from seatrial.cluster.quotas.accounts import Quotas
from seatrial.cluster.quotas.tally import QuotaError, Tally

__all__ = ["QuotaError", "Quotas", "Tally"]
