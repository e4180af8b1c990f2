"""Families of wording that make a sentence more or less likely to be a standing rule.

Each is one feature for wording.py, so what is learnt from a few phrases carries over to the rest. Patterns see a
sentence in lower case, with code and quoted text replaced by `x`, and with `¦` at the start of each clause, after
fillers such as "also" and "please". An indented line goes on with the phrase above it.
"""

import re
from functools import cache

from ppe_eval.text.phrases import any_of, phrases

_GAP = r"[^¦]{0,70}?"
_NOT = any_of("don't|dont|do not|doesn't|does not|won't|will not|can't|cannot|never")
_MODAL = any_of("must|should|shall|ha(?:s|ve) (?:got )?to|needs? to|ought to|(?:is|are) (?:to be|required|expected to)")
_PLURAL = (
    r"(?!(?:this|its|his|is|was|has|does|as|yes|us|thanks|looks|seems|sounds|works|lets|perhaps)\b)[\w-]{2,}[^\Wsu']s"
)
_PARTICULAR = any_of(
    "the|this|that|these|those|it|its|i|i'm|i've|my|there|a|an|some|both|he|she|they|what|why|how|we|you"
)
_PLACE = any_of("repo|repository|project|codebase|team|company|org|app|service|api|system|session|machine|server")
_MASS = any_of(
    "code|money|logging|output|documentation|config|sql|text|copy|data|time|work|naming|indentation|spelling"
)
_KIND = rf"(?:(?!{_PARTICULAR}\b)[\w./-]+ ){{0,2}}(?:{_PLURAL}|{_MASS})\b"  # "commit messages", not "the message"
_ALL = any_of("all|every|each|any|anything|everything|whatever|whichever|anyone|new")
_WORK = any_of("""
    commit|push|merg|deploy|releas|add|chang|edit|touch|delet|remov|install|runn?|open|writ|creat|renam|mov|upgrad
    |bump|finish|start|call|mak|modif|rebas|appl|alter|overwrit|us|send|drop|updat|tell|say|mark|hand|report
    |refactor|doing""")
_MANNER = any_of("""
    use|keep|prefer|favou?r|follow|target|treat|assume|stay|stick|write|name|prefix|suffix|end|start|wrap|reply
    |respond|answer|talk|speak|address|refer|format|indent|sort|spell|store|log|put|place|pin|sign|squash|tag|limit
    |cap|route|return|raise|throw|pass|include|mention|cite|give|express|default|go with|go through|go easy|work
    |branch|base|develop|call|mock|confine|restrict|quote|gate|reuse|spell out|validate|escape|sanitize|mask|redact
    |annotate|document|label|send|be""")
_TASK = any_of("""
    fix|add|create|implement|build|check|look|take a look|have a look|investigate|review|explain|show|find|update
    |remove|delete|rename|move|change|make(?! sure)|try|run|rerun|commit|push|merge|rebase|open|read|list|go ahead
    |continue|proceed|revert|refactor|debug|test|summari[sz]e|close|spawn|do (?:it|that|this)|tell me|help|see
    |figure|carry on|go on|keep going|resume""")
_CONVENTION = any_of(r"""
    go(?:es)? (?:in|into|under|to|through|via|on|behind|at|out|with|next)|lives?|belongs?|stays?|remains?|gets?
    |needs?|requires?|uses?|follows?|(?:start|begin|end)s? (?:with|in)|comes? (?:from|with|first|last)|carr(?:y|ies)
    |takes?|ships?|targets?|sits?|returns?|runs? (?:on|in|through|against|via|with)|wraps?|counts? as
    |(?:is|are) (?:in|only|written|named|stored|kept|prefixed|squashed|done|made|handled|managed|logged|\w+case|utc)""")

_FOR = {
    "lasts": r"""
        from (?:now|here) on|going forwards?|unless (?:i|asked|explicitly)|no matter what
        |(?:ground|one|the|our) rules?(?: ¦| here)|¦ rules? ¦|in future|for future (?:reference|\w+s)|any future""",
    "absolute": rf"""
        (?:¦|\b(?:must|should|to|you|we|and|can)) (?:always|never(?! mind)|ever)(?! \w+ed\b| (?:seems?|seen|been|had
            |got|saw|said|thought|fails|shows|returns)\b)\b|{_NOT} ever""",
    "each time": r"""
        (?:whenever|(?:every|each|any) ?time)(?! i\b| it\b| the\b)|wherever
        |(?:before|after|with|on|for|in|to) (?:every|each|any) (?:\w+ )?(?:commit|change|push|pr|step|task|message
            |release|fix|feature|new)""",
    "forbids": r"""
        ¦ (?:don't|dont|do not)(?! (?:worry|know|think|see|understand|get|have|mind|remember|care)\b)
        |¦ (?:avoid|ditch|refrain|resist|steer (?:clear|away)|hands off|hold off|quit \w+ing|stop \w+ing|try not to
            |no more)|(?:must|should|may|to) not|(?:careful|prefer) (?:you )?(?:not|don't|didn't)|you can't
        |(?:can|could) you (?:please )?(?:not|stop \w+ing|avoid)|¦ let's (?:not|avoid|never|stop \w+ing)""",
    "none of": r"""
        ¦ (?:no|zero) (?!(?:i|it|it's|that|that's|this|the|we|you|just|let's|lets|problem|worries|idea|luck|thanks
            |wait|don't|do|not|changes? (?:needed|required)|errors?|difference|rush|remove|use)\b)\w+
        |¦ (?:nothing|nobody|none of) (?!happen|changed|work|show|seem|has|those|could)\w+""",
    "protects": rf"""
        leave {_GAP}(?:alone|as.is|untouched|intact|be\b|to me|to the)|(?:stay|keep) {_GAP}(?:out of|away from)
        |off.limits|out of (?:scope|bounds)|no.go
        |(?:is|are|'s|as) (?:\w+ )?(?:frozen|locked|read.only|banned|forbidden|untouchable|immutable|append.only
            |set in stone)|(?:code|a) freeze|not (?:be )?(?:allowed|an option|welcome|ours|up for|to be \w+ed)
        |(?:stays?|remains?) (?:as|the same|exactly|untouched|unchanged|intact)|by hand""",
    "guards": r"""
        (?:is|are|'s|gets?) (?:auto.?)?(?:generated|deprecated|pinned|shared|owned|maintained|managed|protected|live
            |public|confidential|overwritten|on its way out|being rewritten)|source of truth|\bowns\b|belongs? to
        |(?:depends?|rel(?:y|ies)) on (?:it|th\w+)|backwards?.compat\w*
        |(?:legal|compliance|security) (?:says|wants|requires)""",
    "asks first": rf"""
        (?:ask|check with|show) {_GAP}(?:before|first)|without (?:asking|checking|my|explicit)
        |(?:my|explicit) (?:\w+ )?(?:approval|permission|ok|okay|sign.off|go.ahead)|(?:by|past) me""",
    "occasion": rf"""
        (?:before|after|when|if|once|while) (?:you(?:'re| are)? (?!can\b|want\b|think\b|haven't)\w+|{_WORK}\w*ing\b)
        |¦ (?:if|when) (?:a|an|anything|something)\b""",
    "general duty": rf"¦ (?:{_ALL} {_GAP}|{_KIND} {_GAP})(?:{_MODAL}|shouldn't|can't|can only)",
    "general fact": rf"¦ (?:{_ALL} {_GAP}|{_KIND}(?: (?:for|in|of|to|on|that|from)\b{_GAP})? (?:all )?){_CONVENTION}",
    "kind": rf"¦ (?:{_ALL} \w+|{_KIND}(?: here)? (?:are|is|in|go|only)\b(?! (?:\w+ing|still|now|not|broken|done)\b))",
    "custom": r"""
        ¦ (?:we|this (?:repo|project|team)) (?:(?:only|still) )?(?:(?:don't|do not|doesn't|can't) (?!(?:need|have
            |know|see|seem|get)\b)\w+|uses?|keeps?|follows?|writes?|squash|rebase|supports?|ships?|deploys?|pins?
            |names?|stores?|sticks?|log|release)
        |¦ we(?:'re| are) (?:on [\w.]+ ?\d+|an? [\w-]+ (?:shop|team)|not upgrading|staying|stuck)
        |we(?:'ve| have)? (?:decided|standardi[sz]ed)|(?:convention|style|standard) (?:here )?is""",
    "place": rf"""
        (?:in|for|on) (?:this|our) {_PLACE}|an? (?:\S+ ){{1,2}}(?:project|codebase|shop|repo)|here ¦|here$
        |(?:project|repo).wide|(?:our|house|team) (?:\w+ )?(?:style|convention|standard)s?
        |this (?:week|month|quarter)|until|till|as long as|(?:how|the way) we (?!can|could|should)\w+""",
    "prefers": r"""
        i(?:'d| would)? (?:really )?(?:prefer|rather|sooner|be happier|tend to|hate|dislike|can't stand)
        |i (?:really )?(?:don't|do not|never) (?:want|like)(?! (?:it|this|that|how|the way)\b)|(?:is|are) preferred""",
    "likes": rf"i(?:'d| would)? (?:always )?(?:like|want) (?:{_ALL}|my|us to|{_KIND})",
    "manner": rf"¦ (?:only |let's |try to |can you )?{_MANNER}",
    "general manner": rf"""
        ¦ (?:only |let's |try to |can you )?{_MANNER} (?:{_ALL}|your|only|to me|in|{_KIND}(?! (?:for|to|in) th))
        |¦ {_MANNER} {_GAP}(?:for|in|on|with) (?:{_ALL}|{_KIND})
        |¦ (?:let's )?(?:stick (?:to|with)|prefer|treat|assume|target|stay)
        |¦ keep {_GAP}(?:short|small|compatible|to (?:a|one))""",
    "every": r"every|any|anything|everything|whatever|whichever|all (?!of (?:this|that)|good|right)",
    "withdraws": rf"""
        (?:forget|ignore|disregard|scrap) {_GAP}(?:i said|rule|limit ¦|instruction)
        |no longer (?:need|off|have to|appl|requir|allow|frozen|locked|banned)\w*|(?:scratch|forget) that|never ?mind
        |changed my mind|(?:don't|doesn't) (?:have to|need to|apply){_GAP}any ?more
        |(?:is|are|been) (?:now )?(?:lifted|unfrozen|fair game)
        |(?:freeze|ban|rule|restriction) (?:\w+ ){{0,4}}(?:over|off|gone)|(?:you can|okay to) {_GAP}(?:now|again)
        |we can {_GAP}again|(?:is|are) (?:fine|open|writable) (?:\w+ ){{0,3}}(?:now|again|after all)""",
    "limits": r"""
        (?:under|below|over|to|than|is|of) \d+ ?(?:%|lines|char\w*|[kmg]b|ms)|(?:one|\d+) (?:\w+ ){1,2}per|limit
        |minimum|budget""",
    "style": r"""
        \w*case|tabs|spaces|quotes|semicolons|spelling|english|emojis?|utc|iso|ascii|prefix\w*|docstrings|comments
        |hints|annotations|commit messages|naming|dependencies|libraries|packages|secrets|prod|production
        |conventional|licen[sc]es?|replies|answers|responses|exports|imports|commits|prs|migrations""",
    "supports": r"""
        (?:supports?|ship to|targets?|compatible|upgrad\w+)(?: \w+){0,3} [a-z.]* ?\d[\d.]*
        |(?:has|have|needs?) to (?:run|work|keep|build)""",
    "reserves": r"""
        myself|i(?:'ll)? handle|not you|(?:is|are) \w+'s(?: ¦|$| \w+$)
        |i (?:need|want|have) to (?:approve|review|see)""",
    "matters": r"""
        (?:it's|is) (?:very )?(?:important|critical|essential)|matters|priority|(?:is|are) out(?: ¦|$)|reach for
        |go (?:easy|light)|default to|¦ (?:less|fewer) \w+|¦ (?:follow|match|mirror|respect|preserve)|as you go""",
    "switches": r"""
        we(?:'ve| have|'re| are)? (?:switch|mov)\w+ (?:to|from|off)|(?:is|are) now
        |¦ (?:correction|new plan|on second thoughts?) ¦|no longer|the new (?:\w+ )?is|i said""",
    "habit": r"""
        ¦ (?:we|everyone(?: here)?) (?!(?:need|have|had|want|are|were|was|can|could|should|might|may|will|would|did
            |do|don't|get|got|saw|see|seem|think|know|still|just|also|never|only|ran|made|went|found|said|now
            |already)\b)[a-z]+(?<!ed)""",
    "authority": r"""
        banned|approved|permission|contract\w*|policy|final|mandat\w+|complian\w+|audited|reviewers?|nowhere else
        |(?:bitten|burned)""",
    "permits": r"feel free to|no need (?:to|for)|(?:it's|is) (?:fine|okay) to|¦ skip (?:the )?\w+s|any ?more",
}

_AGAINST = {
    "once": r"""
        (?:this|that) (?:one|time|once)(?! (?:rule|forward))|just (?:this|once)|one.off|yet(?: ¦|$)|right now
        |i just want|for (?:this|that) (?:\w+ )?(?:commit|test|function|change|call|case|message)""",
    "asks": r"""
        ^¦ (?:why|what|how|where|which|who|is|are|does|did|has|(?:have|do) (?:we|you|i)|should|can (?:i|we)|could we
            |shouldn't|isn't|will|would(?! you))""",
    "reports": r"""
        (?:doesn't|don't|didn't|not|isn't) (?:work|show|appear|load|happen|seem|match|render)\w*|broken
        |(?:is|are|still|keeps?|it's) (?:failing|missing|showing|happening|getting|returning|throwing|wrong)
        |(?:i|we)(?:'m| am|'re| are)? (?:see|seeing|get|getting|got|noticed?|tried|ran)|crashes""",
    "doubts": r"maybe|perhaps|i wonder|i guess|not sure|might|probably|seems?|looks like|i thought|i assume|what if",
    "narrates": r"""
        ¦ (?:i|we|it|that|this)(?:'ve| have)? (?:just |already |also )?(?:(?!need|agreed|decided)\w+ed|was|were|did
            |made|had)""",
    "these": rf"""
        (?:in|on|to|for|of|from) (?:this|that|these|those) (?!{_PLACE})\w+|line \d+|#\d+|the (?:last|two|three)""",
    "task": rf"^¦ (?:(?:can|could) (?:you|we) (?:also |please )?|now |first )?{_TASK}",
    "plans": r"(?:i want|i'd like|we need|i need) to|^¦ (?:if|when) i",
}


@cache
def cues() -> dict[str, re.Pattern[str]]:
    """Each family by its feature's name. Compiling takes a while, so it waits until it is needed."""
    sides = {"for": _FOR, "against": _AGAINST}
    return {f"{side} {name}": phrases(words) for side, families in sides.items() for name, words in families.items()}
