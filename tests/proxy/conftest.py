from contextlib import ExitStack

import pytest

from ppe_eval.proxy import Proxy
from tests.proxy.client import BUDGET, reading


@pytest.fixture
def provider(streaming_server):
    server = streaming_server(reading)
    server.reports_cache = True
    return server


@pytest.fixture
def start_proxy():
    """Start a proxy in front of a server. Its `.calls` are the model calls that have ended."""
    with ExitStack() as stack:

        def start(server, budget=BUDGET, **options):
            calls = []
            proxy = stack.enter_context(Proxy(server.root, budget=budget, after=calls.append, **options))
            proxy.calls = calls
            return proxy

        yield start
