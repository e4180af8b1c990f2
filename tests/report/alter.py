"""Variations on the results of a real run."""

import copy
import json
import random

HOSTILE = "</script><img src=//x onerror=alert(1)><!-- [/bold] | *a* `b` [c](d) &amp; \"'\x1b[2J{{ 7*7 }}"


def cell_of(results, strategy, budget=16_000):
    return next(cell for cell in results["cells"] if (cell["strategy"], cell["budget"]) == (strategy, budget))


def set_figures(results, strategy, cost, rate, budget=16_000):
    """The same rate for every kind."""
    cell = cell_of(results, strategy, budget)
    cell.update(cost_usd=cost, rate=rate, interval=[rate - 0.1, rate])
    for kind in cell["by"]["kind"]:
        kind.update(rate=rate, probes_passed=round(rate * kind["probes"]))
    return cell


def with_hostile_text(results):
    """Puts the same text wherever a log, a model, a suite or a plug-in could."""
    name = json.dumps(HOSTILE)
    results = json.loads(json.dumps(results).replace('"window"', name).replace('"constraints"', name))
    results["notes"].append(HOSTILE)
    results["command"] = HOSTILE
    results["skipped"] = [{"source": HOSTILE, "reason": "unreadable", "detail": HOSTILE}]
    for headline in results["headlines"]:
        headline["sentence"] = HOSTILE
    for cell in results["cells"]:
        cell["by"]["kind"][0]["key"] = HOSTILE
        cell["by"][HOSTILE] = cell["by"]["age"] = cell["by"]["kind"][:2]
        for failure in cell["failures"]:
            failure.update(dict.fromkeys(["text", "detail", "probe", "session", "show"], HOSTILE))
    return results


def with_thirty_strategies(results):
    """Adds rivals whose scores and costs lie close together."""
    chance = random.Random(0)
    for number in range(27):
        name, rate = f"strategy-{number}+pin", chance.uniform(0.8, 0.99)
        cell = copy.deepcopy(cell_of(results, "window"))
        cell.update(strategy=name, rate=rate, interval=[rate - 0.1, 1], cost_usd=chance.uniform(1, 3))
        results["cells"].append(cell)
        results["comparisons"].append({**results["comparisons"][0], "versus": name})
    return results
