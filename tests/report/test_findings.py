"""A finding that several models share, in each form of the summary."""

from bs4 import BeautifulSoup

# On the second asking, each model changes its answer for the first so many of the 100 items.
MODELS = """
from collections import Counter

def changing(count):
    asked = Counter()

    def decide(state, questions):
        asked[state] += 1
        n = int(state.split()[-1])
        pick = f"label{(n + (n < count and asked[state] > 1)) % 4:02d}"
        return {"team": {k: 0.7 if k == pick else 0.1 for k in questions["team"]["criteria"]}}

    return decide

a, b, c, d = map(changing, (2, 61, 2, 0))
"""


def test_a_mild_finding_does_not_stand_for_a_grave_one(project):
    project.add_suite(100, extra='stress = ["retest"]')
    project.write("models.py", MODELS)
    models = [f"--model=python:models:{name},name={name}" for name in "abcd"]
    result = project.pytest("evals", "-m", "gate", *models, "--dg-report=report")
    markdown = (project.root / "report/summary.md").read_text("utf-8").replace("\\", "")
    for text in (result.text, markdown):
        assert "a, c: asked the same again, it changes 2.0 answers in 100" in text
        assert "b: asked the same again, it changes 61.0 answers in 100" in text
    page = BeautifulSoup((project.root / "report/index.html").read_bytes(), "html.parser")
    assert "61.0 answers in 100" in page.find(id="findings").text
