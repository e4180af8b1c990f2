import threading

import pytest

from ppe_eval import Engine, importers
from ppe_eval.base.errors import PpeError
from tests.support.fake_server import Fail, Say

SUMMARY = "The user had every part read, and each was fine."


@pytest.fixture
def summarised(fake_server, sessions, monkeypatch):
    """Feed a session to an engine whose writer follows a script. Gives the server, and each request's text."""

    def feed(script):
        server = fake_server(script)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url("anthropic"))
        engine, texts = Engine("api-compact", budget=3000, writer="anthropic/fake"), []
        for event in importers.load(sessions / "session-0.jsonl")[0].events:
            engine.add(event)
            assert engine.prompt().tokens <= 3000
            texts.append("\n".join(message.event.text for message in engine.prompt().messages))
        return server, texts

    return feed


def test_a_models_summary_replaces_history(summarised):
    server, texts = summarised(lambda seen: SUMMARY)
    assert SUMMARY in texts[-1] and "part 0.0." not in texts[-1]
    assert "Look at part 0.0." in server.seen[0].question
    assert SUMMARY in server.seen[1].question


@pytest.mark.parametrize(
    "answer",
    [
        Say(SUMMARY, ending="cut off"),
        Say(SUMMARY, ending="refused"),
        Say(SUMMARY, input_tokens=300),
        Say(calls=[("note", {"text": SUMMARY})]),
        Say(" ".join(f"{SUMMARY} {number}" for number in range(400))),
        Fail(400, f"prompt is too long: {SUMMARY}"),
    ],
    ids=["cut off", "refused", "truncated input", "only a call", "grown", "failed"],
)
def test_a_bad_summary_never_replaces_history(summarised, answer):
    server, texts = summarised(lambda seen: answer)
    assert server.seen and not any(SUMMARY in text for text in texts)
    assert "Look at part 0.11." in texts[-1]


def test_a_refused_key_is_not_taken_for_a_bad_summary(summarised):
    with pytest.raises(PpeError, match="refused the API key"):
        summarised(lambda seen: Fail(401))


def test_each_strategy_asks_for_its_own_sections_and_failures_are_reported(run, fake_server):
    asked = {}
    for strategy in ("codex", "gemini"):
        server = fake_server(lambda seen: Say("Half a", ending="cut off"))
        results = run("recall", strategy, "--writer", "openai/fake", "--base-url", server.url())
        asked[strategy] = server.seen[0].question.partition("Give it these sections:")[2]
        assert results["evidence"] == "in-context"
        assert f"{len(server.seen)} of the writer's {len(server.seen)} summaries failed" in " ".join(results["notes"])
    assert "" != asked["codex"] != asked["gemini"] != ""


def test_sessions_wait_for_their_summaries_side_by_side(run, fake_server):
    both_waiting = threading.Event()

    def script(seen):
        if server.in_flight == 2:
            both_waiting.set()
        return SUMMARY if both_waiting.wait(30) else Fail(401)

    server = fake_server(script)
    [cell] = run("recall", "api-compact", "--writer", "openai/fake", "--base-url", server.url())["cells"]
    assert (server.peak, cell["costs"]["writer_calls"]) == (2, len(server.seen))
