"""What `score` takes, and what it refuses."""

import pickle
from enum import Enum
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier

from pytest_decisiongate import DecisionGateError, Policy, score
from pytest_decisiongate.scoring.measures import MEASURES

from support.library import ROWS, TEAMS, classified, figures, teams

GOLD, P = teams()
Y = classified()[0]
FRAME = pd.DataFrame(P, columns=TEAMS)
DICTS = FRAME.to_dict("records")
PICKS = np.array(TEAMS)[P.argmax(axis=1)]
BACKWARDS = TEAMS[::-1]


@cache
def expected():
    return figures(score(GOLD, P, labels=TEAMS))


@pytest.mark.parametrize("weights", [None, 1 + np.arange(ROWS) % 7], ids=["plain", "weighted"])
def test_the_figures_are_scikit_learns(weights):
    card, same = score(GOLD, P, labels=TEAMS, weights=weights), {"sample_weight": weights}
    theirs = [
        metrics.accuracy_score(GOLD, PICKS, **same),
        metrics.f1_score(GOLD, PICKS, average="macro", **same),
        3 * metrics.mean_squared_error(np.eye(3)[Y], P, **same),
        metrics.log_loss(GOLD, P, **same),
        metrics.roc_auc_score(GOLD == PICKS, P.max(axis=1), **same),
        metrics.recall_score(GOLD, PICKS, average=None, **same)[1],
    ]
    ours = card.accuracy, card.macro_f1, card.brier, card.log_loss, card.confidence_auroc
    assert [*ours, card.label("billing").recall] == pytest.approx(theirs, abs=1e-9)


FORMS = {
    "lists": (GOLD.tolist(), P.tolist(), TEAMS),
    "tuples of arrays": (tuple(GOLD), tuple(P), tuple(TEAMS)),
    "columns first": (GOLD[:, None], np.asfortranarray(P), np.array(TEAMS)),
    "lists of one label": (GOLD[:, None].tolist(), P, TEAMS),
    "dicts": (GOLD, DICTS, None),
    "dicts in any order": (GOLD, [DICTS[0], *FRAME[BACKWARDS].to_dict("records")[1:]], None),
    "pandas": (pd.Series(GOLD), FRAME, None),
    "pandas, reordered": (pd.Series(GOLD, dtype="string"), FRAME[BACKWARDS], TEAMS),
    "pandas, prefixed": (pd.DataFrame({"y": GOLD}), FRAME.add_prefix("p_"), pd.Index(TEAMS)),
    "pandas, unnamed": (pd.Series(GOLD, dtype=object), pd.DataFrame(P), TEAMS),
    "categorical": (pd.Series(pd.Categorical(GOLD, BACKWARDS)), FRAME.astype("Float64"), None),
    "a Series of rows": (GOLD, pd.Series(list(P)), TEAMS),
    "polars": (pl.Series(GOLD), pl.DataFrame(DICTS), None),
    "polars, categorical": (pl.Series(GOLD, dtype=pl.Categorical), pl.DataFrame(P), TEAMS),
    "polars, enum": (pl.Series(GOLD, dtype=pl.Enum(BACKWARDS)), pl.Series(P.tolist()), TEAMS),
    "polars, struct": (GOLD, pl.DataFrame(DICTS).select(BACKWARDS).to_struct(), TEAMS),
    "one-hot": (np.eye(3)[Y], P, TEAMS),
    "one-hot lists": (np.eye(3, dtype=int)[Y].tolist(), P, TEAMS),
    "one-hot frame": (pd.get_dummies(GOLD)[BACKWARDS], P, TEAMS),
    "two frames, reordered": (pd.get_dummies(GOLD)[BACKWARDS], FRAME[BACKWARDS], TEAMS),
    "one-hot, sparse": (sparse.csr_array(np.eye(3)[Y]), FRAME, None),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_figures_and_is_left_as_it_was(form):
    gold, values, labels = FORMS[form]
    before = repr([np.array(each).tolist() for each in (gold, values)])
    assert figures(score(gold, values, labels=labels)) == expected()
    assert repr([np.array(each).tolist() for each in (gold, values)]) == before


def test_a_frame_with_numbered_columns_goes_by_position():
    for labels in ([1, 2, 3], [2, 1, 0]):
        card = score(np.array(labels)[Y], pd.DataFrame(P), labels=labels)
        assert card.accuracy == expected()[0][0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("labels", [2, 150])
def test_rows_may_miss_one_by_their_precision(dtype, labels):
    values = np.random.default_rng(0).dirichlet(np.full(labels, 0.2), 200)
    gold, narrow = values.argmax(axis=1), values.astype(dtype)
    assert score(gold, narrow).brier == pytest.approx(score(gold, values).brier, abs=1e-3)
    assert np.array_equal(narrow, values.astype(dtype))


def test_two_labels_take_the_chance_of_the_second():
    gold, values = classified(2)
    second, whole = values[:, 1], score(gold, values)
    assert whole.brier == pytest.approx(2 * metrics.brier_score_loss(gold, second))
    for given in (second, second.tolist(), values[:, 1:], pd.Series(second), pl.Series(second)):
        assert score(gold, given).log_loss == pytest.approx(whole.log_loss)
    named = score(np.array(["ok", "fraud"])[gold], second, labels=["ok", "fraud"])
    assert named.accuracy == whole.accuracy


@cache
def tagged():
    x, y = make_multilabel_classification(300, n_classes=3, random_state=0)
    model = MultiOutputClassifier(LogisticRegression(max_iter=500)).fit(x[150:], y[150:])
    return y[:150], model.predict_proba(x[:150]), model.predict(x[:150])


def test_several_labels_a_row():
    gold, tables, picks = tagged()
    values, frame = np.column_stack([t[:, 1] for t in tables]), pd.DataFrame(gold, columns=TEAMS)
    sets, picked = ([[TEAMS[n] for n in np.flatnonzero(r)] for r in m] for m in (gold, picks))
    theirs = metrics.accuracy_score(gold, picks), metrics.f1_score(gold, picks, average="macro")
    cards = [
        score(gold, tables),
        score(gold.tolist(), values),
        score(sets, values, labels=TEAMS),
        score(list(map(set, sets)), tables, labels=TEAMS),
        score(pl.Series(sets), pd.DataFrame(values, columns=TEAMS)),
        score([np.flatnonzero(row) for row in gold], values),
        score(frame.astype("Int64")[BACKWARDS], values, labels=TEAMS),
        score(gold, predicted=picks),
        score(sets, predicted=picked),
        score(frame, predicted=pd.DataFrame(picks, columns=TEAMS)[BACKWARDS]),
        score(frame, tables),
    ]
    for card in cards:
        assert (card.accuracy, card.macro_f1) == pytest.approx(theirs)
    assert cards[-1].label("cards").support == gold[:, 2].sum()
    assert cards[0].to_frame("polars")["predicted"].to_list() == [
        np.flatnonzero(row).tolist() for row in picks
    ]
    assert score(np.eye(2), predicted=[[0, 1], [0, 1]]).accuracy == 0.5
    assert score(sets, predicted=[None, *picked[1:]]).unanswered == 1


def test_picks_with_and_without_confidence():
    names = "accuracy", "macro_f1", "ece", "brier"
    (*alike, _) = ([each[0] for each in expected()])[:4]
    sure = score(GOLD, predicted=PICKS, confidence=P.max(axis=1))
    assert [each and each[0] for each in figures(sure, names)] == [*alike, None]
    assert sure.threshold().value == score(GOLD, FRAME).threshold().value
    bare = score(pd.Series(GOLD), predicted=pl.Series(PICKS))
    assert [each and each[0] for each in figures(bare, names)] == [*alike[:2], None, None]
    assert "no confidence" in str(bare.threshold())
    assert score(["a", "a"], predicted=["a", "a"]).accuracy == 1


def test_a_missing_answer_is_wrong_however_it_is_spelt():
    holed = P.copy()
    holed[0, 1] = np.nan
    frame = pd.DataFrame(holed, columns=TEAMS)
    forms = [holed, frame.astype("Float64"), pl.from_pandas(frame), [None, *DICTS[1:]]]
    forms += [[None, *P[1:]], np.ma.masked_array(P, np.isnan(holed))]
    cards = [score(GOLD, each, labels=TEAMS) for each in forms]
    cards.append(score(GOLD, predicted=pd.Series([None, *PICKS[1:]], dtype="string")))
    cards.append(score(GOLD, predicted=PICKS, confidence=holed.max(axis=1)))
    right = (GOLD == PICKS)[1:].sum() / ROWS
    assert {(card.unanswered, float(card.accuracy)) for card in cards} == {(1, right)}


@pytest.mark.parametrize(
    ("labels", "wrap", "columns"),
    [
        ([10, 2], np.array, None),
        ([0, 1], lambda gold: pd.Series(gold, dtype="Int64"), [0, 1]),
        ([3, 7], pl.Series, ["3", "7"]),
        ([False, True], list, [0, 1]),
        ([False, True], lambda gold: pd.Series(gold, dtype="boolean"), [0, 1]),
        ([0.0, 1.0], np.array, [0, 1]),
        ([0.5, 1.5], np.array, None),
        (["1", "007"], pd.Categorical, None),
    ],
)
def test_labels_come_back_in_the_type_given(labels, wrap, columns, tmp_path):
    gold, values = classified(2)
    gold = wrap([labels[n] for n in [1 - gold[0], *gold[1:]]])
    frame = pd.DataFrame(values, columns=columns)
    card = score(gold, frame, labels=None if columns else np.array(labels))
    card.policy(risk=0.2).save(tmp_path / "policy.json")
    ruling = Policy.load(tmp_path / "policy.json").decide("label", [0.01, 0.99], labels=labels)
    found = [ruling.label, card.label(labels[1]).label]
    found += [
        n for each in card.confusions() + card.suspects() for n in (each.gold, each.predicted)
    ]
    for backend in ("pandas", "polars"):
        found += [
            n for name in ("gold", "predicted") for n in card.to_frame(backend)[name].to_list()
        ]
    assert card.suspects()
    assert ruling.label == labels[1]
    assert set(map(repr, found)) == set(map(repr, labels))


def test_labels_of_any_class():
    team = Enum("Team", TEAMS)
    card = score([team[n] for n in GOLD], predicted=[team[n] for n in PICKS])
    assert isinstance(card.confusions()[0].gold, team)


def test_out_of_scope_rows_with_a_column_and_without():
    without = score(np.where(np.arange(ROWS) < 40, -1, Y), P, out_of_scope=np.int64(-1))
    assert (without.decisions, without.out_of_scope) == (ROWS - 40, 40)
    assert without.accuracy == (GOLD == PICKS)[40:].mean()
    assert without.at(0).false_acceptance == 1
    assert without.to_frame()["gold"].tolist() == [-1] * 40 + Y[40:].tolist()
    for said in ({"probabilities": FRAME}, {"predicted": PICKS, "confidence": P.max(axis=1)}):
        card = score(GOLD, **said, out_of_scope="cards")
        assert card.at(0).false_acceptance == pytest.approx((PICKS != GOLD)[Y == 2].mean())
        assert card.to_frame()["predicted"].tolist() == PICKS.tolist()
        assert card.to_frame()["gold"].tolist() == GOLD.tolist()


def test_clusters_widen_an_interval_and_segments_part_the_rows():
    rows = np.arange(ROWS).repeat(4)
    days = pd.Series(pd.to_datetime("2026-01-01") + pd.to_timedelta(rows % 2, "D")).dt.as_unit("ns")
    segments = {"channel": np.where(rows < 100, "Chat", None), "day": days}
    card = score(GOLD[rows], P[rows], labels=TEAMS, clusters=rows, segments=segments)
    assert card.accuracy.low == pytest.approx(expected()[0][1], abs=0.005)
    assert card.accuracy.low < score(GOLD[rows], P[rows], labels=TEAMS).accuracy.low - 0.01
    assert card.segment("channel", "chat").accuracy == (GOLD == PICKS)[:100].mean()
    assert card.segment("day", days[0]).decisions == 2 * ROWS
    for given in (pl.DataFrame({"odd": Y % 2}), pd.Series(Y % 2, name="odd")):
        assert score(Y, P, segments=given).segment("odd", 1).decisions == (Y == 1).sum()


@pytest.mark.parametrize("extra", ["none", "ids", "clusters", "weights", "picks"])
def test_nothing_changes_when_the_rows_are_shuffled(extra):
    def everything(order):
        numbers, said = np.arange(ROWS)[order], {"probabilities": P.round(2)[order]}
        if extra == "picks":
            said = {"predicted": PICKS[order], "confidence": P.max(axis=1).round(1)[order]}
        elif extra != "none":
            said[extra] = numbers if extra == "ids" else 1 + numbers % 97
        card = score(GOLD[order].tolist(), **said, labels=TEAMS, segments={"s": numbers % 2})
        parts = figures(card.scaled), figures(card.segment("s", 1)), card.confusions()
        return figures(card, MEASURES), str(card.threshold(0.2)), parts

    assert everything(np.random.default_rng(1).permutation(ROWS)) == everything(np.arange(ROWS))


def test_a_scorecard_pickles():
    card = score(Y, P, ids=[f"r{n}" for n in range(ROWS)], texts=GOLD, segments={"s": Y % 2})
    for each in (card, card.segment("s", 0).scaled):
        again = pickle.loads(pickle.dumps(each))
        assert figures(again) == figures(each)
        assert again.to_frame().equals(each.to_frame())


G, Q = ["a", "b", "b"], [[0.8, 0.2], [0.3, 0.7], [0.4, 0.6]]
AB = pd.DataFrame(Q, columns=["a", "b"])
N = [0, 1, 1]
BAD = [
    ((N, Q[:2]), {}, "`probabilities` has 2 rows and `gold` has 3. Pass one row"),
    ((N, np.transpose(Q)), {}, "`probabilities` has 2 rows"),
    (([], []), {}, "`gold` is empty. Pass"),
    ((N,), {}, "either `probabilities`, or `predicted`"),
    ((N, Q), {"confidence": N}, "either `probabilities`, or `predicted`"),
    (("abb", Q), {}, "`gold` is a str. Pass"),
    ((N, np.log(Q) + 1), {}, "`probabilities` runs from .* logits, apply a softmax"),
    ((N, [-2.0, 0.5, 3.0]), {}, "`probabilities` runs from .* sigmoid"),
    ((N, np.log(Q)), {}, "`probabilities` .* numpy.exp"),
    ((N, np.multiply(Q, 100)), {}, "`probabilities` .* divide them by 100"),
    ((N, [0.1, np.inf, 0.2]), {}, "`probabilities` runs from 0.1 to inf"),
    ((N, np.multiply(Q, 0.9)), {}, "row 0 of `probabilities` sums to 0.900 and not 1. Pass"),
    ((N, np.full((3, 2), np.nan)), {}, "every row of `probabilities` has a missing value"),
    ((N, N), {}, "`probabilities` holds whole numbers.* `predicted=`"),
    ((N, np.array(N, bool)), {}, "`probabilities` holds whole numbers.* `predicted=`"),
    ((G, G), {}, "`probabilities` must hold numbers.* `predicted=`"),
    ((np.array(Q), np.array(N)), {}, "`probabilities` .* after the right labels"),
    (([0.2, 0.7, 0.6], Q), {}, "`gold` holds fractions. Pass the right labels first"),
    ((N, [[0.5, 0.5], [1.0], [0.5, 0.5]]), {}, "`probabilities` .* as many in every row"),
    ((N, np.ones((3, 2, 2)) / 2), {}, "`probabilities` has the shape"),
    ((N, [np.array(Q[:2]), np.array(Q[2:])]), {}, "`probabilities` .* numpy.concatenate"),
    ((np.eye(3), [np.array(Q), np.array(Q), np.ones((3, 1))]), {}, "never or always set"),
    ((G, [{"a": 1.0, "b": 0.0}, {"b": 1.0}, None]), {}, "row 1 of `probabilities` has other"),
    ((G, AB.assign(id=G)), {}, "`probabilities` must hold numbers only.* Leave out"),
    ((G, Q), {}, "`gold` has the label 'a', .* labels=model.classes_"),
    (([1, 2, 2], Q), {}, "`gold` has the label 2, .* labels=model.classes_"),
    ((["a", "b", "c"], AB), {}, "`gold` has the label 'c', .* out_of_scope='c'"),
    ((G, Q), {"labels": ["a", "b", "c"]}, "2 columns for 3 labels. Pass"),
    ((G, Q), {"labels": []}, "`labels` is empty. List"),
    ((G, Q), {"labels": ["a", "a"]}, "`labels` must name each column once"),
    ((G, Q), {"labels": {"a", "b"}}, "`labels` is a set. Pass"),
    ((G, AB), {"labels": ["a", "c"]}, "`probabilities` has the columns 'a', 'b', .* Name each"),
    ((G, AB.add_prefix("p_")), {"labels": ["b", "a"]}, "`probabilities` has the columns 'p_a'"),
    ((G, AB["a"]), {"labels": ["a", "b"]}, "`probabilities` is the chance of 'a'.* second"),
    ((G, AB[["a"]]), {"labels": ["a", "b"]}, "`probabilities` is the chance of 'a'.* second"),
    ((pd.Series(G, [2, 0, 1]), AB), {}, "`probabilities` and `gold` have different indexes.* .loc"),
    ((G, AB), {"weights": pd.Series([1, 2, 3], [5, 6, 7])}, "`weights` and `probabilities` have"),
    (([0, np.nan, 1], Q), {}, "`gold` is empty or NaN in 1 of 3 rows, the first being row 1. Fill"),
    ((pd.Series([0, None, 1], dtype="Int64"), Q), {}, "`gold` is empty or NaN"),
    ((pd.Categorical(["a", None, "b"]), AB), {}, "`gold` is empty or NaN"),
    ((pl.Series(["a", None, "b"]), AB), {}, "`gold` is empty or NaN"),
    ((np.ma.masked_array(N, [0, 1, 0]), Q), {}, "`gold` is empty or NaN"),
    ((np.array([[0, 1], [1, np.nan], [1, 0]]), Q), {}, "`gold` is a matrix, so it needs"),
    ((pd.DataFrame([[0, 1], [1, None], [1, 0]], dtype="Int64"), Q), {}, "`gold` is a matrix"),
    (([["a"], None, []], AB), {}, r"row 1 of `gold` is no list. Pass \[\]"),
    (([[0], [1], [0, 1]], [0.2, 0.3, 0.4]), {}, "Give `probabilities` a column for each"),
    ((np.c_[G, G],), {"predicted": np.c_[G, G]}, "`gold` is a matrix.* multi-output"),
    ((G,), {"predicted": N}, "`gold` has 'a', 'b' where `predicted` has 0, 1. Spell"),
    ((G,), {"predicted": ["a", "B ", "b"]}, "`gold` has 'b' where `predicted` has 'B '"),
    (([["a"], ["b"], []],), {"predicted": [[0], [1], []]}, "`gold` has 'a', 'b' where"),
    ((G,), {"predicted": [None] * 3}, "every row lacks `predicted`"),
    ((N,), {"predicted": [0.1, 0.9, 0.8]}, "`predicted` holds fractions. Pass"),
    ((N,), {"predicted": Q}, "If `predicted` holds probabilities, pass it as the second"),
    ((N,), {"predicted": N, "confidence": [90, 80, 70]}, "`confidence` .* Divide"),
    ((N,), {"predicted": N, "confidence": [0.2, 0.7, 0.6]}, "`confidence` is 0.2 in row 0"),
    ((N,), {"predicted": N, "confidence": np.array(Q)}, "`confidence` has the shape"),
    ((N,), {"predicted": N, "confidence": Q}, "`confidence` has the shape"),
    ((N, Q), {"ids": [1, 2, 1]}, "`ids` has '1' in 2 rows.* `clusters`"),
    ((N, Q), {"clusters": [1, None, 1]}, "`clusters` is empty or NaN"),
    ((N, Q), {"weights": [1, 0, 1]}, "`weights` is 0 in row 1. Give"),
    ((N, Q), {"weights": {0: 1, 1: 5}}, "`weights` is a dict. Pass"),
    ((N, Q), {"segments": G}, "`segments` needs a name"),
    ((N, Q), {"texts": G[:2]}, "`texts` has 2 rows"),
    ((N, Q), {"out_of_scope": [True, False, False]}, "`out_of_scope` is one label. Give"),
    ((G, AB), {"out_of_scope": "B"}, "`out_of_scope` is 'B', which no row .* Spell"),
    (([1, 1, 1], Q), {"out_of_scope": 1}, "every row of `gold` is `out_of_scope`"),
]


@pytest.mark.parametrize(("arguments", "named", "message"), BAD, ids=[n[2][:40] for n in BAD])
def test_bad_input_names_the_argument_and_the_remedy(arguments, named, message):
    with pytest.raises(ValueError, match=message) as raised:
        score(*arguments, **named)
    assert isinstance(raised.value, DecisionGateError)


@pytest.mark.full
@pytest.mark.parametrize(("name", "accuracy"), [("20news", 0.92339), ("imdb", 0.89576)])
def test_the_predictions_of_the_label_errors_study(outside_data, name, accuracy):
    folder = outside_data("DECISIONGATE_RECORDED") / "label-errors"
    gold, values = (
        np.load(folder / f"{name}_test_set_{n}.npy") for n in ("original_labels", "pyx")
    )
    card, labels = score(gold, values), values.shape[1]
    assert round(card.accuracy, 5) == accuracy
    macro_f1 = metrics.f1_score(gold, values.argmax(axis=1), average="macro")
    brier = labels * metrics.mean_squared_error(np.eye(labels)[gold], values)
    assert card.macro_f1 == pytest.approx(macro_f1, abs=1e-12)
    assert card.brier == pytest.approx(brier, abs=2e-6)
    # IMDB's rows miss a sum of 1 a little. We close that gap, and scikit-learn does not.
    closed = values / values.sum(axis=1, keepdims=True, dtype=float)
    brier = labels * metrics.mean_squared_error(np.eye(labels)[gold], closed)
    assert card.brier == pytest.approx(brier, abs=1e-9)


def test_lists_of_picks_are_recognised_after_many_unanswered_rows():
    gold = [["a"], ["a", "b"], ["b"]] * 100
    card = score(gold, predicted=[None] * 120 + gold[120:])
    assert card.accuracy == pytest.approx(0.6)
