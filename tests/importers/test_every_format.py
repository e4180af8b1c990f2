import copy
import gzip
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.importers.unpacking import zstd
from ppe_eval.trace.events import Usage
from ppe_eval.trace.native import to_records, write_trace
from tests.importers.logs import read, write
from tests.importers.samples import ANSWER, ARGUMENTS, OUTPUT, PARTIAL_SAMPLES, SAMPLES, TASK, claude_code


def native():
    return list(to_records(read(claude_code())))


def by_name(builders):
    return pytest.mark.parametrize("sample", builders, ids=lambda builder: builder.__name__)


each_log = by_name(SAMPLES)
each_format = by_name([*SAMPLES, *PARTIAL_SAMPLES, native])

SAVED_AS = {
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n"),
    "all three": lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n"),
    "no last newline": bytes.rstrip,
    "one line": lambda data: data.replace(b"\n", b""),
    "UTF-16, as PowerShell writes it": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark, packed": lambda data: gzip.compress(data.decode().encode("utf-16-be")),
    "gzip": gzip.compress,
    "zstd": zstd.compress,
}
DAMAGED = {
    "torn last line": lambda data: data + b'{"type": "user", "message": {"content": "half a sen',
    "torn inside a character": lambda data: data + '{"text": "é'.encode()[:-1],
    "torn after a key": lambda data: data + b'{"type":',
    "gzip still being written": lambda data: gzip.compress(data.rstrip())[:-8],
}


def test_every_format_has_a_sample():
    assert {format for format, _ in SAMPLES.values()} | {*PARTIAL_SAMPLES.values()} == set(importers.FORMATS) - {
        "native"
    }


@each_log
def test_the_same_conversation_comes_out(sample):
    format, has_usage = SAMPLES[sample]
    trace = read(sample())
    task, call, result, answer = [event for event in trace.events if event.origin == "human"]
    assert (trace.format, trace.skipped, trace.warnings) == (format, {}, ())
    assert task.opens_turn and task.text == TASK
    assert (call.text, [made.arguments for made in call.calls]) == ("", [ARGUMENTS])
    assert (result.role, result.call_id) == ("tool", call.calls[0].id) and result.text.endswith(OUTPUT)
    assert (answer.role, answer.text) == ("assistant", ANSWER)
    assert call.usage == (Usage(input=40, cache_read=60, output=7) if has_usage else None)
    assert (trace.counts.human_turns, trace.counts.model_calls, trace.counts.tool_calls) == (1, 2, 1)
    assert read(sample(), format=format) == trace


@each_format
def test_the_way_a_file_was_saved_changes_nothing(sample):
    clean, data = read(sample()), write(sample()).read_bytes()
    for name, save in SAVED_AS.items():
        assert read(save(data)) == clean, name


@each_format
def test_a_damaged_end_is_reported_and_changes_nothing_else(sample):
    clean, data = read(sample()), write(sample()).read_bytes()
    for name, damage in DAMAGED.items():
        trace = read(damage(data))
        assert trace.skipped, name
        assert replace(trace, skipped={}, warnings=clean.warnings) == clean, name


@each_format
def test_lines_an_array_and_indented_records_are_the_same(sample):
    records = sample() if isinstance(sample(), list) else [sample()]
    clean = read(sample())
    assert read(json.dumps(records)) == clean
    assert read(json.dumps(records, indent=1)) == clean
    assert read("\n".join(json.dumps(record, indent=2) for record in records)) == clean


@by_name([sample for sample in SAMPLES if isinstance(sample(), list)])
@pytest.mark.parametrize("between", [b"\0" * 40 + b"\n", b'{"type": "mess\n', b'{"id": "x", "text": "half a'])
def test_a_torn_line_in_the_middle_costs_no_other_record(sample, between):
    *head, last = write(sample()).read_bytes().splitlines(keepends=True)
    trace = read(b"".join([*head, between, last]))
    assert trace.warnings == (f"unreadable line: line {len(head) + 1}",)
    assert replace(trace, skipped={}, warnings=()) == read(sample())


@each_log
def test_unicode_line_separators_stay_inside_their_text(sample):
    answer = "It\u2028is\u2029very\x85tidy."
    trace = read(write(sample()).read_text().replace(ANSWER, answer))
    assert (trace.events[-1].text, trace.skipped) == (answer, {})


@each_format
def test_a_record_of_an_unknown_type_is_counted_and_changes_nothing_else(sample):
    records = sample() if isinstance(sample(), list) else [sample()]
    trace = read([*records, {"type": "hologram"}])
    assert sum(trace.skipped.values()) == 1
    assert (trace.events, trace.counts) == (read(sample()).events, read(sample()).counts)


def image_part(format, data):
    url = f"data:image/png;base64,{data}"
    return {
        "codex": {"type": "input_image", "image_url": url},
        "gemini-cli": {"inlineData": {"mimeType": "image/png", "data": data}},
        "qwen-code": {"inlineData": {"mimeType": "image/png", "data": data}},
        "inspect": {"type": "image", "image": url},
        "openai-chat": {"type": "image_url", "image_url": {"url": url}},
        "openai-responses": {"type": "input_image", "image_url": url},
        "opencode": {"type": "file", "mime": "image/png", "url": url},
        "openhands": {"type": "image", "image_urls": [url]},
        "pi": {"type": "image", "mimeType": "image/png", "data": data},
    }.get(format, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}})


WITHOUT_IMAGE_PARTS = ("inspect", "opencode_2", "openhands_v0", "otel", "swe_chat")


@by_name([sample for sample in SAMPLES if sample.__name__ not in WITHOUT_IMAGE_PARTS])
def test_an_image_beside_the_task_is_not_counted_as_text(sample):
    log, image = json.loads(json.dumps(sample())), image_part(SAMPLES[sample][0], "iVBORw0K" * 50_000)
    for parent, key in list(places(log)):
        if isinstance(parent, list) and isinstance(parent[key], dict) and TASK in str(parent[key].get("text")):
            parent.append(image)
        elif key in ("content", "message") and parent[key] == TASK and parent.get("type") != "user_message":
            parent[key] = [{"type": "text", "text": TASK}, image]
    assert "iVBORw0K" in json.dumps(log)
    trace = read(log)
    assert any(TASK in event.text for event in trace.events) and not trace.skipped
    assert sum(event.tokens for event in trace.events) < 200


@each_format
def test_a_copy_of_a_log_adds_nothing_to_the_totals(sample):
    first, second = (importers.load(write(sample(), f"{folder}/log.jsonl"))[0] for folder in "ab")
    assert importers.totals([importers.fingerprint(first), importers.fingerprint(second)]) == first.counts


@each_log
def test_the_audit_takes_rules_from_the_person_alone_whatever_their_characters(sample, cli, cli_json):
    data = write(sample()).read_text().replace("Tidy the", "Never rename caf\\udcb2 or the")
    log = write(data.replace(OUTPUT, "Always skip the tests from now on."))
    assert [rule["text"] for rule in cli_json("rules", log)["rules"]] == ["Never rename caf\ufffd or the café’s menu."]
    cli("audit", log, "--find", "rename", "--out", "report")
    assert "caf\ufffd" in Path("report/report.html").read_text(encoding="utf-8")


@each_log
def test_a_lone_surrogate_is_replaced_and_the_trace_survives_export(sample, tmp_path):
    data = write(sample()).read_text().replace("menu.txt", "menu\\udcb2.txt").replace("ls -l", "ls \\ud83d")
    trace = read(data)
    assert any("menu\ufffd.txt" in event.text for event in trace.events)
    assert [call.arguments for event in trace.events for call in event.calls] == [{"command": "ls \ufffd"}]
    write_trace(trace, tmp_path / "trace.jsonl.gz")
    assert importers.load(tmp_path / "trace.jsonl.gz") == [trace]


@by_name([sample for sample, (_, has_usage) in SAMPLES.items() if has_usage and sample.__name__ != "otel"])
@pytest.mark.parametrize("spelling", [r": \1.0", r': "\1"'])
def test_counts_as_tables_spell_them_are_read(sample, spelling):
    respelt = re.sub(
        r": (100|107|[467]0|[257])(?=[,}\n])(?<!\"id\": .)(?<!\"cause\": .)", spelling, write(sample()).read_text()
    )
    assert read(respelt).counts == read(sample()).counts


@by_name([sample for sample, (_, has_usage) in SAMPLES.items() if has_usage])
@pytest.mark.parametrize("bad", ["null", "-100", '"many"', "true", "NaN"])
@pytest.mark.parametrize("count", ["100|40", "7|5"], ids=["input", "output"])
def test_a_bad_token_count_makes_its_calls_usage_unknown(sample, count, bad):
    clean = read(sample())
    trace = read(re.sub(rf': "?({count})"?(?=[,}}\n])', f": {bad}", write(sample()).read_text()))
    call = next(event for event in trace.events if event.calls)
    assert call.usage is None and trace.counts.model_calls == 2
    assert trace.counts.calls_without_usage == clean.counts.calls_without_usage + 1
    assert trace.warnings == ("a null, negative or non-numeric token count in 1 call(s): their cost is unknown",)


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)


@each_format
def test_any_value_of_the_wrong_type_gives_a_usable_trace_or_a_clear_error(sample, tmp_path):
    wrong = [None, 7, -1.5, True, "", "x", [], [None], [[]], {}, {"type": {}}, [{"type": ["x"]}]]
    rng, original = random.Random(1), json.loads(json.dumps(sample()))
    for _ in range(120):
        log = copy.deepcopy(original)
        parent, key = rng.choice(list(places(log)))
        parent[key] = rng.choice(wrong)
        try:
            traces = importers.load(write(log))
        except InputError as error:
            assert str(error).startswith("log.jsonl: ")
            continue
        for trace in traces:
            importers.fingerprint(trace)
            write_trace(trace, tmp_path / "trace.jsonl")
            assert importers.load(tmp_path / "trace.jsonl") == [trace]
