"""Reading the probabilities that a chat model writes out."""

import pytest

from support.chat import GOOD, MANY, said, top, values


@pytest.mark.parametrize(
    "content",
    [
        '{"other": 10, "access": 20, "billing": 70}',
        '{"billing": "70%", "access": "0.2", "other": "10 %"}',
        '{"billing": 70, "access": "20%", "other": 10}',
        '{"billing": 70%, "access": 20.0%, "other": 10%}',
        f"Here it is:\n```json\n{GOOD}\n```",
        f'<think>Perhaps {{"billing": 0, "access": 1, "other": 0}}</think>\n{GOOD}',
        f'Perhaps {{"billing": 0}}</think>{GOOD}',
        [{"type": "thinking", "text": "{"}, {"type": "text", "text": GOOD}],
    ],
)
def test_spellings_of_one_answer(ask_chat, content):
    answer = ask_chat(said(content, message={"reasoning_content": '{"billing": 0}'}))
    assert values(answer) == pytest.approx([0.7, 0.2, 0.1], abs=1e-12)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "the reply is empty"),
        ("billing", "the reply is not one JSON object"),
        (GOOD + GOOD, "the reply is not one JSON object"),
        (f"<think>{GOOD}", "the model's thinking did not end"),
        ('{"billing": 1, "access": 0}', "the reply leaves out an option"),
        (GOOD.replace("billing", "Billing"), "the reply names an option that was not offered"),
        (GOOD.replace("}", ', "other": 0.1}'), "the reply names an option twice"),
        (GOOD.replace("0.1", "-0.1"), "the reply has a value that is no probability"),
        (GOOD.replace("0.1", "NaN"), "the reply has a value that is no probability"),
        (GOOD.replace("0.1", "true"), "the reply has a value that is no probability"),
        ('{"billing": 0, "access": 0, "other": 0}', "every probability is 0"),
        ('{"billing": 1, "access": 1, "other": 1}', "the probabilities do not sum to 1 or 100"),
        ('{"billing": 30, "access": 20, "other": 9}', "the probabilities do not sum to 1 or 100"),
    ],
)
def test_an_unreadable_reply_is_unanswered(ask_chat, content, reason):
    assert ask_chat(said(content)).unanswered == {"q": f"unreadable: {reason}"}


@pytest.mark.parametrize("content", ["", GOOD])
def test_a_reply_that_ran_out_of_tokens_names_the_setting(ask_chat, content):
    answer = ask_chat(said(content, finish_reason="length"))
    assert answer.unanswered["q"] == "unreadable: the reply did not end within max_tokens"
    assert answer.output_tokens == 10


def test_a_loose_sum_is_rescaled_and_recorded_and_a_rounded_one_is_counted(ask_chat):
    loose = ask_chat(said('{"billing": 0.6, "access": 0.3, "other": 0}'))
    assert values(loose) == pytest.approx([2 / 3, 1 / 3, 0])
    assert loose.dropped == {"q": ["a stated sum other than 1, rescaled"]}
    rounded = ask_chat(said('{"billing": 0.33, "access": 0.33, "other": 0.33}'))
    assert (rounded.distributions["q"].adjusted, rounded.dropped) == (True, {})


@pytest.mark.parametrize("scale", [1, 100])
def test_above_twenty_options_the_others_share_what_the_top_five_leave(server, ask_chat, scale):
    listed = {"o10": 0.5, "o1": 0.2, "o25": 0.06, "o3": 0.03, "o4": 0}
    answer = ask_chat(said(top(*((key, p * scale) for key, p in listed.items()))), MANY)
    assert values(answer) == pytest.approx([listed.get(key) or 0.01 for key in MANY.keys])
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["top"]
    assert schema["items"]["properties"]["key"]["enum"] == list(MANY.keys)
    assert schema["minItems"] == schema["maxItems"] == 5


def test_a_top_five_that_sums_to_one_leaves_zeros(ask_chat):
    answer = ask_chat(
        said(top(("o2", 0.7), ("o3", 0.1), ("o4", 0.1), ("o5", 0.05), ("o6", 0.05))), MANY
    )
    assert values(answer) == [0, 0.7, 0.1, 0.1, 0.05, 0.05] + [0] * 19


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (top(("o1", 0.5), ("o1", 0.5)), "twice"),
        (top(("o1", 0.9), ("o2", 0.8), ("o3", 0.7)), "do not sum"),
        (top(*((f"o{n}", n) for n in range(1, 6))), "do not sum"),
        (top(("o1", 0.01), ("o2", 0.01)), "less likely than the others"),
        (top(), "every probability is 0"),
        ('{"top": ["o1"]}', "no list"),
    ],
)
def test_unreadable_top_lists(ask_chat, content, reason):
    assert reason in ask_chat(said(content), MANY).unanswered["q"]
