import math
import random
from dataclasses import replace

import pytest

from benchmarks import cache_calibration
from ppe_eval.context.protocols import SideCall
from ppe_eval.cost import CostMeter, price_model
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Message, Prompt

PREFIX = 2000
CLAUDE, NEW_GPT, OLD_GPT = "claude-sonnet-4-6", "gpt-6-sol", "gpt-5"


def meter_for(name, **facts):
    return CostMeter(replace(price_model(name), **{"token_scale": 1, **facts}))


def message(text, role="user", calls=()):
    made = Message(Event(role, str(text), calls), role)
    made.tokens = 100
    return made


def history(texts):
    return [message(text) for text in texts]


def prompt(messages, anchors=(), prefix=PREFIX, system="system"):
    marks = (*anchors, len(messages) - 1) if messages else ()
    return Prompt(system, (), messages, prefix, prefix + 100 * len(messages), marks)


def test_a_30k_prefix_over_20_steps_at_3_dollars_a_million():
    def total(meter):
        return sum(meter.request(prompt([], prefix=30_000), at=step * 10).agent_usd for step in range(20))

    assert total(meter_for(CLAUDE, cache="none")) == pytest.approx(1.80)
    assert total(meter_for(CLAUDE)) == pytest.approx(0.2835)


@pytest.mark.parametrize(("name", "found", "missed", "left"), [(CLAUDE, 34, 35, PREFIX), (NEW_GPT, 35, 36, 0)])
def test_a_breakpoint_looks_back_only_so_far(name, found, missed, left):
    def read(length):
        meter = meter_for(name)
        meter.request(prompt(history(range(15))))
        return meter.request(prompt(history(range(length)))).cache_read

    assert (read(found), read(missed)) == (PREFIX + 1500, left)


@pytest.mark.parametrize("name", [CLAUDE, NEW_GPT])
def test_a_run_of_parallel_results_is_one_position(name):
    meter, start = meter_for(name), history(range(3))
    calls = tuple(ToolCall(str(n), "read", {}) for n in range(40))
    meter.request(prompt(start))
    step = [message("", "assistant", calls), *(message(n, "tool") for n in range(40))]
    assert meter.request(prompt(start + step)).cache_read == PREFIX + 300


@pytest.mark.parametrize(("name", "read"), [(CLAUDE, PREFIX), (NEW_GPT, 0), (OLD_GPT, 2944)])
def test_an_unchanged_prefix_is_cached_only_if_a_breakpoint_wrote_it(name, read):
    meter, old = meter_for(name), history(range(12))
    meter.request(prompt(old))
    assert meter.request(prompt([*old[:10], message("edited")])).cache_read == read


@pytest.mark.parametrize(("name", "read"), [(CLAUDE, PREFIX + 500), (NEW_GPT, 0)])
def test_an_earlier_breakpoint_outlasts_an_edit_only_where_requests_carry_it(name, read):
    meter, old = meter_for(name), history(range(60))
    meter.request(prompt(old, anchors=[4]))
    cost = meter.request(prompt(old[:5] + history("x" * 40), anchors=[4]))
    assert cost[:3] == (0, read, PREFIX + 4500 - read)


def test_a_request_without_breakpoints_caches_nothing():
    meter, request = meter_for(CLAUDE), replace(prompt(history("ab")), breakpoints=())
    assert [meter.request(request)[:3] for _ in range(2)] == [(2200, 0, 0)] * 2


@pytest.mark.parametrize(("name", "rate", "lifetime"), [(CLAUDE, 6e-6, 3600), (NEW_GPT, 5e-6, 43_200)])
def test_the_longer_lifetime_is_paid_for_when_a_request_asks_for_it(name, rate, lifetime):
    meter, short = meter_for(name), prompt(history("ab"))
    long = replace(prompt(history("abc")), cache_lifetime=3600)
    meter.request(short, 0)
    raised = meter.request(long, 10)
    assert (raised.cache_read, raised.agent_usd) == (0, pytest.approx(2300 * rate))
    back_to_short = meter.request(prompt(history("abcd")), lifetime)
    assert back_to_short[:3] == (0, 2300, 100)
    assert meter.request(long, 3 * lifetime).cache_read == 0


@pytest.mark.parametrize("name", [OLD_GPT, f"openai-chat/{NEW_GPT}"])
def test_a_lifetime_that_no_request_can_carry_is_not_credited(name):
    meter, request = meter_for(name), replace(prompt(history("ab")), cache_lifetime=3600)
    assert [meter.request(request, at).cache_read for at in (0, 3000)] == [0, 0]


@pytest.mark.parametrize(
    "dotted", ["claude-haiku-4.5", "anthropic/claude-opus-4.7", "openrouter/anthropic/claude-opus-4.5"]
)
def test_a_dotted_name_is_the_same_model(dotted):
    given, plain = price_model(dotted), price_model(dotted.rpartition("/")[2].replace(".", "-"))
    assert (given.minimum, given.token_scale, given.rates[0].input) == (
        plain.minimum,
        plain.token_scale,
        plain.rates[0].input,
    )
    assert given.minimum >= 2048


@pytest.mark.parametrize("name", [CLAUDE, NEW_GPT, OLD_GPT])
def test_a_short_prompt_a_new_system_prompt_and_new_tools_all_miss(name):
    short, meter = prompt(history("ab"), prefix=700), meter_for(name)
    assert [meter.request(short)[:3] for _ in range(2)] == [(900, 0, 0)] * 2
    first = prompt(history("ab"))
    changed = [first, replace(first, system="other"), replace(first, tools=({"name": "grep"},))]
    assert [meter.request(request).cache_read for request in changed] == [0, 0, 0]
    assert meter.request(first).cache_read > PREFIX


@pytest.mark.parametrize(("name", "lifetime"), [(CLAUDE, 300), (NEW_GPT, 1800), (OLD_GPT, 1800)])
def test_an_entry_lasts_its_lifetime_from_its_last_use(name, lifetime):
    meter, request = meter_for(name), prompt(history("ab"))
    times = [None, 1e9, 1e9 + lifetime - 1, 1e9 + 2 * lifetime - 2, 5.0, None, 1e9 + 3 * lifetime]
    hits = [meter.request(request, at).cache_read > 0 for at in times]
    assert hits == [False, True, True, True, True, True, False]


def test_only_the_newer_openai_scheme_charges_for_writes():
    request = prompt(history("ab"))
    assert meter_for(NEW_GPT).request(request).agent_usd == pytest.approx(2200 * 2.5e-6)
    assert meter_for(OLD_GPT).request(request).agent_usd == pytest.approx(2200 * 1.25e-6)


def test_sizes_are_scaled_to_the_models_tokenizer():
    cost = CostMeter("claude-sonnet-5-6").request(prompt([], prefix=1000), output_tokens=100)
    assert (cost.cache_write, cost.agent_usd) == (1570, pytest.approx(1570 * 2.5e-6 + 157 * 10e-6))


@pytest.mark.parametrize(("warm", "at", "read"), [(True, 10, 2200), (False, 10, 0), (True, 400, 0)])
def test_only_a_warm_writer_call_in_time_reads_the_agents_cache(warm, at, read):
    meter = meter_for(CLAUDE)
    meter.request(prompt(history("ab")), 0)
    cost = meter.request(prompt(history(["summary"])), at, side_calls=[SideCall(2500, 100, warm)])
    assert cost.writer_usd == pytest.approx((read * 0.3 + (2500 - read) * 3 + 100 * 15) / 1e6)


def test_fetching_again_costs_a_round_trip():
    meter = meter_for(CLAUDE)
    meter.request(prompt(history("ab")))
    assert meter.refetch_usd(940) == pytest.approx((2200 * 0.3 + 1000 * 3.75 + 60 * 15) / 1e6)


def test_an_unknown_price_is_never_zero():
    meter = CostMeter("no-such-model")
    cost = meter.request(prompt(history("ab")), side_calls=[SideCall(10, 10)])
    assert (cost.agent_usd, cost.writer_usd, meter.refetch_usd(10)) == (None, None, None)


@pytest.mark.parametrize("name", [CLAUDE, NEW_GPT, OLD_GPT])
@pytest.mark.parametrize("seed", range(5))
def test_reads_depend_on_content_alone_and_never_exceed_what_was_sent_before(name, seed):
    chance, same_objects, new_objects = random.Random(seed), meter_for(name), meter_for(name)
    messages, sent, now = [], [], 0
    for _ in range(60):
        cut = chance.randrange(len(messages) + 1)
        edits = [messages, messages, messages[:cut], messages[cut:], messages[:cut] + messages[cut + 1 :]]
        messages = chance.choice(edits) + history(chance.choices("ab", k=chance.randint(1, 4)))
        texts = "".join(item.event.text for item in messages)
        now += chance.choice([1, 1, 1, 200, 2000])
        cost = same_objects.request(prompt(messages), now)
        assert cost == new_objects.request(prompt(history(texts)), now)
        shared = max(n for n in range(len(texts) + 1) if not n or any(old.startswith(texts[:n]) for old in sent))
        assert min(cost[:3]) >= 0
        assert cost.cache_read <= PREFIX + 100 * shared
        sent.append(texts)


@pytest.mark.usefixtures("shared")
def test_the_interval_of_gpt_5_5_is_the_step_between_its_logged_cache_reads():
    calls = [call for calls in cache_calibration.sessions_of("tuning", "codex") for call in calls]
    reads = {call.usage.cache_read for call in calls if call.model == "gpt-5.5"}
    assert math.gcd(*(read - min(reads) for read in reads)) == price_model("gpt-5.5").interval == 512


@pytest.mark.usefixtures("shared")
def test_the_simulator_predicts_the_cache_reads_of_real_claude_code_sessions():
    accuracy = cache_calibration.accuracy(cache_calibration.sessions_of("held-out", "claude-code"))
    assert accuracy["calls"] > 5000
    assert accuracy["within"] >= 0.95
    assert abs(accuracy["error"]) < 0.06
