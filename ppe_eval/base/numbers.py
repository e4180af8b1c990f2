"""Numbers as people read them. Rounding never turns "nearly all" into "all", or "some" into "none"."""

from collections.abc import Callable

UNKNOWN = "unknown"


def percent(share: float | None, digits: int = 0) -> str:
    if share is None:
        return "–"
    if 0 < share <= 0.005 or 0.995 <= share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.{digits if 0 < share < 1 else 0}%}"


def span(interval: tuple[float, float] | None) -> str:
    """An interval of shares."""
    return f"{percent(interval[0])[:-1]}–{percent(interval[1])}" if interval else "–"


def usd(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def tokens(count: float | None) -> str:
    if count is None:
        return UNKNOWN
    if abs(count) < 1000:
        return f"{count:.0f}"
    size, unit = (count / 1e6, "M") if abs(count) >= 999_950 else (count / 1e3, "k")
    return f"{size:,.1f}".removesuffix(".0") + unit


def p_value(p: float | None) -> str:
    if p is None:
        return "–"
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def points(difference: float) -> str:
    """A difference between two shares, in percentage points."""
    return f"{difference * 100:+.1f}".replace("-", "−") if round(difference * 100, 1) else "0.0"


def effect_span(interval: tuple[float, float], verdict: str, write: Callable[[float], str] = points) -> str:
    """An interval of differences. An end at 0 is open where the test has settled the sign."""
    low, high = interval
    start = ">0" if verdict == "better" and low == 0 else write(low)
    end = "<0" if verdict == "worse" and high == 0 else write(high)
    return f"{start} to {end}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def compared(amount: float, other: float) -> str:
    """Words to stand before the other's name, such as "12% less than"."""
    change = amount / other - 1
    return f"{abs(change):.0%} {'less' if change < 0 else 'more'} than" if round(change, 2) else "as much as"
