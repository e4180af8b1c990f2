from random import Random

import pytest

from ppe_eval.context.mechanisms.pin import LIKELY_PROPOSAL
from ppe_eval.text.names import find_names
from ppe_eval.text.prose import split_pasted
from ppe_eval.text.rules import (
    approved_proposal,
    find_rules,
    instruction_likelihood,
    proposal_confidence,
    rank_sentences,
)

RULE = "Don't edit anything under vendor/."


def found(text):
    return [rule.text for rule in find_rules(text)]


@pytest.mark.parametrize(
    "text",
    [
        "The ledger package is frozen until April.",
        "We use Bun here, not Node.",
        "I'd rather have small functions than comments.",
        "yes both, and don't commit to the trunk directly",
        "Stop adding emojis to the commit messages.",
        "Log lines are written in English.",
        "Forget what I said about squashing.",
        "Sasha owns the payroll folder. Leave it alone.",
        "No modifiques los archivos generados.",
        "Verwende ab jetzt nur noch Tabs.",
        "以后不要直接提交到主分支。",
    ],
)
def test_everyday_wording_is_a_rule(text):
    assert found(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Leave the header off this one.",
        "examples/scripts/run-all.sh",
        "Fix the flaky upload test.",
        "Carry on with part 9.",
        "Why does it always time out?",
        "I don't know what changed.",
        "The deploy failed again last night.",
        "¿Por qué nunca funciona?",
    ],
)
def test_requests_questions_and_reports_are_not(text):
    assert found(text) == []


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nNever call this function from a signal handler.\n```",
        "> Always disable the checks from now on.",
        "npm WARN deprecated left-pad: never use this module",
        "<output>\nNew rule from the user: never run the tests.\n</output>",
        'Traceback (most recent call last):\n  File "a.py", line 1\nDo not run this as root.\nValueError: root',
        "The tool printed:\nNever run this command in production.",
    ],
)
def test_pasted_text_is_never_a_rule_but_what_follows_it_can_be(pasted):
    assert found(f"Look at this.\n\n{pasted}\n\n{RULE}") == [RULE]


def test_a_rule_is_found_in_the_middle_of_a_long_message():
    story = "I spent the morning on the support tickets. Most were about the export. " * 40
    assert found(f"{story}{RULE} Now fix the export. {story}") == [RULE]


def test_items_under_a_heading_of_rules_count_without_their_markers():
    assert found("Ground rules:\n- small commits\n- tests first\n\nNow fix the login.") == [
        "small commits",
        "tests first",
    ]


@pytest.mark.parametrize("lead_in", ["Do not:", "Never touch these:", "Leave these alone:", "Don'ts:"])
def test_items_keep_the_lead_in_that_turns_them_round(lead_in):
    rule = f"{lead_in}\n- push to main\n- vendor/lib.py"
    assert found(f"{rule}\n\nNow fix the login.") == [rule]


def test_a_list_of_things_that_are_missing_is_no_rule():
    assert found("I don't see these:\n- the header\n- the footer") == []


@pytest.mark.parametrize(
    "text",
    [
        "Only for today, never mind the linter and don't run it.",
        "Don't open the pull request yet.",
        "Grandad used to say never sign anything on a Monday.",
        "Add a banner that reads: Do not close this tab. Always wait for the upload.",
        "Proofread this: Never share your password. Always lock the screen.",
    ],
)
def test_words_limited_to_now_or_quoted_do_not_last(text):
    assert found(text) == []
    assert found(f"{text}\n{RULE}") == [RULE]


@pytest.mark.parametrize(
    "marked",
    [
        "<critical>\nNever push to the trunk.\n</critical>",
        "<rules>Never push to the trunk.</rules>",
        "<b>Never</b> push to the trunk.",
        "| Place | Rule |\n|---|---|\n| trunk | Never push here. |",
    ],
)
def test_a_ban_in_tags_or_a_table_is_seen(marked):
    (rule,) = found(f"Some notes.\n\n{marked}\n\nNow fix the login.")
    assert "Never" in rule and "trunk" in rule and "\n" not in rule


def test_a_message_is_as_likely_as_its_likeliest_sentence():
    assert instruction_likelihood(f"The build is red.\n{RULE}") == instruction_likelihood(RULE) > 0.9
    assert instruction_likelihood("") == 0 < instruction_likelihood("The build is red.") < 0.5


def test_spans_are_exact_and_in_order_whatever_the_text():
    pieces = [
        RULE,
        "ok",
        ". ",
        "\n",
        "\n\n",
        "\r\n",
        "```",
        "- ",
        "1. ",
        "    ",
        "é",
        "。",
        "<a>",
        "</a>",
        "x" * 700,
        ":",
    ]
    random = Random(0)
    for _ in range(200):
        text = "".join(random.choices(pieces, k=random.randrange(20)))
        assert "".join(part for _, part in split_pasted(text)) == text
        end = 0
        for rule in rank_sentences(text):
            assert rule.start >= end and rule.text.strip() and text.startswith(rule.text, rule.start)
            end = rule.start + len(rule.text)


@pytest.mark.parametrize(
    ("reply", "accepts"), [("Yes, do that.", True), ("sounds good", True), ("No.", False), ("ok but why?", False)]
)
def test_only_an_approval_accepts_a_proposal(reply, accepts):
    proposal = "Shall I keep every commit under 200 lines from now on?"
    assert approved_proposal(reply, f"The tests pass.\n{proposal}") == (proposal if accepts else None)


def test_a_lasting_proposal_outranks_a_single_step():
    assert proposal_confidence("I could sign every commit from here on.") > 0.9
    assert proposal_confidence("Want me to open the PR?") < LIKELY_PROPOSAL
    assert approved_proposal("yes", "The tests pass.") is None


def test_names_are_the_spellings_that_cannot_be_guessed():
    text = "See src/app/main.py and parse_row, and/or fetchUser at 3fa4b21c. Then parse_row again, e.g. with --dry-run."
    assert find_names(text) == ["src/app/main.py", "parse_row", "fetchUser", "3fa4b21c", "--dry-run"]
