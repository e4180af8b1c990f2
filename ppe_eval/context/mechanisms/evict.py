"""A DROP that goes by episodes and by what depends on them, and calls no model."""

from dataclasses import dataclass, field, replace
from itertools import product

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism, Size, tokens_of
from ppe_eval.context.mechanisms.delegate import only_reads
from ppe_eval.context.view import Group
from ppe_eval.text.actions import Kind, action_of
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message

STAGES: tuple[Kind | None, ...] = ("search", "command", "read", None)  # what an episode loses, in order; None is all


@dataclass(eq=False)
class _Episode:
    """A run of steps that all only read, or that all act."""

    explores: bool
    paths: set[str] = field(default_factory=set)  # by their last two parts, as a path may be absolute or not


@dataclass
class Evict(Mechanism):
    """A run of reads is an exploration and any other run an action, which depends on explorations of its paths."""

    level: Size

    def __post_init__(self) -> None:
        self._open: _Episode | None = None
        self._episodes: dict[int | None, _Episode] = {}  # by the ref of each group

    def observe(self, context: Context, event: Event, ref: int) -> None:
        groups = context.view.groups
        if event.is_human and groups and groups[-1].ref == ref:
            context.view.replace(len(groups) - 1, groups[-1].as_pinned())
            self._open = None
        elif groups and not event.is_human:
            if self._open is None or (event.role == "assistant" and only_reads(event) != self._open.explores):
                self._open = _Episode(only_reads(event))
            paths = (path for call in event.calls for path in action_of(call).paths)
            self._open.paths.update("/".join(path.split("/")[-2:]) for path in paths)
            if groups[-1].ref == ref:
                self._episodes[ref] = self._open

    def apply(self, context: Context) -> bool:
        view = context.view
        groups: list[Group | None] = list(view.groups)
        excess = view.tokens - tokens_of(self.level, context)
        places, essential = self._places(view.groups), context.essential_groups()
        while excess > 0 and (episode := _oldest_free(list(places))):
            for kind, index in product(STAGES, places.pop(episode)):
                if excess > 0 and (group := groups[index]) and group not in essential:
                    groups[index] = stripped = _without(group, kind) if kind else None
                    excess -= group.tokens - (stripped.tokens if stripped else 0)
        changed = [n for n, group in enumerate(groups) if group is not view.groups[n]]
        if changed:
            view.splice(changed[0], changed[-1] + 1, list(filter(None, groups[changed[0] : changed[-1] + 1])))
        return bool(changed)

    def _places(self, groups: list[Group]) -> dict[_Episode, list[int]]:
        """Where each episode that is still in view has its groups, oldest first. The others are forgotten."""
        self._episodes = {group.ref: self._episodes[group.ref] for group in groups if group.ref in self._episodes}
        places: dict[_Episode, list[int]] = {}
        for index, group in enumerate(groups):
            if group.ref in self._episodes:
                places.setdefault(self._episodes[group.ref], []).append(index)
        return places


def _oldest_free(episodes: list[_Episode]) -> _Episode | None:
    """The oldest episode, other than the open one, on which no later action depends."""
    free = None
    needed: set[str] = set()
    for episode in reversed(episodes):
        if episode is not episodes[-1] and not (episode.explores and episode.paths & needed):
            free = episode
        if not episode.explores:
            needed |= episode.paths
    return free


def _without(group: Group, kind: Kind) -> Group | None:
    """The step without its calls of one kind and their results."""
    reply, *results = group.messages
    kept = [pair for pair in zip(reply.event.calls, results, strict=True) if action_of(pair[0]).kind != kind]
    if len(kept) == len(results):
        return group
    if not kept and not reply.event.text.strip():
        return None
    event = replace(reply.event, calls=tuple(call for call, _ in kept))
    return group.with_messages([Message(event, reply.layer, reply.ref), *(result for _, result in kept)])
