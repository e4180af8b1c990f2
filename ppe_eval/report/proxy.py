"""What the proxy says when it stops."""

from ppe_eval.base.numbers import plural, tokens, usd
from ppe_eval.proxy.calls import ProxyTotals


def summary(totals: ProxyTotals) -> list[str]:
    if not totals.calls:
        return ["No model call came through the proxy."]
    counts = {"rewritten": totals.rewritten, "sent whole over the budget": totals.fell_back, "refused": totals.errors}
    of_them = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    lines = [f"{plural(totals.calls, 'model call')}{of_them}."]
    if totals.calls > totals.errors + totals.calls_without_usage:
        usage = totals.usage
        lines.append(
            f"Measured: {tokens(usage.prompt)} input tokens ({tokens(usage.cache_read)} read from the cache) and "
            f"{tokens(usage.output)} output tokens, {_cost(totals.cost_usd)}."
        )
        if totals.rewritten:
            lines.append(
                f"Simulated without the proxy: {tokens(totals.simulated_usage.prompt)} input tokens, "
                f"{_cost(totals.simulated_cost_usd)}, if the agent took the same steps and did not compact."
            )
    if totals.calls_without_usage:
        lines.append(f"Not counted: {plural(totals.calls_without_usage, 'call')} whose usage was not reported.")
    return lines


def _cost(amount: float | None) -> str:
    return "at an unknown price" if amount is None else f"{usd(amount)} at list prices"
