"""An agent loop on the providers' own SDKs, against the strict server."""

import pytest

from ppe_eval import Engine
from tests.support.fake_server import KEY, Say

READ = {"name": "read_file", "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}}}


def creator(server, format):
    if format == "anthropic":
        import anthropic

        client = anthropic.Anthropic(base_url=server.url("anthropic"), api_key=KEY)
        return lambda request: client.messages.create(model="fake", max_tokens=100, **request)
    import openai

    client = openai.OpenAI(base_url=server.url(), api_key=KEY)
    api = client.responses if format == "openai-responses" else client.chat.completions
    return lambda request: api.create(model="fake", **request)


@pytest.mark.parametrize("format", ["anthropic", "openai-responses", "openai-chat"])
def test_sdk_replies_go_back_valid_with_their_thinking_until_the_history_is_edited(fake_server, format):
    server = fake_server(lambda seen: Say("Reading.", [("read_file", {"path": "a.py"})], thinking="Let me look."))
    create, engine = creator(server, format), Engine("mask-batched", budget=2000, system="Be brief.", tools=[READ])
    engine.add({"role": "user", "content": "Keep reading."})
    for _ in range(10):
        engine.add(create(engine.request(format)))
        [call] = engine.context.log[len(engine.context.log) - 1].calls
        engine.add({"role": "tool", "tool_call_id": call.id, "content": "x = 1\n" * 80})
    thoughts = [sum(len(event.blocks) for event in seen.events) for seen in server.seen]
    assert engine.context.tally.rounds > 0
    if format == "anthropic":  # the first reply comes before the first result that is masked
        assert thoughts[:6] == [0, 1, 2, 3, 4, 1]
    else:
        assert thoughts == list(range(10))
