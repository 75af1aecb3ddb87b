import pytest


@pytest.fixture
def checkout(project):
    project.copy_shipped_evals()
    return project


def test_bare_evals_are_the_offline_suites_and_pass_against_the_committed_baselines(checkout):
    result = checkout.pytest("evals", "--dg-report=report", CI="true")
    assert result.status == 0, result
    assert "-m selects others, such as -m clinc" in result.text
    rules, tickets = checkout.scorecards()
    assert (rules["suite"], rules["decisions"]) == ("rules", 3000)
    assert 0.75 < tickets["measures"]["accuracy"]["value"] < 0.95
    assert "tfidf on rules, composed: unchanged from the baseline" in result.text
    summary = result.output.partition("= decisiongate =")[2]
    assert max(map(len, summary.splitlines())) <= 80
    assert (len(summary.splitlines()) <= 90, summary.count("check the label")) == (True, 3)
    assert "496 stored answers reused" in checkout.pytest("evals", "-m", "tickets and gate").text


def test_with_neither_network_nor_mirror_one_error_names_the_way_out(checkout):
    result = checkout.pytest("evals", "-m", "clinc")
    assert result.status == 4
    assert result.text.count("https://raw.githubusercontent.com/clinc/oos-eval/828f8093") == 1
    assert "$DECISIONGATE_DATA/clinc150/data_full.json" in result.text
