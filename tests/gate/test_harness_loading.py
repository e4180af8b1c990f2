"""The static check counts what a harness really loads. One project is read by the gate, and by Claude Code itself."""

import json
import re
from pathlib import Path

import pytest

from ppe_eval.gate import resident
from ppe_eval.gate.package import load_package
from ppe_eval.gate.sham import make_sham
from tests.gate.support import RULE, SKILL, write

# Each word that starts with SENT reaches the model in the first request, and none that starts with KEPT.
SKILLS = {
    "nameless": "---\ndescription: SENTnameless\n---\nKEPTbody",
    "hinted": "---\nname: hinted\ndescription: SENThinted\nargument-hint: [a] [b]\n---\nBody",
    "colon": "---\nname: colon\ndescription: Use when: SENTcolon\nwhen_to_use: SENTwhen\n---\nBody",
    "bare": "# SENTheading\n\nKEPTparagraph",
    "spaced": "---\nname: My Skill\ndescription: SENTspaced\n---\nBody",
    "long": f"---\nname: long\ndescription: {'x ' * 600}SENTlate {'x ' * 200}KEPTcut\n---\nBody",
    "manual": "---\nname: manual\ndescription: KEPTmanual\ndisable-model-invocation: true\n---\nBody",
    "local": '---\nname: local\ndescription: KEPTlocal\npaths: ["src/**"]\n---\nBody',
}
PROJECT = {
    "CLAUDE.md": (
        "---\nowner: KEPTfront\n---\nSENTtop\n<!-- KEPTcomment\n\n@unsent.md -->\n\nText <!-- SENTinline -->\n\n"
        "```\n<!-- SENTcode -->\n```\n~~~\n@unsent.md\n~~~\n`@unsent.md` @hop1.md and @two\\ words.md#part\n"
    ),
    "unsent.md": "KEPTimport",
    "two words.md": "SENTwords",
    **{f"hop{n}.md": f"SENThop{n} @hop{n + 1}.md\n\n<!-- KEPTinner -->" for n in range(1, 5)},
    "hop5.md": "KEPThop5",
    "AGENTS.md": "KEPTagents",
    "src/CLAUDE.md": "KEPTnested",
    ".claude/CLAUDE.md": "SENTdotted",
    ".claude/rules/all.md": "SENTrule",
    ".claude/rules/some.md": '---\npaths: ["src/**"]\n---\nKEPTrule',
    **{f".claude/skills/{name}/SKILL.md": text for name, text in SKILLS.items()},
}


def marks(text):
    return set(re.findall(r"(?:SENT|KEPT)\w+", text))


SENT = {mark for mark in marks(" ".join(PROJECT.values())) if mark.startswith("SENT")}


def write_project(root):
    for name, text in PROJECT.items():
        write(root / name, text)
    return root


def test_the_gate_counts_what_is_sent(cli_json):
    package = load_package(write_project(Path("project")), {})
    assert marks("\n".join(resident.sections(resident.resident_part(package)))) == SENT
    assert resident.resident_tokens(make_sham(package)) == pytest.approx(resident.resident_tokens(package), rel=0.02)
    warnings = "\n".join(cli_json("gate", "project", "--static")["package_notes"])
    for text in ("hop5.md is over 4 imports away", "nameless/SKILL.md: it has no `name`", "hinted/SKILL.md: its front"):
        assert text in warnings


def test_claude_code_sends_the_same(coding_agent, streaming_server):
    server = streaming_server(lambda seen: "Hello.")
    agent = coding_agent("claude", server.root)
    write_project(agent.project)
    agent.turn("Hello.")
    assert marks(json.dumps([seen.body for seen in server.seen])) == SENT


def test_a_skill_that_only_a_user_can_start_adds_nothing(cli_json):
    results = cli_json("gate", write("manual/SKILL.md", SKILLS["manual"]), "--static")
    assert (results["package"]["resident_tokens"], results["static"]["session_usd"]) == (0, 0)


def test_a_time_stamp_that_is_never_sent_breaks_no_cache(cli):
    text = f"<!-- Generated at 2026-03-01 09:30 -->\n{RULE}"
    cli("gate", write("CLAUDE.md", text), "--static")
    cli("gate", write("AGENTS.md", text), "--static", exit_code=1)


def test_the_limits_of_codex_are_pointed_out(cli, skill):
    assert "Codex may list them without descriptions" in cli("gate", skill, "--static").stdout
    assert "only its first 32 KiB" in cli("gate", write("AGENTS.md", "word " * 7000), "--static").stdout


def test_a_broken_link_fails(cli_json):
    links = "[a](refs/a%20b.md#top) [b](refs/gone.md) [c](https://example.com/c.md) [d](#d) `[e](e.md)` [f](URL)"
    write("team/skills/answers/SKILL.md", SKILL + links)
    write("team/skills/answers/refs/a b.md", "Here.")
    write("team/CLAUDE.md", "Ask @maria about @types/node, and read @docs/style.md.")
    Path("team/skills/moved").symlink_to("../nowhere")
    checks = cli_json("gate", "team", "--static", exit_code=1)["static"]["checks"]
    assert checks[2]["findings"] == [
        "skills/moved: a link that leads nowhere",
        "answers/SKILL.md: links to refs/gone.md, which does not exist",
        "CLAUDE.md: imports docs/style.md, which does not exist",
    ]
