"""The English words that say nothing of a text's subject."""

STOP_WORDS = frozenset(
    """a about actually again all already also am an and any anything are as at be been being btw but by can could d
    did do does each even ever every everything for from get gets got had has have he help her here his how i i'd i'll
    i'm i've if in into is it it's its just let let's ll m many may me might much my of oh ok okay on onto or our please
    re really s shall she should so some something t tell than that that's the their them then there these they thing
    things this those to too us ve very want was we we're we've were what when whenever where which while who whom why
    will with would you you're your""".split()
)
