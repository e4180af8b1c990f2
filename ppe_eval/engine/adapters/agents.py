"""The engine in the OpenAI Agents SDK."""

import copy
import inspect
from typing import Any

from agents import Agent, AgentHooks, FunctionTool, ModelResponse, RunConfig
from agents.run import CallModelData, ModelInputData

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.engine.adapters.mirror import Mirror
from ppe_eval.engine.engine import Engine
from ppe_eval.wire.common import RESPONSES, function_call


class EngineAgent:
    """Serves one conversation: `Runner.run(managed.agent, input, run_config=managed.run_config)`."""

    def __init__(self, agent: Agent[Any], engine: Engine) -> None:
        if agent.mcp_servers:
            raise InputError("the engine cannot count an MCP server's tools: list them in `tools` (see MCPUtil)")
        self._mirror = Mirror(engine, lambda item, _: wire.parse(item, RESPONSES))
        functions = {tool.name: tool for tool in agent.tools if isinstance(tool, FunctionTool)}
        engine.configure(
            system=agent.instructions if isinstance(agent.instructions, str) else None,
            tools=[
                {"name": name, "description": tool.description, "input_schema": tool.params_json_schema}
                for name, tool in functions.items()
            ],
        )
        tools = [self._when_resident(tool) if isinstance(tool, FunctionTool) else tool for tool in agent.tools]
        hooks = agent.hooks or _UsageHooks(self._mirror)
        self.agent = agent.clone(tools=[*map(self._own_tool, engine.own_tool_names), *tools], hooks=hooks)
        self.run_config = RunConfig(call_model_input_filter=self.filter)

    def filter(self, data: CallModelData[Any]) -> ModelInputData:
        """The `call_model_input_filter`, for a RunConfig of your own."""
        self._mirror.engine.configure(system=data.model_data.instructions)
        request = wire.render(self._mirror.prompt(data.model_data.input), RESPONSES)
        return ModelInputData(input=request["input"], instructions=request.get("instructions"))

    def _own_tool(self, name: str) -> FunctionTool:
        """Offered while the engine offers it: a catalogue can move behind the search tool in mid-session."""

        async def invoke(context: Any, arguments: str) -> str | None:
            result = self._mirror.answer(function_call(context.tool_call_id, name, arguments))
            return result.text if result else None

        def is_enabled(context: Any, agent: Any) -> bool:
            for offered, description, schema in map(wire.tool_spec, self._mirror.engine.context.tools):
                if offered == name:
                    tool.description, tool.params_json_schema = description, schema
                    return True
            return False

        tool = FunctionTool(name, "", {"type": "object"}, invoke, strict_json_schema=False, is_enabled=is_enabled)
        return tool

    def _when_resident(self, tool: FunctionTool) -> FunctionTool:
        async def is_enabled(context: Any, agent: Any) -> bool:
            if not self._mirror.engine.is_resident(tool.name):
                return False
            enabled = tool.is_enabled(context, agent) if callable(tool.is_enabled) else tool.is_enabled
            return bool(await enabled if inspect.isawaitable(enabled) else enabled)

        gated = copy.copy(tool)
        gated.is_enabled = is_enabled
        return gated


class _UsageHooks(AgentHooks[Any]):
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        self._mirror.learn(response.usage.input_tokens)
