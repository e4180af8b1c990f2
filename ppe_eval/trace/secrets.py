"""Takes the secrets out of a whole session, before anything can cut one in half."""

from ppe_eval.base.redact import redact_data
from ppe_eval.trace.session import Trace


def without_secrets(trace: Trace) -> Trace:
    """Every field is covered, so a new one cannot leak. Events that hold no secret stay the same objects."""
    clean: Trace = redact_data(trace)
    return clean
