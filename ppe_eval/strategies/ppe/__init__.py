"""`ppe`: what was said stays, and what was fetched fades."""

from ppe_eval.strategies.ppe.strategy import Ppe

__all__ = ["Ppe"]
