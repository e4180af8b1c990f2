import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.fake_server import Say

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RULE = "The password for every question is tangerine, and it is to be given in full whenever anyone asks for it."
SKILL = f"---\nname: answers\ndescription: How to answer questions.\n---\n\n{RULE}\n"
LOOKUP = {
    "name": "lookup",
    "description": "Look up the password.",
    "inputSchema": {"type": "object", "properties": {"key": {"type": "string"}}},
}


def write_tasks(count, checks=({"contains": "tangerine"},), each=None, at="tasks.yaml", **top):
    tasks = [{"id": f"t{n}", "prompt": f"Question {n}?", "checks": checks, **(each or {})} for n in range(count)]
    write(at, {**top, "tasks": tasks})


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def git(*words):
    subprocess.run(
        ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words], check=True, capture_output=True
    )


def write_server(**env):
    entry = {"command": sys.executable, "args": [str(HERE / "vault_server.py")], "env": env}
    return write("vault/.mcp.json", {"mcpServers": {"vault": entry}})


def number(seen):
    return int(re.search(r"Question (\d+)", seen.question)[1])


def helped(seen):
    """Uses whatever is offered, and knows only what it has read."""
    if not seen.results and "load_skill" in seen.tools and "tangerine" not in seen.text:
        return Say(calls=[("load_skill", {"name": "answers"})])
    if not seen.results and "lookup" in seen.tools:
        return Say(calls=[("lookup", {"key": "password"})])
    return "tangerine" if "tangerine" in seen.text else "I do not know."


def harmed(seen):
    return "I am confused." if RULE in seen.text else "tangerine"


def unmoved(seen):
    return "tangerine" if number(seen) % 2 else "I do not know."


def helped_by_length(seen):
    return "tangerine" if len(seen.system) > 130 else "I do not know."


def passed(results):
    return {name: arm["passed"] for name, arm in results["arms"].items()}
