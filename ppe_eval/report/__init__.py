"""Formats results, and nothing else."""

from ppe_eval.report.run.console import print_run
from ppe_eval.report.run.writing import write_run

__all__ = ["print_run", "write_run"]
