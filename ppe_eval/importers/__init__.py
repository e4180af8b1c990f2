"""Reads the logs of agent harnesses as traces.

`discovery` finds a log, `records` turns its bytes into JSON records, `loading` matches them to one of the `formats`,
and that format fills a `Draft`, which becomes the trace.
"""

from ppe_eval.importers.discovery import find_logs, modified_at, size_of, usual_logs
from ppe_eval.importers.forks import (
    Fingerprint,
    copied_replies,
    fingerprint,
    independent,
    inherited,
    own_counts,
    own_side_calls,
    reply_key,
    totals,
)
from ppe_eval.importers.loading import load, stream
from ppe_eval.importers.log_format import all_formats
from ppe_eval.importers.records import NotALog
from ppe_eval.importers.reporting import ReadReport, describe, describe_counts

FORMATS = tuple(all_formats())

__all__ = [
    "FORMATS",
    "Fingerprint",
    "NotALog",
    "ReadReport",
    "copied_replies",
    "describe",
    "describe_counts",
    "find_logs",
    "fingerprint",
    "independent",
    "inherited",
    "load",
    "modified_at",
    "own_counts",
    "own_side_calls",
    "reply_key",
    "size_of",
    "stream",
    "totals",
    "usual_logs",
]
