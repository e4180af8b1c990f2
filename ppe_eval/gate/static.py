"""What can be said of a package with no model: its size, its price, its effect on the cache, and what it displaces."""

import json
import re
from collections.abc import Iterator, Mapping
from statistics import fmean

from ppe_eval.base.errors import BudgetError
from ppe_eval.base.redact import redact_all
from ppe_eval.cost import price_model
from ppe_eval.engine.engine import Engine
from ppe_eval.gate import resident
from ppe_eval.gate.package import Package
from ppe_eval.gate.package.stdio import list_server
from ppe_eval.gate.recorded_session import replay
from ppe_eval.gate.results import Displacement, GateSettings, StaticCheck, StaticReport
from ppe_eval.trace.events import Usage
from ppe_eval.trace.session import Trace

_VOLATILE = r"(?:current_?|cur_?)?(?:date|time|datetime|timestamp|now|today|uuid|random|session_?id|request_?id)"
_STAMP = r"(?:\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d|[a-z]{3,9},? \d\d?\b|[0-9a-f]{8})"
_CACHE_BREAKERS = {
    "a placeholder for a value that changes": re.compile(
        rf"(?:\{{\{{|\$\{{|\$\(|<%=) ?{_VOLATILE}\b(?:\(\))?[^\n}})%]{{0,40}}(?:\}}\}}?|\)|%>?)", re.I
    ),
    "a stamp of the time or session it was made in": re.compile(
        rf"\b(?:(?:current|today's) (?:date|time)(?: and time)?|today is|(?:session|request)[ _]id|"
        rf"generated (?:at|on)|generated(?=:)|timestamp(?=:))(?: is)?[:* \t]{{1,6}}{_STAMP}",
        re.I,
    ),
}
_INLINE_CODE = re.compile(r"`[^`\n]*`")
_LONGEST_FINDING = 120
_MOST_FINDINGS = 50


def check_statically(
    package: Package, variables: Mapping[str, str], history: Trace, settings: GateSettings, priced_as: str
) -> StaticReport:
    size, limit = resident.resident_tokens(package), settings.max_resident
    findings = [*_changing_text(package), *_changing_servers(package, variables)]
    allowed = f"the limit is {limit:,}" if limit else "no --max-resident is set"
    checks = [
        StaticCheck(name="resident tokens", passed=not limit or size <= limit, figures=f"{size:,} tokens; {allowed}"),
        StaticCheck(
            name="prompt cache",
            passed=not findings,
            figures=f"places where the prefix would change: {len(findings)}",
            findings=tuple(findings[:_MOST_FINDINGS]),
        ),
        StaticCheck(
            name="links",
            passed=not package.broken_links,
            figures=f"links and imports that lead nowhere: {len(package.broken_links)}",
            findings=tuple(redact_all(list(package.broken_links[:_MOST_FINDINGS]))),
        ),
    ]
    displacement = _displacement(package, history, settings)
    prices = price_model(priced_as)
    tokens = round(size * prices.token_scale)
    written, read = prices.usd(Usage(cache_write=tokens)), prices.usd(Usage(cache_read=tokens))
    usd = None if written is None or read is None else written + read * (displacement.requests - 1)
    return StaticReport(checks=checks, price_model=priced_as, session_usd=usd, displacement=displacement)


def _changing_text(package: Package) -> Iterator[str]:
    """Only resident text can break the cache. Code in it is taken for an example."""
    texts = {part.name: part.text for part in package.resident_instructions}
    texts |= {f"the description of {skill.name}": skill.description for skill in resident.listed_skills(package)}
    for server in package.servers:
        texts[f"the instructions of {server.name}"] = server.instructions
        texts |= {
            f"the tool {tool.name} of {server.name}": f"{tool.description}\n{json.dumps(tool.schema)}"
            for tool in server.tools
        }
    for place, text in texts.items():
        in_code = False
        for number, line in enumerate(text.split("\n"), 1):
            in_code ^= line.lstrip().startswith(("```", "~~~"))
            prose = "" if in_code else _INLINE_CODE.sub("", line)
            for kind, pattern in _CACHE_BREAKERS.items():
                if match := pattern.search(prose):
                    shown = redact_all([line, match[0]])[1]
                    yield f"{place}, line {number}: {kind}: {shown[:_LONGEST_FINDING]}"


def _changing_servers(package: Package, variables: Mapping[str, str]) -> Iterator[str]:
    for server in package.servers:
        if server.launch and repr(list_server(server.name, server.launch, variables)) != repr(server):
            yield f"the server {server.name}: its tools, their order or its instructions differ between two starts"


def _displacement(package: Package, history: Trace, settings: GateSettings) -> Displacement:
    without = _held(Package(), history, settings)
    try:
        held, fits = _held(package, history, settings), True
    except BudgetError:
        held, fits = (0, 0), False
    tokens, compactions = zip(without, held, strict=True)
    requests = sum(event.role == "assistant" for event in history.events)
    return Displacement(requests=requests, history_tokens=tokens, compactions=compactions, fits=fits)


def _held(package: Package, history: Trace, settings: GateSettings) -> tuple[int, int]:
    """The history's tokens in the mean request, and the session's compactions."""
    package = resident.resident_part(package)
    system = "\n\n".join(resident.sections(package))
    engine = Engine(settings.strategy, settings.budget, system, resident.definitions(package))
    tokens = fmean(prompt.tokens - prompt.prefix_tokens for prompt in replay(engine, history.events))
    return round(tokens), engine.metrics.compactions
