"""The reader of the paper's answers, on made-up items that stand in for a benchmark's."""

import gzip
import random
import re
from dataclasses import replace

import pytest

from pytest_decisiongate.backends.logs.matching import Target
from pytest_decisiongate.backends.paper import conditions, quoted
from pytest_decisiongate.backends.recorded import Recorded
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import BenchmarkDefinition
from pytest_decisiongate.run.model import trained_on

from support import paper
from support.project import CHECKOUT

JEV, CONDITION, WORDING = "jev-1.13.0", "d2_banking77", "The paper's wording."
SIZE, RIGHT = 28, 23  # 0.821, which is Jev's published accuracy on banking77.


def made_up(n):
    order = random.Random(n).sample("abcd", 4)
    question = Question.choice("Ours.", {label: label * 2 for label in order}, neutral=True)
    return Item(f"i{n}", f"text é {n}", {"intent": question}, {"intent": "abcd"[n % 4]}, f"i{n}")


ITEMS = [made_up(n) for n in range(SIZE)]


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    fingerprint = conditions.fingerprint({item.id: item for item in ITEMS})
    ours = replace(conditions.BASES["banking77"], fingerprint=fingerprint)
    monkeypatch.setitem(conditions.BASES, "banking77", ours)


def answers(model=JEV, right=RIGHT, rep=1):
    lines = paper.answer_lines(
        ITEMS, model, CONDITION, "intent", right, rep=rep, instructions=WORDING
    )
    return sorted(lines, key=lambda line: int(line["key"].partition("|i")[2]))


def failed(line, error):
    return {name: line[name] for name in ("key", "condition", "rep", "model")} | {"error": error}


def with_inputs(clone, items=ITEMS):
    lines = paper.input_lines(items, CONDITION, "intent", WORDING)
    paper.write(clone / f"harness/inputs/{CONDITION}.jsonl.gz", lines)


def read(path, condition="base", items=ITEMS, benchmark="banking77", **settings):
    target = Target("mine", condition, items, BenchmarkDefinition(benchmark=benchmark))
    return Recorded(model=str(path), **settings).recording(target)


def test_keys_go_through_each_items_own_order(tmp_path):
    with_inputs(tmp_path)
    recording = read(paper.write_answers(tmp_path, answers()[::-1]), price=2)
    found = [recording.answers[item.id] for item in ITEMS]
    are_right = [
        a.predicted("intent") == n.gold["intent"] for a, n in zip(found, ITEMS, strict=True)
    ]
    assert are_right == [True] * RIGHT + [False] * (SIZE - RIGHT)
    assert found[1].probabilities["intent"]["b"] == 0.8
    assert (found[0].version, found[0].seconds, found[0].cost) == ("abc123", 0.1, 0.002)
    assert recording.notes == [
        "the answers give the paper's published accuracy on banking77, 0.821",
        "the paper's wording of the banking77 question differs from ours",
    ]


def test_an_unzipped_copy_under_another_name_is_still_checked(tmp_path):
    (zipped,) = paper.write_answers(tmp_path, answers(right=RIGHT + 1)).iterdir()
    (tmp_path / zipped.stem).write_bytes(gzip.decompress(zipped.read_bytes()))
    with pytest.raises(DecisionGateError, match="24 right of 28"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("model", "right", "figure"),
    [(JEV, RIGHT - 1, "0.821"), ("baseline-deberta-large-banking", RIGHT, "0.950")],
)
def test_another_accuracy_than_the_published_one_stops(tmp_path, model, right, figure):
    with pytest.raises(DecisionGateError, match=f"{right} right of 28.*{figure} for {model}"):
        read(paper.write_answers(tmp_path, answers(model, right)))


def test_a_model_or_a_repeat_with_no_quoted_figure_says_so(tmp_path):
    for lines, condition in ((answers("other", 3), "base"), (answers(right=3, rep=2), "retest")):
        notes = read(paper.write_answers(tmp_path, lines), condition).notes
        assert notes[0].endswith("was not checked, as we have no published figure for it")


def test_failures_are_unanswered_though_the_check_counts_them_as_the_paper_does(
    tmp_path, monkeypatch
):
    lines = answers(right=SIZE)
    is_first = [item.questions["intent"].labels[0] == item.gold["intent"] for item in ITEMS]
    lucky, unlucky = (is_first.index(each, 2) for each in (True, False))
    for n in (lucky, unlucky):
        lines[n] = failed(lines[n], "ValueError('could not parse the requested JSON')")
    lines[0] = failed(lines[0], "ValueError('too many options')")
    lines[1]["answers"]["intent"]["probs"] = None
    monkeypatch.setitem(quoted.ACCURACIES, JEV, (25 / 26,) * len(quoted.BENCHMARKS))
    recording = read(paper.write_answers(tmp_path, lines))
    reasons = {
        n: a.unanswered["intent"].split(":")[0] for n, a in recording.answers.items() if not a
    }
    assert reasons == {"i0": "refused", "i1": "refused"} | dict.fromkeys(
        (f"i{lucky}", f"i{unlucky}"), "unreadable"
    )
    assert recording.notes[1].startswith("4 failed requests")


def test_in_a_resumed_run_the_last_success_wins(tmp_path):
    lines = answers()
    earlier = [failed(lines[0], "Timeout"), answers(right=0)[1], '{"key": "d2_bank']
    recording = read(paper.write_answers(tmp_path, [*earlier, *lines, failed(lines[2], "Timeout")]))
    assert [recording.answers[f"i{n}"].predicted("intent") for n in range(3)] == ["a", "b", "c"]
    assert recording.notes[1].startswith("left out 1 half-written line")


def test_a_generative_models_line(tmp_path):
    lines = answers("other")
    raw = {"probs_t1": {"o1": 0.4, "o3": 0.6}, "batch_wall_s": 50.0, "n_requests": 100}
    lines[0]["answers"]["intent"] = {"probs": {"o3": 0.75, "o1": 0.25}, "raw": raw}
    answer = read(paper.write_answers(tmp_path, lines)).answers["i0"]
    assert list(answer.distributions["intent"].values) == [0.25, 0, 0.75, 0]
    assert (list(answer.raw["intent"].values), answer.seconds) == ([0.4, 0, 0.6, 0], 0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rep": 2}, "repeat 2"),
        ({"condition": "d2_k5"}, "of 'd2_k5'"),
        ({"model": "kev-9b"}, "the model 'kev-9b'"),
        ({"key": f"{CONDITION}|x"}, "is not an item of banking77"),
        ({"request_hash": "0" * 16}, "another text, wording or order"),
        ({"answers": {"topic": {"probs": {"o1": 1}}}}, "the one question 'intent'"),
        ({"answers": {"intent": {"probs": {"o0": 1}}}}, "'o0' is not one of the keys o1 to o4"),
        ({"answers": {"intent": {"probs": [1, 0]}}}, "not in the paper's layout"),
    ],
)
def test_a_line_that_does_not_fit_stops_with_no_figure_to_check(tmp_path, change, message):
    with_inputs(tmp_path)
    lines = answers("other")
    lines[4] |= change
    with pytest.raises(DecisionGateError, match=f"line 5.*{message}"):
        read(paper.write_answers(tmp_path, lines))


def test_a_file_that_is_short_damaged_or_edited_stops(tmp_path):
    folder = paper.write_answers(tmp_path, answers("other")[:-1])
    (path,) = folder.iterdir()
    with pytest.raises(DecisionGateError, match="no line for 1 item of 28, such as 'i27'"):
        read(folder)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DecisionGateError, match="does not unzip"):
        read(folder)
    sha256 = paper.write(path, answers("other"))
    (folder.parent / "SHA256SUMS.txt").write_text(f"{sha256}  answers/other/{path.stem}\n")
    assert all(read(folder).answers.values())
    paper.write(path, answers("other", SIZE))
    with pytest.raises(DecisionGateError, match="SHA-256 is not the one"):
        read(folder)


OTHER_ITEMS = {
    "text": replace(ITEMS[0], state="another"),
    "order of options": replace(ITEMS[0], questions=ITEMS[1].questions),
    "gold label": replace(ITEMS[0], gold={"intent": "b"}),
    "question": replace(ITEMS[0], id="another"),
}


@pytest.mark.parametrize("what", OTHER_ITEMS)
def test_items_that_differ_on_either_side_are_refused(tmp_path, what):
    folder, others = paper.write_answers(tmp_path, answers()), [OTHER_ITEMS[what], *ITEMS[1:]]
    with pytest.raises(Unsupported, match="does not have the paper's items and option orders"):
        read(folder, items=others)
    with_inputs(tmp_path, others)
    with pytest.raises(DecisionGateError, match=f"does not have our {what} for the item 'i0'"):
        read(folder)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"benchmark": "typed_decisions"}, "our order is not known to be the paper's"),
        ({"benchmark": "rules"}, "no answers for suite 'mine'.*clinc, banking77"),
        ({"condition": "options_5_draw_1"}, "did not ask the condition 'options_5_draw_1'"),
        ({"condition": "retest"}, r"has no file d2_banking77__rep2\.jsonl\.gz$"),
    ],
)
def test_what_we_do_not_reproduce_skips_with_the_reason(tmp_path, target, message):
    with pytest.raises(Unsupported, match=message):
        read(paper.write_answers(tmp_path, answers()), **target)


def test_a_near_miss_names_the_folder_to_give(tmp_path):
    folder = paper.write_answers(tmp_path, answers("baseline-deberta-large-banking"))
    sibling = folder.with_name("baseline-deberta-large-clinc")
    paper.write(sibling / "d2_k150__rep1.jsonl.gz", [])
    for path in (tmp_path, folder.parent, next(folder.iterdir()), sibling):
        with pytest.raises(DecisionGateError, match=folder.name):
            read(path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(DecisionGateError, match=r"is a folder\. Name a file"):
        read(tmp_path / "empty")
    with pytest.raises(DecisionGateError, match="'predicted' is for a file"):
        read(folder, predicted="label")


@pytest.mark.parametrize(
    ("folder", "suite"),
    [
        ("this-that-1.0", "clinc"),
        ("kev-9b", "banking77"),
        ("baseline-nli-deberta-v3-base", "emotion"),
    ],
)
def test_training_exposure_is_known_from_the_folder(folder, suite):
    assert suite in trained_on(Recorded(model=f"paper/results/answers/{folder}"), ())


def test_each_quoted_figure_is_one_count_of_right_decisions():
    sizes = (2000, 600, 616, 492, 498, 498, 500, 500)
    for model, row in quoted.ACCURACIES.items():
        for size, figure in list(zip(sizes, row, strict=True))[1:]:
            counts = [n for n in range(size) if abs(n / size - (figure or 0)) <= quoted.ROUNDING]
            assert len(counts) == 1, (model, figure)


def test_the_docs_quote_the_same_figures_and_name_the_same_models():
    page = (CHECKOUT / "docs/benchmarks.md").read_text("utf-8")
    results = page.partition("\n## Results\n")[2].partition("\n## ")[0]
    header, *rows = (n.split("|")[2:-1] for n in results.splitlines() if n.startswith("|"))
    names = [cell.strip(" `") for cell in header[1:]]
    rows = [row[1:] for row in rows if row[0].strip() == "quoted"]
    assert len(rows) >= 4
    for row in rows:
        cells = zip(names, (re.search(r"\d\.\d+", cell) for cell in row), strict=True)
        figures = {name: float(found[0]) for name, found in cells if found}
        assert any(
            figures
            == pytest.approx(
                {name: quoted.quoted_accuracy(model, name) or 0 for name in figures},
                abs=quoted.ROUNDING,
            )
            for model in quoted.ACCURACIES
        ), row
    folders = (CHECKOUT / "docs/recorded.md").read_text("utf-8")
    assert all(f"`{model.removesuffix('-ll')}`" in folders for model in quoted.ACCURACIES)
