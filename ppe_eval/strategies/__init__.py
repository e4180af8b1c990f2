"""Strategies by name: `NAME[:tuned][,setting=value]...[+modifier]...`. NAME may be `file.py:Name` or `cmd:...`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import cause_of
from ppe_eval.context.context import Strategy
from ppe_eval.strategies.composite import MODIFIERS, modified
from ppe_eval.strategies.registry import COMMAND, Registration, built_ins, find, installed, register
from ppe_eval.strategies.settings import defaults_of, read_settings

__all__ = [
    "COMMAND",
    "DEFAULT",
    "MODIFIERS",
    "Strategy",
    "built_in_names",
    "describe",
    "expand",
    "is_installed",
    "listing",
    "make_strategy",
    "register",
]

DEFAULT = (
    *("full", "none", "window", "mask-batched", "mask-batched+pin", "cmv"),
    *("claude-code", "codex", "combo", "ppe-paper", "ppe"),
)
_MODIFIERS_AT_END = rf"(?:\+(?:{'|'.join(MODIFIERS)}))*$"  # all before them is a command's own
_SPEC = re.compile(rf"({COMMAND}.*?(?={_MODIFIERS_AT_END})|.+?\.py:\w+|[^:+,]*)(.*)", re.DOTALL)


@dataclass(frozen=True)
class _Spec:
    info: Registration
    tuned: bool
    settings: dict[str, str]
    modifiers: frozenset[str]


def make_strategy(spec: str) -> Strategy:
    """A fresh strategy, for one session."""
    parsed = _parse(spec)
    info = parsed.info
    if parsed.tuned and not info.tuned:
        raise InputError(f"strategy {info.name} has no tuned setting; these do: {', '.join(_tuned_names())}")
    settings = (info.tuned if parsed.tuned else {}) | read_settings(info.name, info.factory, parsed.settings)
    try:
        strategy = info.factory(**settings)
    except Exception as error:
        raise InputError(f"cannot make the strategy {spec}: {cause_of(error)}") from error
    return modified(strategy, parsed.modifiers) if info.takes_modifiers else strategy


def describe(spec: str) -> Registration:
    """The strategy's name, description, source, label, and whether it is ranked."""
    return _parse(spec).info


def expand(specs: Iterable[str]) -> list[str]:
    """The strategies that `specs` name, each checked and given once. `all` and `all:tuned` take modifiers too."""
    expanded: list[str] = []
    for spec in specs:
        name, plus, modifiers = spec.partition("+")
        if name == "all":
            expanded += [f"{one}{plus}{modifiers}" for one in built_in_names()]
        elif name == "all:tuned":
            expanded += [f"{one}:tuned{plus}{modifiers}" for one in _tuned_names()]
        else:
            expanded.append(spec)
    for spec in expanded:
        make_strategy(spec)
    return list(dict.fromkeys(expanded))


def is_installed(spec: str) -> bool:
    """Whether `spec` names a built-in strategy or an installed plug-in, and so no file."""
    name = _SPEC.findall(spec.strip())[0][0].strip()
    return any(info.name == name for info in built_ins()) or name in installed()


def built_in_names() -> list[str]:
    return [info.name for info in built_ins()]


def _tuned_names() -> list[str]:
    return [info.name for info in built_ins() if info.tuned]


def listing() -> list[dict[str, Any]]:
    """A row for each built-in strategy and each installed plug-in."""
    rows = []
    for name in dict.fromkeys([*built_in_names(), *installed()]):
        try:
            info = find(name)
        except InputError as error:  # one broken plug-in does not hide the rest
            info = Registration(name, Strategy, str(error), installed()[name].value)
        facts = {key: getattr(info, key) for key in ("name", "description", "source", "label", "ranked", "tuned")}
        rows.append(facts | {"settings": defaults_of(info.factory)})
    return rows


def _parse(spec: str) -> _Spec:
    name, rest = _SPEC.findall(spec.strip())[0]
    info = find(name.strip())
    tuned, settings, modifiers = False, {}, set()
    for mark, part in re.findall(r"([:,+])\s*([^:,+]*)", rest):
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if mark == "+":
            if part.strip() not in MODIFIERS:
                raise InputError(f"{spec!r}: unknown modifier +{part}; choose from +{', +'.join(MODIFIERS)}")
            modifiers.add(part.strip())
        elif key == "tuned" and not equals:
            tuned = True
        elif not (key and value):
            raise InputError(f"{spec!r}: write each setting as name=value, as in mask:keep=5")
        elif key in settings:
            raise InputError(f"{spec!r}: {key} is set twice")
        else:
            settings[key] = value
    return _Spec(info, tuned, settings, frozenset(modifiers))
