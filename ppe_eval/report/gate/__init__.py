"""A gate's results, for the terminal, a browser and CI."""

from ppe_eval.report.gate.outputs import append_step_summary, print_gate, print_plan, write_gate

__all__ = ["append_step_summary", "print_gate", "print_plan", "write_gate"]
