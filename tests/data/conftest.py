import pytest

from pytest_decisiongate.run.suite import Suite

QUESTIONS = """
[questions.team]
[questions.urgent]
type = "noul"
instructions = "Is it urgent?"
[questions.level]
type = "score"
"""


@pytest.fixture
def build(tmp_path):
    def build(content, name="rows.csv", keys='state = "text"', questions=QUESTIONS):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        definition = f'data = "{name}"\nout_of_scope = "other"\n{keys}\n{questions}'
        (tmp_path / "suite.toml").write_text(definition, encoding="utf-8")
        return Suite(tmp_path).build()

    return build
