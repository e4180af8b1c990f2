import json
import socket
import sqlite3
import threading
import time
from concurrent.futures import wait
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

import pytest

from ppe_eval import Engine
from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.models import Account, Limits, connect
from ppe_eval.models.cache import cache_path
from tests.support.fake_server import KEY, PROVIDERS, Fail, Say, reply_body

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
AT_ONCE = {"retry-after-ms": "1"}


def prompt(*texts, **settings):
    engine = Engine("full", **settings)
    engine.add([{"role": "user", "content": text} for text in texts or ["Hello"]])
    return engine.prompt()


def client(server, provider="openai-chat", model="fake", **limits):
    return connect(f"{provider}/{model}", server.url(provider), Account(Limits(**limits)), redact=False)


def in_turn(*answers):
    queue = list(answers)
    return lambda seen: queue.pop(0) if len(queue) > 1 else queue[0]


def together(model, prompts, max_tokens=50):
    all_submitted = threading.Barrier(len(prompts), timeout=60)

    def call(one):
        all_submitted.wait()
        return model.complete(one, max_tokens)

    futures = [model.account.submit(call, one) for one in prompts]
    assert not wait(futures, timeout=60).not_done
    return futures


@each_provider
def test_a_reply_has_its_text_its_usage_and_its_calls_under_their_own_names(fake_server, provider):
    server = fake_server(lambda seen: Say("Reading.", [(seen.tools[0], {"path": "a.py"})]))
    reply = client(server, provider).complete(prompt(tools=[{"name": "fs.read"}]), 50)
    assert (reply.event.text, reply.error) == ("Reading.", None)
    assert [(call.name, call.arguments) for call in reply.event.calls] == [("fs.read", {"path": "a.py"})]
    assert reply.usage.prompt == server.seen[0].tokens


def test_responses_are_not_stored_by_the_provider(fake_server):
    server = fake_server()
    client(server, "openai").complete(prompt(), 50)
    assert server.seen[0].body["store"] is False


def test_only_the_same_request_hits_the_cache_and_each_repeat_has_its_own_entry(fake_server):
    server, other = fake_server(), fake_server()
    variants = [
        lambda: client(server).complete(prompt(), 50),
        lambda: client(server, model="another").complete(prompt(), 50),
        lambda: client(server, "anthropic").complete(prompt(), 50),
        lambda: client(other).complete(prompt(), 50),
        lambda: client(server).complete(prompt(), 51),
        lambda: client(server).complete(prompt("Goodbye"), 50),
        lambda: client(server).complete(prompt(system="Be brief."), 50),
        lambda: client(server).complete(prompt(), 50, repeat=1),
    ]
    assert [call().cached for call in variants] == [False] * len(variants)
    assert [call().cached for call in variants] == [True] * len(variants)
    assert not client(server, cache=False).complete(prompt(), 50).cached
    assert len(server.seen + other.seen) == len(variants) + 1


def test_the_cache_is_private_and_holds_no_prompt_and_no_key(fake_server):
    model = client(fake_server(lambda seen: f"Your key is {KEY}"))
    assert KEY not in model.complete(prompt("A private question"), 50).event.text
    files = list(cache_path().parent.iterdir())
    assert [path for path in [cache_path().parent, *files] if path.stat().st_mode & 0o077] == []
    stored = b"".join(path.read_bytes() for path in files)
    assert b"Your key is" in stored and KEY.encode() not in stored and b"private question" not in stored


def test_a_damaged_or_newer_cache_is_refused_clearly(fake_server):
    server = fake_server()
    cache_path().parent.mkdir(parents=True)
    cache_path().write_text("not a database" * 100)
    with pytest.raises(PpeError, match="Delete it, or pass --no-cache"):
        client(server).complete(prompt(), 50)
    cache_path().unlink()
    sqlite3.connect(cache_path()).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(PpeError, match="newer ppe-eval"):
        client(server).complete(prompt(), 50)


@each_provider
@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (Say("No.", ending="refused"), "refused"),
        (Say("The answer i", ending="cut off"), "cut off"),
        (Say("Fine.", input_tokens=500), "truncated: the server read 500 of about 1,0"),
        (Fail(200, "Rate limit reached"), "HTTP 200: 'Rate limit reached'"),
        (Fail(200, body="<html>"), "HTTP 200"),
        (Fail(200, body='{"unexpected": 1}'), "unreadable reply"),
        (Fail(400, "prompt is too long"), "HTTP 400: 'prompt is too long'"),
        (Fail(529, "Overloaded"), "HTTP 529"),
        (Fail(0), "the connection was dropped"),
    ],
)
def test_an_error_is_not_cached_and_is_tried_again_next_time(fake_server, provider, answer, error):
    server = fake_server(in_turn(answer, "Fine."))
    model, asked = client(server, provider, retries=0), prompt("word " * 1000)
    assert model.complete(asked, 50).error.startswith(error)
    assert len(server.seen) == 1
    again = model.complete(asked, 50)
    assert (again.event.text, again.error, again.cached) == ("Fine.", None, False)


def test_a_time_out_is_an_error_and_of_unknown_cost(fake_server):
    release = threading.Event()
    model = client(fake_server(lambda seen: release.wait(30) and "Late."), model="gpt-5", timeout=0.05)
    assert model.complete(prompt(), 50).error == "timed out"
    release.set()
    assert (model.account.cost_usd, model.account.uncounted_calls) == (None, 1)


@pytest.mark.parametrize("opening", [b"content-length: 9999\r\n\r\n", b"x-slow: "], ids=["body", "headers"])
def test_the_time_out_bounds_a_reply_that_trickles_in(fake_server, opening):
    finished = threading.Event()

    class Trickle(BaseHTTPRequestHandler):
        def do_POST(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n" + opening)
            for _ in range(1000):
                if not finished.wait(0.02):
                    self.wfile.write(b" ")

    server = fake_server()
    server.RequestHandlerClass = Trickle
    assert client(server, timeout=0.3, retries=0).complete(prompt(), 50).error == "timed out"
    finished.set()


@each_provider
@pytest.mark.parametrize("count", [None, -5, "12", True])
@pytest.mark.parametrize("side", [("input", "prompt"), ("output", "completion")])
def test_a_bad_count_makes_the_cost_unknown_and_is_charged_at_its_most(fake_server, provider, side, count):
    def script(seen):
        reply = reply_body(seen, Say("Fine."))
        reply["usage"][f"{side[provider == 'openai-chat']}_tokens"] = count
        return Fail(200, body=json.dumps(reply))

    model = client(fake_server(script), provider, "gpt-5" if "openai" in provider else "claude-haiku-4-5", max_spend=1)
    most = round(0.4e6 / model.prices.rates[0].output)  # a reply that could cost $0.40
    assert [model.complete(prompt(text), most).event.text for text in ("One", "Two")] == ["Fine."] * 2
    assert (model.account.cost_usd, model.account.usage.output) == (None, 0)
    with pytest.raises(PpeError, match=r"up to \$0.80"):
        model.complete(prompt("Three"), most)


def test_a_400_on_every_call_stops_the_run(fake_server, cli, sessions):
    server = fake_server(lambda seen: Fail(400, "Unsupported parameter: 'x'"))
    result = cli("run", "--suite", "recall", "--traces", sessions, *server.options(), "--concurrency", 1, exit_code=4)
    assert 'rejects every request (HTTP 400: "Unsupported parameter' in " ".join(result.output.split())
    assert len(server.seen) <= 10


@pytest.mark.parametrize(("first", "message"), [("Fine.", "Bad image"), (Fail(400, "too long"), "prompt is too long")])
def test_a_400_for_some_requests_is_only_their_error(fake_server, first, message):
    model = client(fake_server(in_turn(first, Fail(400, message))))
    errors = [model.complete(prompt(f"Call {n}"), 50).error for n in range(12)]
    assert set(errors[1:]) == {f"HTTP 400: '{message}'"}


@pytest.mark.parametrize(
    ("name", "tools", "effort"),
    [
        ("openai-chat/gpt-5.6-terra", [{"name": "read"}], "none"),
        ("openai-chat/gpt-5.6", [], None),
        ("openai-chat/gpt-5.5", [{"name": "read"}], None),
        ("openai/gpt-5.6", [{"name": "read"}], None),
    ],
)
def test_gpt_5_6_takes_tools_in_chat_only_without_reasoning(fake_server, name, tools, effort):
    server, bodies = fake_server(), []
    server.answer = lambda path, headers, body: bodies.append(body) or Fail(400)
    client(server, *name.split("/")).complete(prompt(tools=tools), 50)
    assert bodies[0].get("reasoning_effort") == effort


def test_a_rate_limit_is_waited_out(fake_server):
    times = []
    script = in_turn(Fail(429, headers={"retry-after": "0.7"}), "Fine.")
    server = fake_server(lambda seen: times.append(time.monotonic()) or script(seen))
    assert client(server).complete(prompt(), 50).event.text == "Fine."
    assert times[1] - times[0] >= 0.7


def test_retries_have_a_limit(fake_server):
    server = fake_server(lambda seen: Fail(429, headers=AT_ONCE))
    assert client(server, retries=3).complete(prompt(), 50).error.startswith("HTTP 429")
    assert len(server.seen) == 4


def test_a_server_that_keeps_failing_stops_the_run(fake_server):
    server = fake_server(lambda seen: Fail(429, headers={"retry-after": "0"}))
    with pytest.raises(PpeError, match="keeps failing"):
        client(server, retries=1000).complete(prompt(), 50)
    assert len(server.seen) == 100


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Fail(429, "You exceeded your current quota"), "quota"),
        (Fail(429, "Slow down", {"retry-after": "86400"}), "quota"),
        (Fail(400, "Your credit balance is too low"), "quota"),
        (Fail(404, "model: fake"), "no such model"),
        (Fail(403), "refused the API key"),
    ],
)
def test_a_fault_that_will_not_pass_stops_every_later_call(fake_server, answer, cause):
    server = fake_server(lambda seen: answer)
    model = client(server)
    for text in ("One", "Two"):
        with pytest.raises(PpeError, match=cause):
            model.complete(prompt(text), 50)
    assert len(server.seen) == 1


def test_a_server_that_is_down_stops_the_run():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        with pytest.raises(PpeError, match="cannot reach"):
            connect("openai-chat/fake", url, Account(Limits(retries=0)), redact=False).complete(prompt(), 50)


def test_only_a_compatible_server_can_do_without_a_key(fake_server, monkeypatch):
    server = fake_server()
    server.key = None
    monkeypatch.delenv("OPENAI_API_KEY")
    assert client(server, "openai-chat").complete(prompt(), 50).event.text == "ok"
    with pytest.raises(PpeError, match="set OPENAI_API_KEY"):
        client(server, "openai")


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("gpt-5", "http://127.0.0.1/v1"),
        ("openai/", "http://127.0.0.1/v1"),
        ("openai/x", "127.0.0.1:80"),
        ("openai/x", "http://127.0.0.1:port/v1"),
        ("openai/x", "http://me:hunter2@127.0.0.1/v1"),
        ("openai/x", "http://127.0.0.1/v1?key=hunter2"),
    ],
)
def test_a_bad_model_or_address_is_refused(name, url):
    with pytest.raises(InputError) as refusal:
        connect(name, url)
    assert "hunter2" not in str(refusal.value)


def test_calls_that_start_together_cannot_pass_the_spend_cap(fake_server, tmp_path, monkeypatch):
    (tmp_path / "prices.yaml").write_text("models: [{match: [dear], prices: {input: 1000, output: 0}}]")
    monkeypatch.setenv("PPE_EVAL_MODELS", str(tmp_path / "prices.yaml"))
    server = fake_server(in_turn(Say("ok", input_tokens=4750), Say("ok", input_tokens=90)))
    model = client(server, model="dear", max_spend=5)
    model.complete(prompt(), 50)
    futures = together(model, [replace(prompt(f"Call {n}"), tokens=72) for n in range(4)])
    assert sorted("spend cap of $5" in str(future.exception()) for future in futures) == [False, False, True, True]
    assert (len(server.seen), model.account.cost_usd) == (3, pytest.approx(4.93))


def test_a_refused_call_is_paid_for_and_a_cached_one_is_not(fake_server):
    server = fake_server(in_turn(Say("No.", ending="refused", input_tokens=100), Say("ok", input_tokens=100)))
    model = client(server, model="gpt-5")
    for _ in range(3):
        model.complete(prompt(), 50)
    assert model.account.usage.prompt == 200


def test_a_model_with_no_price_has_an_unknown_cost_and_a_token_cap(fake_server):
    model = client(fake_server(lambda seen: Say("ok", input_tokens=100)), token_cap=250, max_spend=0)
    with pytest.raises(PpeError, match="--token-cap"):
        for number in range(5):
            model.complete(prompt(f"Call {number}"), 50)
    assert (model.account.calls, model.account.cost_usd) == (2, None)


@pytest.mark.parametrize(("limits", "most"), [({}, 16), ({"concurrency": 3}, 3)])
def test_calls_run_together_up_to_the_limit(fake_server, limits, most):
    barrier = threading.Barrier(most, timeout=30)
    server = fake_server(lambda seen: str(barrier.wait()))
    together(client(server, **limits), [prompt(f"Call {n}") for n in range(3 * most)])
    assert server.peak == most


def test_identical_calls_are_sent_once(fake_server):
    server = fake_server(lambda seen: time.sleep(0.05) or "ok")
    together(client(server), [prompt()] * 8)
    assert len(server.seen) == 1


def test_one_call_warms_the_providers_cache_before_those_that_share_its_prefix(fake_server):
    barrier, company = threading.Barrier(3, timeout=30), []

    def script(seen):
        if company:
            return str(barrier.wait())
        time.sleep(0.2)
        company.append(server.in_flight)
        return "first"

    server = fake_server(script)
    together(client(server), [prompt("history " * 2000, f"Question {n}") for n in range(4)])
    assert (company, server.peak) == ([1], 3)
