"""The real agents work against the scripted model, which is what other tests of them rest on."""

import socket

import pytest

from tests.support.agents import AGENTS
from tests.support.fake_server import Say


def test_the_network_has_only_loopback(loopback_only):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_reads_edits_and_resumes(name, coding_agent, streaming_server):
    def script(seen):
        calls = [agent.read("a.py"), agent.edit("a.py", "x = 1", "x = 2"), agent.shell("cp a.py b.py")]
        if "Change x" in seen.question and "x = 1" not in seen.question and len(seen.results) < len(calls):
            return Say(calls=[calls[len(seen.results)]])
        return "All done."

    server = streaming_server(script)
    agent = coding_agent(name, server.root)
    (agent.project / "a.py").write_text("x = 1\n")
    (agent.project / agent.instruction_file).write_text("Indent with tabs.\n")

    assert "All done." in agent.turn("Change x.").stdout
    agent.turn("Thank you.")

    assert (agent.project / "b.py").read_text() == "x = 2\n"
    assert all(text in server.seen[-1].text for text in ("Indent with tabs.", "Change x.", "x = 1", "Thank you."))
