"""The adapters and the example, on the real frameworks and SDKs, against a scripted model."""

import asyncio
import base64
import json
import runpy
import sys
from pathlib import Path

import pytest

from ppe_eval import Engine, InputError, wire
from tests.engine.sessions import CATALOGUE, log_lines
from tests.support.fake_server import Say, Seen
from tests.wire.media import png

RULE = "Never touch the migrations folder."
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "agent_loop.py"


class Model:
    """Works until the first output is folded away, recalls it, finds a tool, calls it, and answers."""

    def __init__(self):
        self.seen = []
        work = [("shell", {"target": str(n)}) for n in range(12)]
        last = [
            ("recall", {"query": "kestrel"}),
            ("search_tools", {"query": "merge PDFs"}),
            ("pdf_merger", {"target": "a"}),
        ]
        self._calls = iter(work + last)

    def __call__(self, seen):
        self.seen.append(seen)
        call = next(self._calls, None)
        return Say(calls=(call,), input_tokens=int(seen.tokens * 1.5)) if call else Say("Done.")

    def check(self, engine):
        assert all(RULE in seen.text and seen.system == "Be brief." for seen in self.seen)
        assert max(seen.tokens for seen in self.seen) * 1.5 <= 5000
        assert "kestrel" not in self.seen[12].text
        assert "kestrel is 4471" in self.seen[13].results[-1]
        assert ["pdf_merger" in seen.tools for seen in self.seen[13:15]] == [False, True]
        assert self.seen[15].results[-1] == "pdf_merger ran"
        assert self.seen[-1].question == "Thanks."
        assert engine.pins == [RULE]
        assert engine.context.token_ratio > 1.2


def run_tool(name, target):
    if name != "shell":
        return f"{name} ran"
    return f"{log_lines(target, 20)}\n{'the kestrel is 4471' if target == '0' else ''}\n{log_lines('z', 20)}"


DEFINITIONS = [{**CATALOGUE[0], "name": "shell", "description": "Run a command."}, *CATALOGUE[:40]]


def langchain_agent(model, engine):
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, convert_to_openai_messages
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langchain_core.tools import StructuredTool
    from langchain_core.utils.function_calling import convert_to_openai_tool

    from ppe_eval.engine.adapters.langchain import EngineMiddleware

    class Chat(BaseChatModel):
        _llm_type = property(lambda self: "scripted")

        def bind_tools(self, tools, **_):
            return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

        def _generate(self, messages, stop=None, run_manager=None, tools=()):
            body = {"model": "fake", "messages": convert_to_openai_messages(messages), "tools": tools}
            for message in body["messages"]:
                message.pop("name", None)
            assert wire.validate(body, "openai-chat") == []
            said = model(Seen("openai-chat", body))
            calls = [{"name": name, "args": args, "id": f"call_{len(model.seen)}"} for name, args in said.calls]
            usage = {"input_tokens": said.input_tokens or 0, "output_tokens": 1, "total_tokens": 0}
            return ChatResult(
                generations=[ChatGeneration(message=AIMessage(said.text, tool_calls=calls, usage_metadata=usage))]
            )

    def as_tool(name, description, input_schema):
        return StructuredTool(
            name=name, description=description, args_schema=input_schema, func=lambda target: run_tool(name, target)
        )

    tools = [as_tool(**definition) for definition in DEFINITIONS]
    return create_agent(Chat(), tools, system_prompt="Be brief.", middleware=[EngineMiddleware(engine)])


@pytest.mark.parametrize(
    "invoke", [lambda agent, state: agent.invoke(state), lambda agent, state: asyncio.run(agent.ainvoke(state))]
)
def test_a_langchain_agent_keeps_to_the_budget_and_resumes_from_its_store(invoke):
    model = Model()
    with Engine(budget=5000, store="s.db") as engine:
        history = invoke(langchain_agent(model, engine), {"messages": [("user", RULE)]})["messages"]
    with Engine(budget=5000, store="s.db") as engine:
        agent = langchain_agent(model, engine)
        history = invoke(agent, {"messages": [*history, ("user", "Thanks.")]})["messages"]
        model.check(engine)
        assert len(history) == len(engine.context.log) + 1 == 34
        with pytest.raises(InputError, match="one engine for each conversation"):
            invoke(agent, {"messages": [("user", "I am someone else.")]})


def langchain_requests(middleware, replies, tools=(), **settings):
    """An agent whose model gives `replies` in turn, and the list of the messages of each call."""
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel

    requests = []

    class Recorder(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *arguments, **options):
            requests.append(messages)
            return super()._generate(messages, *arguments, **options)

    return create_agent(Recorder(messages=iter(replies)), tools, middleware=middleware, **settings), requests


def test_langchain_gets_its_own_objects_back_and_an_edit_changes_only_its_own_field():
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    from ppe_eval.engine.adapters.langchain import EngineMiddleware

    def step(n):
        use = {"type": "tool_use", "id": f"c{n}", "name": "shell", "input": {"n": n}}
        content = [{"type": "thinking", "thinking": "Hm.", "signature": f"s{n}"}, {"type": "text", "text": "On."}, use]
        calls = [{"id": f"c{n}", "name": "shell", "args": {"n": n}}]
        result = ToolMessage(log_lines(n, 30), tool_call_id=f"c{n}", status="error", artifact=object(), name="shell")
        return [AIMessage(content, tool_calls=calls, additional_kwargs={"vendor": n}), result]

    image = {"type": "image", "base64": base64.b64encode(png(320, 320)).decode(), "mime_type": "image/png"}
    history = [SystemMessage("Be brief."), HumanMessage(["Look.", image], name="ann"), *step(0), *step(1), *step(2)]
    engine = Engine(budget=32_000)
    agent, requests = langchain_requests([EngineMiddleware(engine)], ["Done."])
    agent.invoke({"messages": history})
    assert list(map(id, requests[0])) == list(map(id, history))
    assert [block.tokens for block in engine.context.log[1].blocks] == [120]

    agent, requests = langchain_requests([EngineMiddleware(Engine("mask:keep=1", 32_000))], ["Done."])
    agent.invoke({"messages": history})
    *untouched, masked, reply = requests[0][:5]
    assert list(map(id, untouched)) == list(map(id, history[:3]))
    assert masked.content.startswith("[cleared")
    assert masked.model_copy(update={"content": history[3].content}) == history[3]
    assert reply.content == [{"type": "text", "text": "On."}]
    assert (reply.tool_calls, reply.additional_kwargs) == (history[4].tool_calls, {"vendor": 1})


@pytest.mark.parametrize("has_stores", [False, True])
def test_one_langchain_middleware_keeps_many_threads_apart(has_stores):
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver

    from ppe_eval.engine.adapters.langchain import EngineMiddleware

    middleware = EngineMiddleware((lambda thread: Engine(store=f"{thread}.db")) if has_stores else Engine())
    asking = [AIMessage("", tool_calls=[{"id": id, "name": "recall", "args": {"query": "kestrel"}}]) for id in "ab"]
    replies = ["Noted.", "Noted.", asking[0], "Done.", asking[1], "Done."]
    agent, requests = langchain_requests([middleware], replies, [idle_tool], checkpointer=InMemorySaver())
    for thread, text in [(1, "The kestrel is 11."), (2, "The kestrel is 22."), (1, "And?"), (2, "And?")]:
        agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})
    said = [" ".join(message.text for message in requests[n]) for n in (3, 5)]
    assert [(text.count("is 11"), text.count("is 22")) for text in said] == [(2, 0), (0, 2)]
    assert middleware.engine_of("1") is not middleware.engine_of("2")


def idle_tool() -> str:
    """Does nothing."""


def test_an_agents_sdk_agent_keeps_to_the_budget_over_two_runs():
    import agents
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

    from ppe_eval.engine.adapters.agents import EngineAgent

    class Scripted(agents.Model):
        stream_response = None

        async def get_response(self, system_instructions, input, model_settings, tools, *_, **__):
            offered = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.params_json_schema,
                }
                for tool in tools
            ]
            body = {"model": "fake", "instructions": system_instructions, "input": input, "tools": offered}
            assert wire.validate(body, "openai-responses") == []
            said, id = model(Seen("openai-responses", body)), f"id_{len(model.seen)}"
            text = ResponseOutputText(type="output_text", text=said.text, annotations=[])
            output = [
                ResponseFunctionToolCall(type="function_call", call_id=id, name=name, arguments=json.dumps(arguments))
                for name, arguments in said.calls
            ] or [ResponseOutputMessage(type="message", id=id, role="assistant", status="completed", content=[text])]
            return agents.ModelResponse(output, agents.Usage(input_tokens=said.input_tokens or 0), None)

    def as_tool(name, description, input_schema):
        async def invoke(context, arguments):
            return run_tool(name, **json.loads(arguments))

        return agents.FunctionTool(name, description, input_schema, invoke, strict_json_schema=False)

    def run(history):
        return asyncio.run(agents.Runner.run(managed.agent, history, run_config=managed.run_config, max_turns=20))

    agents.set_tracing_disabled(True)
    model, engine = Model(), Engine(budget=5000, keep_tools=["shell"])
    tools = [as_tool(**definition) for definition in DEFINITIONS]
    managed = EngineAgent(agents.Agent("a", instructions="Be brief.", tools=tools, model=Scripted()), engine)
    assert run([*run(RULE).to_input_list(), {"role": "user", "content": "Thanks."}]).final_output == "Done."
    model.check(engine)


def test_the_example_loop_reads_recalls_and_resumes(fake_server, monkeypatch, capsys):
    Path("big.log").write_text(f"{log_lines(1, 3000)}\nthe kestrel is 4471\n{log_lines(2, 3000)}")
    calls = iter(
        [("read_file", {"path": "big.log"}), ("read_file", {"path": "../x"}), ("recall", {"query": "kestrel"})]
    )

    def script(seen):
        call = next(calls, None)
        return Say(calls=(call,), thinking="Hm.") if call else f"It is {'4471' if '4471' in seen.text else 'unknown'}."

    server = fake_server(script)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url("anthropic"))
    for question in ("What is the kestrel?", "Say that again."):
        monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "fake", question])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert capsys.readouterr().out == "It is 4471.\n" * 2
    assert "kestrel is 4471" in server.seen[3].results[-1]
    assert max(seen.tokens for seen in server.seen) <= 32_000
