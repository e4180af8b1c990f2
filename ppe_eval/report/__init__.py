"""Formats results, and nothing else."""
