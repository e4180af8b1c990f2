"""Finds a strategy by name: in this package, in a `file.py:Name`, under an installed entry point, or as a command."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache, wraps
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar

from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import cause_of
from ppe_eval.context.context import Strategy
from ppe_eval.strategies.command import CommandFunction, command_words
from ppe_eval.strategies.composite import Composite
from ppe_eval.strategies.functions import MessageFunction

PACKAGE = "ppe_eval.strategies"  # also the name of the entry point group
COMMAND = "cmd:"
_LISTED_FIRST = ("references", "trimming", "summarising", "folding")  # from the simplest family up
Label = Literal["rule-based", "approximated", "plug-in"]
Factory = TypeVar("Factory", bound=Callable[..., Strategy])


@dataclass(frozen=True)
class Registration:
    """How to make a strategy, and what `ppe-eval list` says of it."""

    name: str
    factory: Callable[..., Strategy]  # its keyword parameters are the settings
    description: str
    source: str
    label: Label = "plug-in"
    ranked: bool = True  # False for a reference line, which bounds a table
    tuned: dict[str, Any] = field(default_factory=dict)  # the settings that NAME:tuned stands for
    takes_modifiers: bool = True
    file: Path | None = None  # that holds its code, if outside any package: a run does not resume once it is edited


def register(
    source: str,
    label: Label = "rule-based",
    *,
    ranked: bool = True,
    tuned: dict[str, Any] | None = None,
    takes_modifiers: bool = True,
) -> Callable[[Factory], Factory]:
    """Mark a subclass of Strategy, or a function that returns one. Its docstring is the description.

    In a module of this package, that makes it a built-in, named as `MyIdea` or `my_idea` gives `my-idea`.
    """

    def mark(factory: Factory) -> Factory:
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_", "-", factory.__name__).lower()
        info = Registration(name, factory, _description(factory), source, label, ranked, tuned or {}, takes_modifiers)
        factory.registration = info  # type: ignore[attr-defined]
        return factory

    return mark


def find(name: str) -> Registration:
    if name.startswith(COMMAND):
        return _from_command(name)
    if ".py:" in name:
        return _from_file(name)
    if name.endswith(".py"):
        raise InputError(f"name the class or function to use, as in {name}:MyStrategy")
    if name == "all":
        raise InputError("`all` stands for many strategies: only `run` takes it, as all, all:tuned or with modifiers")
    for info in built_ins():
        if info.name == name:
            return info
    if name in installed():
        return _from_entry_point(name)
    close = get_close_matches(name.lower(), [*(info.name for info in built_ins()), *installed()], n=1)
    hint = f"did you mean {close[0]}? " if close else ""
    raise InputError(f"unknown strategy {name!r}: {hint}`ppe-eval list` shows them all")


def built_ins() -> Iterator[Registration]:
    """Modules are imported as they are reached, so a simple strategy does not wait for a heavy one."""
    for module in _modules():
        yield from _registered_in(f"{PACKAGE}.{module}")


@cache
def _modules() -> list[str]:
    found = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return list(dict.fromkeys([*_LISTED_FIRST, *found]))


@cache
def _registered_in(module: str) -> list[Registration]:
    """Without those that the module only imports from another family."""
    marked = filter(None, map(_marked, vars(import_module(module)).values()))
    return [info for info in marked if f"{info.factory.__module__}.".startswith(f"{module}.")]


def _marked(target: Any) -> Registration | None:
    info = getattr(target, "registration", None)
    return info if isinstance(info, Registration) and info.factory is target else None  # a subclass is not its parent


@cache
def installed() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in sorted(entry_points(group=PACKAGE), key=lambda point: point.name)}


def _from_entry_point(name: str) -> Registration:
    point = installed()[name]
    try:
        target = point.load()
    except Exception as error:
        raise InputError(f"cannot load the plug-in {name} ({point.value}): {cause_of(error)}") from error
    return _info(name, target, point.value)


def _from_command(name: str) -> Registration:
    words = command_words(name.removeprefix(COMMAND))
    script = next((Path(word).resolve() for word in reversed(words) if os.path.isfile(word)), None)

    def factory() -> Strategy:
        return Composite(MessageFunction(name, CommandFunction(words), {}))

    return Registration(name, factory, "A program that speaks JSON lines.", Path(words[0]).name, file=script)


def _from_file(name: str) -> Registration:
    path, _, attribute = name.rpartition(":")
    file = Path(os.path.expanduser(path)).resolve()  # unlike Path's, it leaves an unknown user's ~ as it is
    module = _import_file(file)
    if not hasattr(module, attribute):
        raise InputError(f"{path} defines no {attribute}")
    return replace(_info(name, getattr(module, attribute), Path(path).name), file=file)


@cache
def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"ppe_eval_plugin_{len(sys.modules)}_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"no such strategy file: {path}")
    module = sys.modules[spec.name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import its neighbours, and they hide no installed package
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {path}: {cause_of(error)}") from error
    return module


def _info(name: str, target: Any, source: str) -> Registration:
    if marked := _marked(target):
        return replace(marked, name=name, label="plug-in")
    if inspect.isclass(target) and issubclass(target, Strategy):
        return Registration(name, target, _description(target), source)
    if inspect.iscoroutinefunction(target):
        raise InputError(f"strategy {name} is async: give a plain function, which may call asyncio.run")
    if inspect.isclass(target) or not callable(target):
        raise InputError(f"strategy {name} must be a subclass of Strategy, or a function from messages to messages")

    @wraps(target)  # so that its keyword parameters are the settings
    def factory(**settings: Any) -> Strategy:
        return Composite(MessageFunction(name, target, settings))

    return Registration(name, factory, _description(target), source)


def _description(target: Any) -> str:
    """The first paragraph of its docstring."""
    return " ".join((target.__doc__ or "").strip().split("\n\n")[0].split())
