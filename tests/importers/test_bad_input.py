import gzip
import json

import pytest

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.importers import limits
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Usage
from tests.importers import samples
from tests.importers.logs import ClaudeLog, lines, read, typed, write


def test_torn_lines_are_named_and_the_records_around_them_kept():
    one, two, three, four = lines(ClaudeLog().user("one").user("two").user("three").user("four")).splitlines(True)
    trace = read(one + "\0" * 50 + "\n" + four[:60] + two + three + four[:-9])
    assert typed(trace) == ["one", "two", "three"]
    assert (trace.skipped, trace.warnings) == ({"unreadable line": 3}, ("unreadable line: line 2, 3, 5",))


def test_wherever_a_line_is_torn_the_record_written_after_it_survives():
    first, second, third = lines(
        ClaudeLog().user('a "b" \\ c').call("a", arguments={"n": [1, True]}).user("z")
    ).splitlines(True)
    for torn in (first, second):
        for end in range(1, len(torn) - 1):
            assert typed(read(first + torn[:end] + third))[-1] == "z", torn[:end]
            assert typed(read(torn[:end] + "\n" + third)) == ["z"], torn[:end]


def test_unicode_line_separators_do_not_split_a_record():
    text = "a\u2028b\u2029c\x85d"
    trace = read(ClaudeLog().user(text))
    assert (typed(trace), trace.skipped) == ([text], {})


def test_a_huge_image_becomes_a_placeholder():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 12_000_000}}
    trace = read(ClaudeLog().user([image, {"type": "text", "text": "see"}]).call("a").result("a", [image]))
    assert [event.text for event in trace.events] == ["[image]\nsee", "", "[image]"]
    assert not any(event.blocks for event in trace.events)


def test_what_is_unknown_is_counted_by_type_and_the_rest_imported():
    log = (
        ClaudeLog().user("go").add("hologram").add("hologram").reply([{"type": "smell"}, {"type": "text", "text": "a"}])
    )
    log.add("assistant", message={"id": "m", "content": "plain, without usage"}).add("user")
    trace = read(log)
    assert [event.text for event in trace.events] == ["go", "a", "plain, without usage"]
    assert trace.skipped == {"record of type hologram": 2, "block of type smell": 1, "malformed record": 1}
    assert trace.events[-1].usage is None


def test_bytes_that_are_not_utf8_are_reported():
    trace = read(lines(ClaudeLog().user("café")).encode("latin-1"))
    assert (typed(trace), trace.warnings) == (["caf\ufffd"], ("bytes that are not UTF-8: line 1",))
    assert read(lines(ClaudeLog().user("caf\ufffd")).encode()).warnings == ()


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no JSON records"),
        ("just words\n", "no JSON records"),
        (bytes(range(256)) * 4, "not a log"),
        ({"name": "a package"}, "not a log in any known format"),
        (ClaudeLog().add("progress"), "no messages"),
        (json.dumps(samples.atif(), indent=1)[:-30], "cut short"),
        ('{\n\n "messages": [\n  1,,\n ]\n}', "damaged at line 4"),
        (json.dumps(samples.atif())[:-30], "cut short"),
        (b"\x1f\x8b" + b"junk" * 9, "damaged compressed data"),
        (b"PAR1junk", "cannot read the dataset"),
        (nested(200_000), "nested deeper than the limit of 100"),
        (ClaudeLog().call("a", arguments={"x": json.loads(nested(101))}), "nested deeper than the limit of 100"),
        ([{"ppe_trace": 2}], "trace format 2 is not known"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_read_gives_one_message_naming_it(cli, content, cause, tmp_path):
    result = cli("import", write(content), exit_code=2)
    [line] = result.stderr.splitlines()
    assert line.startswith("Error: log.jsonl: ") and cause in line
    assert not (tmp_path / "traces").exists()


def test_input_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 10**6)
    record = lines(ClaudeLog().user("a" * 10_000)).encode()
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        read(ClaudeLog().user("a" * 10**6))
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        read({"messages": [{"role": "user", "content": "a" * 1000}] * 1000})
    with pytest.raises(InputError, match="200 times its size"):
        read(gzip.compress(record * 500))
    assert typed(read(record * 500)) == ["a" * 10_000]
    with monkeypatch.context() as patch, pytest.raises(InputError, match="limit of 1,000 lines"):
        patch.setattr(limits, "MAX_LINES", 1000)
        read(record + b"\n" * 1000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2 * 10**6)
    with pytest.raises(InputError, match="GB, unpacked"):
        read(record * 500)


def test_a_wrong_or_unknown_format_is_named():
    with pytest.raises(InputError, match=r"log\.jsonl: no messages in the codex format"):
        read(samples.claude_code(), format="codex")
    with pytest.raises(InputError, match=r"unknown format 'word': choose from .*claude-code"):
        read(samples.claude_code(), format="word")


@pytest.mark.parametrize("format", importers.FORMATS)
def test_forcing_a_format_on_any_log_gives_a_trace_or_a_clear_error(format):
    for sample in samples.SAMPLES:
        try:
            assert all(trace.events for trace in importers.load(write(sample()), format))
        except InputError as error:
            assert str(error).startswith("log.jsonl: ")


def test_a_null_cache_count_is_unknown_in_a_harness_log_and_none_in_a_providers_response():
    assert read(ClaudeLog().user("go").reply("ok", tokens=(3, 1, None))).events[1].usage is None
    usage = {"input_tokens": 3, "output_tokens": 1, "cache_read_input_tokens": None}
    messages = [samples.message("user", "go"), samples.message("assistant", "ok", usage=usage)]
    assert read(messages).events[1].usage == Usage(input=3, output=1)


def test_a_log_that_starts_with_nul_bytes_is_not_taken_for_utf16():
    assert typed(read(b"\0" * 64 + b"\n" + lines(ClaudeLog().user("go")).encode())) == ["go"]


def test_the_report_names_each_log_that_was_not_read_whole():
    report, good = importers.ReadReport(), lines(ClaudeLog().user("go"))
    files = {"torn.jsonl": good + '{"type', "cut.json": '{"steps": [', "settings.json": "{}"}
    files |= {"stub.jsonl": lines(ClaudeLog().add("progress")), **{f"{n}.jsonl": good for n in range(8)}}
    assert sum(len(list(report.read(write(text, name)))) for name, text in files.items()) == 9
    assert report.lines() == [
        "Ignored: settings.json: not a log in any known format (for a table, try `import --column`)",
        "Ignored: stub.jsonl: it holds no messages",
        "torn.jsonl: skipped unreadable line (1); unreadable line: line 2",
        "Not read: cut.json: the JSON is cut short or damaged",
    ]
    assert (report.unread_logs, report.logs, report.too_much_unread) == (1, 10, False)
    other = importers.ReadReport()
    assert not list(other.read(write("garbage", "garbage.jsonl")))
    report += other
    assert (report.unread_logs, report.logs, report.too_much_unread) == (2, 11, True)


def test_running_out_of_memory_is_not_a_failed_gate(cli, monkeypatch):
    def fill_memory(*_):
        raise MemoryError

    monkeypatch.setattr("ppe_eval.importers.tables._parquet_sizes", fill_memory)
    assert "out of memory" in cli("import", write(b"PAR1", "a.parquet"), exit_code=4).stderr


def test_a_command_with_a_flood_of_blank_lines_is_audited(cli_json):
    """In quadratic time this would take an hour."""
    command = "true" + "\n" * 400_000 + "true\ncat " + "a" * 400_000 + " > b.txt\n  cat notes.md"
    log = ClaudeLog().user("go").call("a", arguments={"command": command}).result("a", "ok").reply("Done.")
    assert action_of(read(log).events[1].calls[0]).paths == ("notes.md",)
    assert cli_json("audit", write(log))["sessions"][0]["tool_calls"] == 1
