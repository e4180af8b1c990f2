"""Groups the items of the OpenAI Responses API into replies, for every log that holds such items."""

from typing import Any

from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.values import Record, as_text, objects, string, tool_call


class ItemReader:
    """One reply is an unbroken run of reasoning, assistant text and calls."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.latest_reply: DraftReply | None = None
        self._is_open = False
        self._tools: dict[str, str] = {}

    def add_item(self, item: Record) -> None:
        draft, kind, role = self.draft, string(item.get("type")) or "message", item.get("role")
        if kind == "reasoning":
            self._reply().thoughts.append(draft.text(item.get("content") or item.get("summary")))
        elif kind == "message" and role == "assistant":
            self._reply().texts.append(draft.text(item.get("content")))
        elif kind.endswith("_call"):
            self._call(item, kind)
        elif kind.endswith("_output"):
            self.close_reply()
            output = as_text(item["tools"]) if "tools" in item else draft.text(item.get("output"))
            self.output(item.get("call_id"), output)
        elif kind == "agent_message" or (kind == "message" and role in ("user", "system", "developer")):
            self.latest_reply = None
            (self.user if role == "user" else self.system)(draft.text(item["content"]))
        elif kind == "compaction":
            self.latest_reply = None
            draft.fold()
        elif kind == "additional_tools":
            self.add_tools(item["tools"])
        elif kind != "ghost_snapshot":
            draft.unknown("item", kind)

    def add_tools(self, definitions: Any) -> None:
        """A namespace stands for the tools in it."""
        tools = {(tool.get("namespace"), tool.get("name")): tool for tool in objects(self.draft.tools)}
        for group in objects(definitions):
            members = [{"namespace": group.get("name"), **tool} for tool in objects(group.get("tools"))] or [group]
            tools |= {(tool.get("namespace"), tool.get("name")): tool for tool in members}
        self.draft.tools = list(tools.values())

    def _call(self, item: Record, kind: str) -> None:
        arguments = next((item[key] for key in ("arguments", "input", "action") if key in item), None)
        reply = self._reply()
        id = item.get("call_id") or item.get("id") or f"{kind}_{len(self._tools)}"
        reply.calls.append(call := tool_call(id, item.get("name") or kind.removesuffix("_call"), arguments))
        self._tools[call.id] = call.name
        if "call_id" not in item and kind != "function_call":  # the provider ran it, within the same reply
            self.draft.result(id, self.draft.text(item.get("output")) or "[Run by the provider; output not logged.]")

    def _reply(self) -> DraftReply:
        if not (self.latest_reply and self._is_open):
            self.latest_reply, self._is_open = self.new_reply(), True
        return self.latest_reply

    def close_reply(self) -> None:
        self._is_open = False

    def tool_of(self, call_id: Any) -> str | None:
        return self._tools.get(call_id)

    def new_reply(self) -> DraftReply:
        return self.draft.reply()

    def user(self, text: str) -> None:
        self.draft.human(text)

    def system(self, text: str) -> None:
        self.draft.instructions(text)

    def output(self, call_id: Any, text: str) -> None:
        self.draft.result(call_id, text)
