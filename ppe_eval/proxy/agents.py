"""Points a coding agent at the proxy for one run, by its options and environment. No settings file is changed.

An agent's key is for the server that the agent is set to use, so calls go there unless the proxy has an upstream.
"""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import write_atomic
from ppe_eval.importers.values import dig
from ppe_eval.proxy.recall_server import SERVER_NAME
from ppe_eval.proxy.server import Proxy
from ppe_eval.proxy.upstream import LOCAL_HOSTS

PLUGIN = Path(__file__).with_name("agent_plugin.mjs")
TOKEN_VARIABLE = "PPE_EVAL_RECALL_TOKEN"
_ANTHROPIC_URL = "ANTHROPIC_BASE_URL"
_NPM_RETRIES = "npm_config_fetch_retries"


@dataclass
class _Launch:
    """An agent about to start: its arguments and its whole environment, which a set-up changes."""

    arguments: list[str]
    environment: dict[str, str]
    proxy: Proxy
    folder: Path  # for files that last as long as the run
    cwd: Path

    @property
    def home(self) -> Path:
        return Path(self.environment.get("HOME") or self.environment.get("USERPROFILE") or self.folder)

    @property
    def recall_server(self) -> dict[str, Any]:
        return {"url": self.proxy.recall_url, "headers": {"Authorization": f"Bearer {self.proxy.recall_token}"}}

    def base_url(self, own: str | None, usual_path: str = "") -> str:
        """What takes the place of the agent's own base URL, if it has one."""
        upstream = self.proxy.upstream
        return self.proxy.url + (upstream.path_to(own) if own and not upstream.root else usual_path)

    def require_upstream(self, cause: str) -> None:
        if not self.proxy.upstream.root:
            raise InputError(f"{cause}: name the server that the agent should reach with --upstream")

    def save(self, name: str, settings: dict[str, Any]) -> Path:
        write_atomic(self.folder / name, json.dumps(settings))
        return self.folder / name

    def take_option(self, name: str) -> str | None:
        """Remove an option from the arguments, and give its value."""
        for at, word in enumerate(self.arguments):
            if word.startswith(f"{name}="):
                return self.arguments.pop(at).partition("=")[2]
            if word == name and self.arguments[at + 1 :]:
                del self.arguments[at]
                return self.arguments.pop(at)
        return None


def connect_agent(
    command: Sequence[str], environment: Mapping[str, str], proxy: Proxy, folder: Path, cwd: Path | None = None
) -> tuple[list[str], dict[str, str]]:
    """The command and the environment with which an agent runs through the proxy. `folder` takes a few files."""
    launch = _Launch(list(command[1:]), dict(environment), proxy, folder, cwd or Path.cwd())
    _SET_UPS.get(Path(command[0]).stem, _set_up_any)(launch)
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        direct = ",".join(filter(None, [environment.get("no_proxy") or environment.get("NO_PROXY"), LOCAL_HOSTS[0]]))
        launch.environment |= {"no_proxy": direct, "NO_PROXY": direct}
    return [command[0], *launch.arguments], launch.environment


def _set_up_any(launch: _Launch) -> None:
    for name, usual_path in ((_ANTHROPIC_URL, ""), ("OPENAI_BASE_URL", "/v1")):
        launch.environment[name] = launch.base_url(launch.environment.get(name), usual_path)


def _set_up_claude(launch: _Launch) -> None:
    """Its settings files outrank the environment, and `--settings` outranks them."""
    given = (launch.take_option("--settings") or "{}").strip()
    if not (given.startswith("{") or (launch.cwd / given).is_file()):
        raise InputError(f"there is no settings file {given}")
    settings = _parse(given, json.loads, "--settings") if given[0] == "{" else _read(launch.cwd / given, json.loads)
    url = launch.base_url(None if launch.proxy.upstream.root else _claudes_own_url(launch, settings))
    launch.environment[_ANTHROPIC_URL] = settings.setdefault("env", {})[_ANTHROPIC_URL] = url
    options = []
    if launch.proxy.can_recall:
        settings.setdefault("permissions", {}).setdefault("allow", []).append(f"mcp__{SERVER_NAME}__recall")
        servers = {"mcpServers": {SERVER_NAME: {"type": "http", **launch.recall_server}}}
        options.append(f"--mcp-config={launch.save('mcp.json', servers)}")
    launch.arguments[:0] = [*options, f"--settings={launch.save('settings.json', settings)}"]


def _claudes_own_url(launch: _Launch, given: dict[str, Any]) -> str | None:
    for path in (launch.cwd / ".claude/settings.json", launch.cwd / ".claude/settings.local.json"):
        if launch.cwd != launch.home and dig(_read(path, json.loads), "env", _ANTHROPIC_URL):
            launch.require_upstream(f"{path} sets {_ANTHROPIC_URL}, which counts only if you trust the project")
    folder = Path(launch.environment.get("CLAUDE_CONFIG_DIR") or launch.home / ".claude")
    sources = (given, _read(folder / "settings.json", json.loads), {"env": launch.environment})
    return next(filter(None, (dig(source, "env", _ANTHROPIC_URL) for source in sources)), None)


def _set_up_codex(launch: _Launch) -> None:
    config = _read(Path(launch.environment.get("CODEX_HOME") or launch.home / ".codex") / "config.toml", tomllib.loads)
    for word in launch.arguments:
        key, _, value = word.removeprefix("--config=").partition("=")
        if key == "model_provider":
            config[key] = value.strip("\"'")
        elif key in ("-p", "--profile") or (value and " " not in key and key.endswith("base_url")):
            launch.require_upstream(f"{key} can change where Codex sends its calls")
    provider = config.get("model_provider", "openai")
    keys = ["openai_base_url"] if provider == "openai" else ["model_providers", provider, "base_url"]
    if provider != "openai" and not dig(config, *keys):
        launch.require_upstream(f"Codex's config.toml gives no base_url for the provider {provider}")
    overrides = {".".join(keys): launch.base_url(dig(config, *keys), "/v1")}
    if launch.proxy.can_recall:
        overrides[f"mcp_servers.{SERVER_NAME}.url"] = launch.proxy.recall_url
        overrides[f"mcp_servers.{SERVER_NAME}.bearer_token_env_var"] = TOKEN_VARIABLE
        launch.environment[TOKEN_VARIABLE] = launch.proxy.recall_token
    # Last, as Codex reads only the overrides that follow its innermost subcommand.
    end = launch.arguments.index("--") if "--" in launch.arguments else len(launch.arguments)
    launch.arguments[end:end] = [f"--config={key}={json.dumps(value)}" for key, value in overrides.items()]


def _set_up_opencode(launch: _Launch) -> None:
    name = "OPENCODE_CONFIG_CONTENT"
    config = _parse(launch.environment.get(name) or "{}", json.loads, name)
    config.setdefault("plugin", []).append(PLUGIN.as_uri())
    if launch.proxy.can_recall:
        config.setdefault("mcp", {})[SERVER_NAME] = {"type": "remote", "oauth": False, **launch.recall_server}
    launch.environment |= {name: json.dumps(config), **_plugin_variables(launch.proxy)}
    # Before it loads a plug-in it fetches a library, and without npm's registry it would try again for over a minute.
    if _NPM_RETRIES not in {name.lower() for name in launch.environment}:
        launch.environment |= {_NPM_RETRIES: "0", "PPE_EVAL_UNSET": _NPM_RETRIES}


def _set_up_pi(launch: _Launch) -> None:
    launch.arguments[:0] = ["--extension", str(PLUGIN)]
    launch.environment |= _plugin_variables(launch.proxy)


def _plugin_variables(proxy: Proxy) -> dict[str, str]:
    recall = {"PPE_EVAL_RECALL_URL": proxy.recall_url, TOKEN_VARIABLE: proxy.recall_token} if proxy.can_recall else {}
    return {"PPE_EVAL_RELAY": proxy.url + proxy.upstream.relay_path, **recall}


def _read(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    return _parse(path.read_text("utf-8-sig"), parse, str(path)) if path.is_file() else {}


def _parse(text: str, parse: Callable[[str], Any], source: str) -> dict[str, Any]:
    try:
        return dict(parse(text)) if text.strip() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read {source}, which can say where the agent sends its calls: {error}") from error


_SET_UPS = {"claude": _set_up_claude, "codex": _set_up_codex, "opencode": _set_up_opencode, "pi": _set_up_pi}
