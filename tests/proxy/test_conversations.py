"""What the model is sent. The fake server fails any test in which it refuses a request, as for a stale signature."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ppe_eval import Engine
from ppe_eval.proxy import conversations
from ppe_eval.proxy.speakers import events_in, origin_of
from tests.proxy.client import BUDGET, FORMATS, PATHS, RULE, Client, post, proxy_process, source_file


def last_sent(server):
    return server.received[-1][2]


@pytest.mark.parametrize("format", FORMATS)
def test_requests_are_untouched_below_the_budget_and_fit_it_above(format, provider, start_proxy):
    proxy = start_proxy(provider)
    client, untouched = Client(proxy.url, format), []
    for _ in range(40):
        client.run()
        untouched.append(last_sent(provider) == client.sent)

    assert untouched[:8] == [True] * 8 and not any(untouched[16:])
    assert max(seen.tokens for seen in provider.seen) <= BUDGET
    sent, given = provider.seen[-1], client.body()
    assert RULE in sent.text and sent.body["tools"] == given["tools"]
    assert "recall" not in sent.text.lower()
    assert proxy.notices == []


@pytest.mark.parametrize("format", FORMATS)
def test_most_of_each_request_is_read_from_the_cache(format, provider, start_proxy):
    proxy = start_proxy(provider, budget=16_000)
    Client(proxy.url, format).run(60)
    late = [call.usage for call in proxy.calls[30:]]
    assert sum(usage.cache_read for usage in late) > 0.7 * sum(usage.prompt for usage in late)


def test_thinking_since_the_last_fold_is_kept(provider, start_proxy):
    Client(start_proxy(provider).url).run(30)
    assert sum('"thinking"' in json.dumps(seen.body["messages"]) for seen in provider.seen[20:]) >= 5


def test_cache_marks_keep_the_clients_lifetime_or_are_left_out(provider, start_proxy):
    client = Client(start_proxy(provider).url, ttl="1h").run(25)
    assert 2 <= last_sent(provider).count(b'"ttl":"1h"') == last_sent(provider).count(b"cache_control") <= 4
    client.mark = {}
    client.run()
    assert b"cache_control" not in last_sent(provider)


def test_a_chat_clients_cache_mark_stays_on_its_last_message(provider, start_proxy):
    client = Client(start_proxy(provider).url, "openai-chat").run(25)
    marked = [{"type": "text", "text": client.history[-1]["content"], **client.mark}]
    client.history[-1]["content"] = marked
    client.run()
    assert last_sent(provider) != client.sent and provider.seen[-1].body["messages"][-1]["content"] == marked


@pytest.mark.parametrize("format", FORMATS)
def test_after_a_kill_the_same_request_is_built(format, provider):
    with proxy_process(provider.root) as first:
        client = Client(first.url, format).run(30)
        client.send().read()
    before = provider.seen[-1].body
    with proxy_process(provider.root) as second:
        client.url = second.url
        client.run(5)
    assert provider.seen[-5].body == before


def test_it_folds_when_the_cache_has_lapsed_and_a_restart_remembers_that(provider, start_proxy, tmp_path, monkeypatch):
    def last_request(pause, task):
        proxy = start_proxy(provider, budget=16_000, folder=tmp_path / "state")
        client = Client(proxy.url, task=task).run(30)
        while not 10_000 < provider.seen[-1].tokens < 14_000:
            client.run()
        before, clock = provider.seen[-1].tokens, time.time
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: clock() + pause)
            client.run(2).send().read()
        client.url = start_proxy(provider, budget=16_000, folder=tmp_path / "state").url
        client.run()
        assert provider.seen[-1].body == provider.seen[-2].body
        return provider.seen[-1].tokens / before

    assert last_request(pause=400, task="One task.") < 1 < last_request(pause=200, task="Another.")


def test_a_session_can_go_on_under_another_budget_or_begin_without_the_proxy(provider, start_proxy, tmp_path):
    client = Client(provider.root).run(22)
    for budget in (BUDGET, 12_000, 100_000, BUDGET):
        proxy = start_proxy(provider, budget=budget, folder=tmp_path / "state")
        client.url = proxy.url
        client.run(4)
        assert proxy.notices == []


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("held", [2, 64])
def test_forks_rewinds_and_retries_see_only_their_own_history(format, held, provider, start_proxy, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_CONVERSATIONS", held)
    proxy, chance = start_proxy(provider), random.Random(held)
    clients = [Client(proxy.url, format).run(16)]
    snapshots, said = [], set()
    for step in range(60):
        client = chance.choice(clients)
        if snapshots and chance.random() < 0.15:
            clients.append(client := chance.choice(snapshots).fork())
        if chance.random() < 0.3:
            said.add(words := f"Remark number {step}.")
            client.say(words)
        if chance.random() < 0.2:
            client.send().read()
            tried = last_sent(provider)
            client.send().read()
            assert last_sent(provider) == tried
        snapshots.append(client.fork())
        client.run()
        assert {words for words in said if words in provider.seen[-1].text} == {
            words for words in said if words.encode() in client.sent
        }
    assert proxy.notices == [] and len(clients) > 4


def test_a_side_question_at_every_turn_changes_no_request_and_replays_no_history(provider, start_proxy, monkeypatch):
    client = Client(start_proxy(provider).url, "openai-chat").run(20)
    engines = []
    monkeypatch.setattr(conversations, "Engine", lambda *given, **more: engines.append(1) or Engine(*given, **more))
    for turn in range(12):
        aside = client.fork()
        aside.say("Suggest what the user will type next.")
        aside.run()
        client.say(f"Go on with part {turn}.")
        client.run(2)
    assert engines == [] and "Suggest" not in provider.seen[-1].text

    client.send().read()
    client.url = start_proxy(provider).url
    client.run()
    assert provider.seen[-1].body == provider.seen[-2].body


def test_parallel_sessions_stay_apart(provider, start_proxy):
    proxy = start_proxy(provider)
    clients = [Client(proxy.url, FORMATS[n % 3], task=f"Work on ticket T{n}x.") for n in range(6)]
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda client: client.run(20), clients))
    assert all(sum(f"T{n}x" in seen.text for n in range(6)) == 1 for seen in provider.seen)
    assert sum(call.rewritten for call in proxy.calls) > 30


def test_the_clients_own_compaction_works(provider, start_proxy):
    client = Client(start_proxy(provider).url).run(30)
    asking = client.fork()
    asking.history[-1]["content"].append({"type": "text", "text": "Sum up the conversation."})
    asking.run()
    assert provider.seen[-1].question == "Sum up the conversation." and RULE in provider.seen[-1].text

    compacted = Client(client.url, task="This session is being continued from a previous conversation.").run()
    assert last_sent(provider) == compacted.sent


@pytest.mark.parametrize("format", ["anthropic", "openai-responses"])
def test_a_tool_that_is_added_in_mid_conversation_is_never_folded_away(format, provider, start_proxy):
    proxy = start_proxy(provider)
    client = Client(proxy.url, format).run(18)
    addition = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "read"}}
    change = {"role": "system", "content": [addition]}
    if format != "anthropic":
        change = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "deploy"}]}
    client.history.append(change)
    client.run(25)
    assert all(change in (seen.body.get("messages") or seen.body["input"]) for seen in provider.seen[18:])
    assert proxy.notices == []


def test_side_requests_pass_unchanged_whatever_their_size(provider, start_proxy):
    proxy = start_proxy(provider)
    transcript = Client(proxy.url, task=f"Sum up:\n{source_file('a.py', 2000)}", tools=()).run()
    assert last_sent(provider) == transcript.sent

    counted = json.dumps(Client(proxy.url).run(25).body()).encode()
    assert post(proxy.url, "/v1/messages/count_tokens", counted).status == 200
    assert last_sent(provider) == counted


def test_a_history_kept_by_the_provider_passes_unchanged(provider, start_proxy):
    client = Client(provider.root, "openai-responses").run(25)
    data = json.dumps(client.body(previous_response_id="resp_1")).encode()
    post(start_proxy(provider).url, PATHS[client.format], data).read()
    provider.rejected.clear()
    assert last_sent(provider) == data


def test_full_is_metered_and_never_rewritten(provider, start_proxy):
    proxy = start_proxy(provider, strategy="full")
    client = Client(proxy.url).run(25)
    assert last_sent(provider) == client.sent
    assert proxy.calls[-2].outgrew and not proxy.calls[0].outgrew and proxy.calls[-2].usage.prompt > BUDGET


def test_a_budget_that_the_tools_fill_is_reported_once(provider, start_proxy):
    proxy = start_proxy(provider, budget=700)
    client = Client(proxy.url).run(4)
    assert last_sent(provider) == client.sent
    assert len(proxy.notices) == 1 and "leave no room in a budget of 700" in proxy.notices[0]


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("Use tabs.", "human"),
        ("<div>why is this red?</div>", "human"),
        ("<system-reminder>Hello</system-reminder>\nUse tabs.", "human"),
        ("<system-reminder>\nAlways be brief.\n</system-reminder>\n", "injected"),
        ("<environment_context>\n<cwd>/a</cwd>\n</environment_context>", "injected"),
        ("# AGENTS.md instructions for /a\n\n<INSTRUCTIONS>Never push.</INSTRUCTIONS>", "injected"),
        ("This session is being continued from a previous conversation. Do not recap.", "injected"),
        ("[Request interrupted by user]", "injected"),
    ],
)
def test_typed_text_is_told_from_the_harnesss(text, origin):
    assert origin_of(text) == origin


def test_the_reason_for_refusing_a_call_counts_as_typed():
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse uv."
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": refusal}
    events = events_in([{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}], "anthropic")
    assert [event.text for event in events if event.is_human] == ["Use uv."]
