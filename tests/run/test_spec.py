import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.spec import parse_spec, parse_specs
from pytest_decisiongate.scoring.settings import read_settings

NAMED = {"local": {"backend": "systemone:kev", "base_url": "http://127.0.0.1:9"}, "bare": {}}


def model(text, concurrency=None):
    return Model.from_spec(parse_spec(text, NAMED), concurrency)


@pytest.mark.parametrize(
    ("text", "name", "settings"),
    [
        ("jev", "jev", {}),
        ("jev:jev-1.13.0", "jev-jev-1.13.0", {"model": "jev-1.13.0"}),
        ("python:my.app:decide", "python-my.app-decide", {"model": "my.app:decide"}),
        ("jev:a/b, name=mine, timeout=3", "mine", {"model": "a/b", "timeout": "3"}),
        (
            "local,timeout=3",
            "local",
            {"model": "kev", "base_url": "http://127.0.0.1:9", "timeout": "3"},
        ),
    ],
)
def test_specs(text, name, settings):
    spec = parse_spec(text, NAMED)
    assert (spec.name, spec.settings) == (name, settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jevv", "Did you mean 'jev'"),
        ("", "Choose from: 'local', 'bare', 'tfidf'"),
        ("bare", "needs a backend"),
        ("jev,hunter2", "setting 1 of the model 'jev' is not key=value"),
        ("jev,api_key=hunter2", "keys come from the environment only"),
        ("jev,name=../x", "cannot name a model"),
        ("local,timout=3", "no setting 'timout'. Did you mean 'timeout'"),
        ("local,concurrency=0", "'concurrency' of 'systemone': Input should be greater than 0"),
        ("systemone:kev", "needs `base_url`, as in systemone,base_url=VALUE"),
        ("python", "needs `model`, as in python:MODEL"),
        ("python:my.app", "names no function"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(DecisionGateError, match=message) as raised:
        model(text)
    assert "hunter2" not in str(raised.value)


def test_two_models_cannot_share_a_name_in_any_letter_case():
    assert len(parse_specs(["jev", "jev"], {})) == 1
    with pytest.raises(DecisionGateError, match="two models are named 'JEV'"):
        parse_specs(["jev", "tfidf,name=JEV"], {})


def test_identity_covers_what_decides_the_answers_and_nothing_else():
    identity = model("local").identity
    assert model("local,timeout=5,name=other,concurrency=2").identity == identity
    assert model("local,base_url=http://127.0.0.1:8").identity != identity
    assert model("local,model=other").identity != identity
    assert model("tfidf").identity != model("tfidf,c=1").identity


def test_only_a_built_in_local_backend_is_reusable():
    assert [model(text).reusable for text in ("tfidf", "local", "python:a:b")] == [
        True,
        False,
        False,
    ]


def test_the_runs_concurrency_replaces_a_default_and_caps_a_setting():
    limits = [
        ("local", 64),
        ("local,concurrency=4", 64),
        ("local,concurrency=4", 2),
        ("python:a:b", 8),
    ]
    assert [model(*each).backend.concurrency for each in limits] == [64, 4, 2, 8]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_unanswerd = 0.1", "unknown key 'max_unanswerd'. Did you mean 'max_unanswered'"),
        ("margins.eec = 0.1", "margins: 'eec' is not a measure.*Did you mean 'ece'"),
        ("max_unanswered = 5", "max_unanswered: Input should be less than or equal to 1"),
        ("margins.ece = nan", "margins.ece: Input should be a finite number"),
    ],
)
def test_mistakes_in_the_settings(tmp_path, line, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.decisiongate]\n{line}")
    with pytest.raises(DecisionGateError, match=message):
        read_settings(tmp_path)
