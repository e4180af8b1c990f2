import asyncio
import json

import pytest

from tests.proxy.client import FORMATS, Client, post, reading
from tests.support.fake_server import Say

TOOLS = ("read", "mcp__ppe__recall")


def call_recall(proxy, arguments, token=None, **params):
    params = {"name": "recall", "arguments": arguments, **params}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    return post(proxy.url, "/mcp", message, {"Authorization": f"Bearer {token or proxy.recall_token}"})


def recalled(proxy, arguments, **params):
    return json.loads(call_recall(proxy, arguments, **params).read())["result"]["content"][0]["text"]


def ask_for(query, client, provider):
    """Have the model call the tool. Gives the name of the first file that it read."""
    provider.script = lambda seen: Say(calls=[("mcp__ppe__recall", {"query": query})])
    client.send(stream=True).read()
    provider.script = reading
    return "file" + json.dumps(client.history).partition("'file")[2].split()[0]


@pytest.mark.parametrize("format", FORMATS)
def test_recall_answers_from_the_conversation_that_asked(format, provider, start_proxy):
    proxy = start_proxy(provider)
    asker = Client(proxy.url, format, tools=TOOLS).run(30)
    assert "`recall` tool" in provider.seen[-1].text
    first_file = ask_for("e2", asker, provider)
    Client(proxy.url, format, task="Another task.", tools=TOOLS).run(3)
    assert first_file in recalled(proxy, {"query": "e2"})
    assert "def " in recalled(proxy, {"query": first_file})


def test_two_conversations_that_ask_alike_are_never_mixed_up(provider, start_proxy):
    proxy = start_proxy(provider)
    clients = [Client(proxy.url, task=f"Task {steps}.", tools=TOOLS).run(steps) for steps in (2, 3)]
    files = [ask_for("e2", client, provider) for client in clients]
    assert "could not tell" in recalled(proxy, {"query": "e2"})
    hint = {"claudecode/toolUseId": proxy.calls[-1].reply.calls[0].id}
    assert files[1] in recalled(proxy, {"query": "e2"}, _meta=hint)


def test_recall_needs_the_token_and_a_conversation_that_asked(provider, start_proxy):
    proxy = start_proxy(provider)
    Client(proxy.url, tools=TOOLS).run(2)
    assert call_recall(proxy, {"query": "e2"}, token="guess").status == 403
    assert "could not tell" in recalled(proxy, {"query": "e2"})


def test_the_official_client_can_list_and_call_the_tool(provider, start_proxy):
    import httpx2
    from mcp import Client as McpClient
    from mcp.client.streamable_http import streamable_http_client

    proxy = start_proxy(provider)
    ask_for("(", Client(proxy.url, tools=TOOLS).run(2), provider)

    async def use():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {proxy.recall_token}"}, trust_env=False)
        async with http, McpClient(streamable_http_client(proxy.recall_url, http_client=http)) as client:
            return await client.list_tools(), await client.call_tool("recall", {"pattern": "("})

    listed, result = asyncio.run(use())
    assert [tool.name for tool in listed.tools] == ["recall"]
    assert result.is_error and "could not tell" not in result.content[0].text
