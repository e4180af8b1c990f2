"""A small harness: it speaks Chat Completions, has one tool, and reads AGENTS.md unless told not to."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

TOOLS = [{"type": "function", "function": {"name": "shell", "parameters": {"type": "object", "properties": {}}}}]
instructions = [path.read_text() for path in Path().glob("AGENTS.md") if "--deaf" not in sys.argv]
messages = [{"role": "system", "content": "\n".join(["Help.", *instructions])}]
messages.append({"role": "user", "content": sys.stdin.read()})
headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}

while True:
    body = json.dumps({"model": "gpt-4.1", "messages": messages, "tools": TOOLS}).encode()
    with urlopen(Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, headers)) as answer:
        messages.append(json.load(answer)["choices"][0]["message"])
    if not (calls := messages[-1].get("tool_calls")):
        break
    for call in calls:
        command = json.loads(call["function"]["arguments"])["command"]
        output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output or "(nothing)"})
print(messages[-1]["content"])
