"""Scorecards with a rule, made in this process from probabilities that a test gives."""

from unittest.mock import patch

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.question_rule import QuestionRule
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

QUESTIONS = {
    "paid": Question.noul("Paid?"),
    "size": Question.choice(None, dict.fromkeys(["small", "large", "huge"])),
    "tags": Question.multi(None, dict.fromkeys(f"t{n}" for n in range(30)), "empty"),
    "action": Question.choice(None, dict.fromkeys(["ship", "hold"])),
}


def ship_if_paid_and_small(answers):
    return "ship" if answers["paid"] and answers["size"] == "small" else "hold"


def rule_of(function, name="action"):
    with patch("pkgutil.resolve_name", return_value=function):
        return QuestionRule("orders", name, "app:rule", QUESTIONS)


def said(paid=None, size=None, ship=None):
    """The probabilities of the questions that are given: of yes, of each size and of ship."""
    answers = {}
    if paid is not None:
        answers["paid"] = {"false": 1 - paid, "true": paid}
    if size is not None:
        answers["size"] = dict(zip(QUESTIONS["size"].labels, size, strict=True))
    if ship is not None:
        answers["action"] = {"ship": ship, "hold": 1 - ship}
    return answers


def decisions_of(replies, golds=None, per_cluster=1, raw=False):
    """A question is asked of an item if it has gold. By default, everything is to be shipped."""
    default = {"paid": "true", "size": "small", "tags": (), "action": "ship"}
    items, answers = [], []
    for n, reply in enumerate(replies):
        gold = golds[n] if golds else default
        questions = {name: QUESTIONS[name] for name in gold}
        cluster, segments = f"c{n // per_cluster}", {"half": str(n % 2)}
        items.append(Item(f"i{n:03d}", "", questions, gold, cluster, segments=segments))
        answers.append(Answer.read(reply if isinstance(reply, Reply) else Reply(reply), questions))
    return Decisions.of(items, answers, raw)


def scorecard_of(decisions, function=ship_if_paid_and_small, **variants):
    rules = [rule_of(function)]
    return Scorecard(Subject("orders", "base", "m", rules=rules), Variants(decisions, **variants))
