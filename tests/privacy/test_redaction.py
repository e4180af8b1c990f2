import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ppe_eval.base.redact import MARK, redact, redact_all, redact_data
from tests.gate.support import write
from tests.privacy.planted import leaks, planted

FORMS = planted(0)
ORDINARY = [
    "Always run pytest before you push, and keep the token count low.",
    "password = request.form.get('password2')",
    "password: z.string().min(8),",
    "self.password = hashlib.sha256(raw).hexdigest()",
    "const token = getAccessTokenForUser2(session)",
    "DB_PASSWORD=${DB_PASSWORD} API_KEY=your-api-key-here TOKEN=$GITHUB_TOKEN",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "postgres://app:${PASSWORD}@db/shop and postgres://user:<password>@host",
    "ssh://git@github.com:22/a/b.git http://localhost:3000/@vite/client",
    "git push -u https://github.com/acme/shop.git && docker run -u 1000:1000 shop",
    "Authorization: Bearer $TOKEN, as Bearer authentication requires",
    "max_tokens=128000 PASSWORD_MIN_LENGTH=12 key=lambda row: row.id",
    "key: setup-go-Linux-x64-ubuntu24-43b7579a0096f2c1870c7fe2",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b, call toolu_01A09q90qw90lq917835lq9",
    "cache_key = 'f2c1870c7fe227ac54b09d3e' PWD=/home/dev/shop2 private_key_path: ~/.ssh/id_ed25519",
    "--- PASS: TestLogin2/user_and_password (0.00s)",
    "scikit-learn and task-management-dashboard-v2 and sk-learn-compatible-estimator",
    'if pem.startswith("-----BEGIN PRIVATE KEY-----"):\n    the_rest_is_parsed_by_the_library(pem, strictly=True)\n'
    '    assert pem.endswith("-----END PRIVATE KEY-----")',
]


@pytest.mark.parametrize("quick", [False, True])
def test_each_form_is_removed_on_its_own(quick):
    assert len(FORMS) >= 40
    for seed in range(20):
        for name, form in planted(seed).items():
            assert not leaks({name: form}, redact_all([form[0]], quick)[0]), form


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_only_the_secret_goes_and_a_second_pass_changes_nothing():
    assert redact(FORMS["JDBC query"][0]) == f"jdbc:postgresql://db/shop?user=app&password={MARK}&ssl=true"
    assert json.loads(json.loads(redact(FORMS["JSON in JSON"][0]))) == {"client_secret": MARK}
    assert redact(FORMS["key block"][0]).splitlines()[1:-1] == [MARK]
    clean = redact_all([text for text, _ in FORMS.values()])
    assert redact_all(clean) == clean


def test_a_password_that_could_be_a_word_goes_only_where_it_is_a_password():
    texts = ["postgres://test:test@localhost", "DB_PASSWORD=development", "Always run pytest, test in development"]
    assert redact_all(texts) == [f"postgres://test:{MARK}@localhost", f"DB_PASSWORD={MARK}", texts[2]]


@pytest.mark.parametrize("form", ["env password", "YAML with a chosen password"])
def test_a_secret_that_could_be_no_word_goes_everywhere(form):
    text, [secret] = FORMS[form]
    assert redact_all([f"I typed {secret} there", text])[0] == f"I typed {MARK} there"


def test_data_is_judged_by_its_keys_and_options():
    token = FORMS["option"][1][0]
    for data, clean in [
        ({"api_key": token, "n": 1}, {"api_key": MARK, "n": 1}),
        ({"headers": {"Authorization": f"Token {token}"}}, {"headers": {"Authorization": f"Token {MARK}"}}),
        (["deploy", "--token", token], ["deploy", "--token", MARK]),
        ({"name": "API_TOKEN", "value": token}, {"name": "API_TOKEN", "value": MARK}),
        ({f"sk-{token}": 1, f"sk-{token[::-1]}": 2}, {MARK: 1, f"{MARK} 1": 2}),
        ({"id": token, "signature": token}, {"id": token, "signature": token}),
    ]:
        assert redact_data(data) == clean


@pytest.mark.parametrize("call", ["redact_all([sys.argv[1]], quick=True)", "redact('DB_PASSWORD=hunter22 in prose')"])
def test_the_catalogue_is_not_compiled_where_it_is_not_needed(call, tmp_path):
    program = f"import sys; from ppe_eval.base.redact import *; print({call})"
    environment = {**os.environ, "KF_RULE_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", program, FORMS["Groq key in prose"][0]]
    assert MARK in subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert not (tmp_path / "cache").exists()


@pytest.fixture
def log():
    """A Chat Completions log with every form in what was typed, in a call's arguments and in a result."""
    messages, texts = [], [f"the first line of these settings\n{text}\nthe last line" for text, _ in FORMS.values()]
    for number, text in enumerate(texts):
        quoted = texts[(number + len(texts) // 2) % len(texts)]  # from far back, so that a report shows it as missed
        function = {"name": "Edit", "arguments": json.dumps({"file_path": "a.env", "old_string": quoted})}
        messages += [
            {"role": "user", "content": f"Never change this line: {text}"},
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": text},
            {"role": "assistant", "content": f"It says {text}"},
        ]
    return write("log.json", {"messages": messages})


def everything_written(result):
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    contents = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files]
    return result.output + b"\n".join(contents).decode(errors="replace")


@pytest.mark.parametrize(
    "command",
    [
        "import LOG --out out",
        "show LOG --strategy full",
        "run --suite next-action --traces LOG --strategy window --budget 2k --jobs 1 --out out",
        "audit LOG --find line --out out",
        "rules LOG",
    ],
)
def test_no_form_reaches_an_output(cli, log, command):
    written = everything_written(cli(*command.replace("LOG", str(log)).split()))
    assert MARK in written
    assert leaks(FORMS, written) == []


def test_no_form_reaches_a_model_or_a_writer(cli, log, fake_server):
    server = fake_server()
    options = ("--suite", "recall", "--traces", log, "--strategy", "codex", "--strategy", "full", "--budget", "4k")
    result = cli("run", *options, *server.options(), "--writer", "openai-chat/writer", "--out", "out")
    sent = json.dumps([seen.body for seen in server.seen])
    assert {seen.model for seen in server.seen} == {"fake", "writer"}
    assert sent.count(MARK) > len(FORMS)
    assert leaks(FORMS, sent + everything_written(result)) == []


def test_no_form_in_an_agents_output_reaches_a_gate_report(cli):
    texts = [text for text, _ in FORMS.values()]
    write("AGENTS.md", "Be brief.")
    write("agent.sh", "cat said.txt")
    groups = [texts[start : start + 4] for start in range(0, len(texts), 4)]
    tasks = [{"id": f"t{n}", "prompt": "Go.", "checks": [{"contains": "tangerine"}]} for n in range(len(groups))]
    for task, group in zip(tasks, groups, strict=True):
        task["files"] = {"said.txt": "\n\n".join(group)}
    write("tasks.yaml", {"tasks": tasks})
    options = ("--tasks", "tasks.yaml", "--agent", "sh agent.sh", "--trials", 1, "--out", "out")
    written = everything_written(cli("gate", "AGENTS.md", *options, exit_code=3))
    assert written.count(MARK) > len(FORMS)
    assert leaks(FORMS, written) == []
