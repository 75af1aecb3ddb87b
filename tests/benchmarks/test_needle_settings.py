"""The needle test's `[settings]`."""

import pytest

from pytest_decisiongate.benchmarks.needle.settings import Settings
from pytest_decisiongate.run.suite import Suite

from support.needle import add_needle
from support.needle_validator import validate


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("length = [512]", "[settings]: unknown key 'length'. Did you mean 'lengths'?"),
        ('parts = ["record"]', "there is no part 'record'. Did you mean 'records'?"),
        ("lengths = [1_000_000_000]", "less than or equal to 131072"),
        ("updates = []", "list 1 to 10 values"),
        ('grid = "full"\nscenarios = 100', "76,500 requests, and the limit is 50,000"),
        ("options = [64]", "64 records take 640 tokens in selection"),
        ("updates = [64]", "raise `lengths` or lower `updates`"),
        ("conflicts = [16]", "raise `lengths` or lower `conflicts`"),
        ('filler = "absent.txt"', "cannot read fixtures/needle/absent.txt"),
        ('filler = "."', "must be a file"),
    ],
)
def test_a_mistake_in_the_settings_is_named(project, table, message):
    result = add_needle(project, table)
    assert (result.status, message in result.text) == (2, True), result


def test_setting_an_axis_that_is_off_switches_its_part_on():
    parts = {cell.part for cell in Settings(parts=["prose"], lookalikes=[0, 3]).cells()}
    assert parts == {"prose", "lookalikes"}


def test_another_benchmark_refuses_settings(project):
    project.write("fixtures/clinc/suite.toml", 'benchmark = "clinc"\n[settings]\ngrid = "full"')
    assert "clinc takes no [settings]" in project.decisiongate("freeze").text


def test_a_filler_file_is_used_and_held_to_its_digest(project):
    prose = "".join(f"Entry {n} tells of a walk, café and all.\n" for n in range(50))
    path = project.write("fixtures/needle/essays.txt", prose)
    add_needle(project, 'filler = "essays.txt"\nparts = ["prose"]\nscenarios = 1')
    suite = Suite(path.parent)
    assert list(suite.manifest.downloads) == ["filler"]
    for item in suite.items("base"):
        validate(item)
        assert "tells of a walk" in item.state
    path.write_bytes(prose.replace("\n", "\r\n").encode())
    assert project.decisiongate("verify").status == 0
    path.write_text("Other words.")
    assert project.decisiongate("verify").status == 1
    path.write_text("User 12345 has code 54321.")
    assert "reads as a record" in project.decisiongate("freeze").text


@pytest.mark.full
def test_a_named_tokenizer_sets_the_lengths(project):
    import tokenizers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    words.enable_padding(length=99)
    path = project.write("fixtures/needle/words.json", words.to_str())
    add_needle(project, 'tokenizer = "words.json"\nscenarios = 1')
    suite = Suite(path.parent)
    assert list(suite.manifest.downloads) == ["tokenizer"]
    for item in suite.items("base"):
        validate(item, lambda line: len(line.split()))
    path.write_text("{}")
    assert "not a usable" in project.decisiongate("freeze").text


def test_init_shows_settings_that_are_the_defaults(project):
    result = project.decisiongate("init", "--benchmark", "needle")
    assert (result.status, "tfidf" in result.text) == (0, False), result
    path = project.root / "fixtures/needle/suite.toml"
    head, _, table = path.read_text().partition("# [settings]\n")
    lines = [x[2:] for x in table.splitlines() if not x.startswith(("# filler", "# tokenizer"))]
    path.write_text("\n".join([head, "[settings]", *lines]))
    assert "updates = [1, 8]" in lines
    assert project.decisiongate("verify").status == 0
