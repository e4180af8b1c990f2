"""Model clients, with a response cache and a spend cap."""

from ppe_eval.models.account import Account, Limits, Pending
from ppe_eval.models.client import Client, Reply, connect

__all__ = ["Account", "Client", "Limits", "Pending", "Reply", "connect"]
