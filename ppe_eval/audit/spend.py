"""Where tokens and money went: by layer, by tool, and by the size of the window."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from random import Random
from statistics import linear_regression

from ppe_eval.audit.results import CostShare, SizeBand
from ppe_eval.audit.timeline import Load, Timeline, carried_tokens, has_usage
from ppe_eval.replay.probes import Probe
from ppe_eval.replay.suites.next_action import NextActionSuite
from ppe_eval.trace.events import Event
from ppe_eval.trace.tokens import count_tokens

NEXT_ACTION = NextActionSuite(kind="next-action", name="next-action")
SMALLEST_BAND = 8_000
FEWEST_CALLS = 10  # in a band that the cost per doubling rests on


@dataclass
class Spend:
    """Tokens and cost, split three ways."""

    layers: dict[str, Load] = field(default_factory=lambda: defaultdict(Load))
    tools: dict[str, Load] = field(default_factory=lambda: defaultdict(Load))
    bands: dict[int, SizeBand] = field(default_factory=dict)

    def add(self, other: "Spend") -> None:
        for mine, theirs in ((self.layers, other.layers), (self.tools, other.tools)):
            for name, load in theirs.items():
                mine[name] += load
        for start, band in other.bands.items():
            own = self.bands.get(start, SizeBand(start=start))
            self.bands[start] = SizeBand(
                **{name: value + getattr(own, name) for name, value in band} | {"start": start}
            )

    def cost_per_doubling(self) -> float | None:
        """From a straight line through the bands' mean size and mean cost, both on a log scale."""
        bands = [band for band in self.bands.values() if band.priced_calls >= FEWEST_CALLS and band.usd]
        if len(bands) < 2:
            return None
        sizes = [math.log2(band.tokens / band.calls) for band in bands]
        return 2 ** linear_regression(sizes, [math.log2(band.usd / band.priced_calls) for band in bands]).slope


def shares(loads: dict[str, Load], is_priced: bool) -> list[CostShare]:
    ranked = sorted(loads.items(), key=lambda pair: (-pair[1].usd, -pair[1].tokens))
    return [
        CostShare(name=name, tokens=round(load.tokens), usd=load.usd if is_priced else None)
        for name, load in ranked
        if load.tokens >= 1
    ]


def spend_of(line: Timeline, needs: list[Probe]) -> Spend:
    spend = Spend(bands=_bands(line, needs))
    for position, event in enumerate(line.events):
        if event.role == "assistant":
            _add_reply(spend, line, position)
            continue
        load = line.load(event.tokens, position)
        spend.layers[_layer(event)] += load
        if position in line.results:
            spend.tools[line.results[position].name] += load
    for index, compaction in line.compactions.items():
        spend.layers["kept by compactions"] += line.load(carried_tokens(compaction), index)
    for call in line.own_calls:
        unlogged = call.prompt - call.fixed - call.history
        output = call.event.usage.output if call.event.usage else 0
        spend.layers["system prompt and tools"] += Load(call.fixed, call.usd_of_start(call.fixed))
        spend.layers["thinking and other unlogged input"] += Load(unlogged, unlogged * call.usd_per_token)
        spend.layers["model output"] += Load(output, (call.usd or 0.0) - (call.input_usd or 0.0))
    return spend


def _add_reply(spend: Spend, line: Timeline, position: int) -> None:
    event = line.events[position]
    if position + 1 not in line.window(position):
        return  # no later call was sent it
    words = count_tokens(event.text) if event.calls else event.tokens
    spend.layers["assistant text"] += line.load(words, position + 1)
    spend.layers["tool calls"] += line.load(event.tokens - words, position + 1)
    length = sum(len(call.arguments_text) for call in event.calls)
    for call in event.calls:
        spend.tools[call.name] += line.load((event.tokens - words) * len(call.arguments_text) // length, position + 1)


def _layer(event: Event) -> str:
    if event.role == "tool":
        return "tool output"
    return "typed by the user" if event.is_human else "added by the harness"


def needs_of(line: Timeline) -> list[Probe]:
    """The quotes and names that each reply took from a message in its window."""
    probes = (probe for script in NEXT_ACTION.plant(line.trace, Random(0)) for probe in script.probes)
    return [probe for probe in probes if probe.source is not None and probe.source in line.window(probe.position)]


def _bands(line: Timeline, needs: list[Probe]) -> dict[int, SizeBand]:
    sources = defaultdict(set)
    for probe in needs:
        sources[probe.position].add(probe.source or 0)
    bands: dict[int, SizeBand] = {}
    for call in (call for call in line.own_calls if has_usage(call.event)):
        start = SMALLEST_BAND << (call.prompt // SMALLEST_BAND).bit_length() - 1 if call.prompt >= SMALLEST_BAND else 0
        band = bands.setdefault(start, SizeBand(start=start))
        band.calls += 1
        band.tokens += call.prompt
        band.priced_calls += call.usd is not None
        band.usd += call.usd or 0.0
        band.actions += call.position in sources
        band.used_tokens += round(call.scale * sum(line.events[n].tokens for n in sources.get(call.position, ())))
    return bands
