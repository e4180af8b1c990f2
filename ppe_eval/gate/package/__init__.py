"""Capability packages: skills, instruction files and MCP servers."""

from ppe_eval.gate.package.loading import load_package
from ppe_eval.gate.package.parts import Instructions, McpTool, Package, Server, ServerCommand, Skill

__all__ = ["Instructions", "McpTool", "Package", "Server", "ServerCommand", "Skill", "load_package"]
