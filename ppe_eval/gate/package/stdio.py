"""A running stdio MCP server, through the official SDK."""

import logging
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import IO, Any

from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact, without_values
from ppe_eval.gate.package.parts import McpTool, Server, ServerCommand

TIMEOUT_SECONDS = 120
MOST_PAGES = 1_000
_MOST_ERROR_TEXT = 1 << 20
_LONGEST_MESSAGE = 500
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]{0,500}))?\}")


class ServerError(InputError):
    """The server did not start, or stopped answering."""


def require_sdk() -> None:
    if not find_spec("mcp"):
        raise InputError("running an MCP server needs the `mcp` extra: pip install '.[mcp]' in ppe-eval's checkout")


def expand(launch: ServerCommand, variables: Mapping[str, str]) -> ServerCommand:
    """Fill in each `${NAME}`. A package sees only the variables that the user has passed to it."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in variables and match[2] is None:
            raise InputError(f"the MCP configuration uses ${{{match[1]}}}: set it, and pass --env {match[1]}")
        return variables.get(match[1], match[2])

    fill = partial(_VARIABLE.sub, value)
    env = {**variables, **{name: fill(text) for name, text in launch.env.items()}}
    return replace(launch, command=fill(launch.command), args=tuple(map(fill, launch.args)), env=env)


def list_server(name: str, launch: ServerCommand, variables: Mapping[str, str]) -> Server:
    with tempfile.TemporaryDirectory() as empty, connect(name, launch, {**variables, "WORKSPACE": empty}) as session:
        server = Server(name, session.tools(), session.instructions, launch)
    if not server.tools:
        raise InputError(f"the MCP server {name!r} has no tools")
    return server


@dataclass(frozen=True)
class _ServerFailures:
    """Turns whatever the SDK raises into one message, with the server's last words."""

    server: str
    errors: IO[str]  # its standard error
    secrets: list[str]  # the values that the user passed to it, which it may repeat

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            self.errors.seek(0)
            lines = redact(without_values(self.errors.read(_MOST_ERROR_TEXT), self.secrets)).strip().splitlines()
            last_words = f"; it last said {lines[-1]!r}" if lines else ""
            message = f"the MCP server {self.server!r} failed: {without_values(str(cause), self.secrets)}{last_words}"
            raise ServerError(redact(message)[:_LONGEST_MESSAGE]) from error


class ServerConnection:
    def __init__(self, portal: Any, client: Any, failures: _ServerFailures) -> None:
        self._portal, self._client, self._failures = portal, client, failures
        self.instructions: str = client.instructions or ""

    def tools(self) -> tuple[McpTool, ...]:
        tools: list[McpTool] = []
        cursor = None
        with self._failures.explained():
            for _ in range(MOST_PAGES):
                page = self._portal.call(partial(self._client.list_tools, cursor=cursor))
                tools += (McpTool(tool.name, tool.description or "", tool.input_schema) for tool in page.tools)
                if not (cursor := page.next_cursor):
                    return tuple(tools)
        raise ServerError(f"the MCP server {self._failures.server!r} lists more than {MOST_PAGES:,} pages of tools")

    def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result's text, and whether it is an error that the model may mend."""
        from mcp import MCPError, types

        with self._failures.explained():
            try:
                result = self._portal.call(self._client.call_tool, tool, arguments)
            except MCPError as error:
                if error.code in (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT):
                    raise
                return error.message, True
        texts = [getattr(block, "text", f"[{block.type} left out]") for block in result.content]
        return "\n".join(texts) or str(result.structured_content or ""), result.is_error


@contextmanager
def connect(name: str, launch: ServerCommand, variables: Mapping[str, str]) -> Iterator[ServerConnection]:
    require_sdk()
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters, stdio_client

    launch = expand(launch, variables)
    parameters = StdioServerParameters(command=launch.command, args=[*launch.args], env=launch.env, cwd=launch.folder)
    for logger in ("mcp", "client"):  # or the SDK prints a traceback for each stray line of the server's
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    stack = ExitStack()
    try:
        errors = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        portal = stack.enter_context(start_blocking_portal())
        failures = _ServerFailures(name, errors, [value for key, value in variables.items() if key != "WORKSPACE"])
        with failures.explained():
            client = Client(stdio_client(parameters, errors), read_timeout_seconds=TIMEOUT_SECONDS)
            stack.enter_context(portal.wrap_async_context_manager(client))
        yield ServerConnection(portal, client, failures)
    finally:
        stack.close()  # not `with`: the SDK would wrap the caller's own exception in a group
