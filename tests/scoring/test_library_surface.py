"""The library's docstrings, page, types and imports."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from importlib import import_module

import pytest

import pytest_decisiongate
from pytest_decisiongate.plugin.adapters import Conformance
from pytest_decisiongate.plugin.baselines import BaselineGate
from pytest_decisiongate.plugin.handles import EvalItem
from pytest_decisiongate.plugin.policies import PolicyGate

from support.project import CHECKOUT

PUBLIC = [getattr(pytest_decisiongate, name) for name in pytest_decisiongate.__all__]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text("utf-8"), re.DOTALL)


def test_the_examples_in_docstrings():
    files = [n for n in CHECKOUT.glob("pytest_decisiongate/**/*.py") if b">>> " in n.read_bytes()]
    names = [".".join(each.relative_to(CHECKOUT).with_suffix("").parts) for each in files]
    results = [doctest.testmod(import_module(name), verbose=False) for name in names]
    assert len(results) >= 4
    assert all(each.attempted and not each.failed for each in results)


def test_every_public_name_has_a_docstring_that_covers_its_parameters():
    found = [*PUBLIC, Conformance.check, BaselineGate.check, EvalItem.check, PolicyGate.check]
    for owner in filter(inspect.isclass, PUBLIC):
        members = inspect.getmembers(owner, lambda n: inspect.isfunction(n) or inspect.ismethod(n))
        found += [member for name, member in members if not name.startswith("_")]
    lacking = {}
    for each in found:
        # A scorecard, a verdict and a policy are made by functions, and never by a user.
        is_called = not inspect.isclass(each) or each.__name__ in ("Reply", "Request")
        names = set(inspect.signature(each).parameters) - {"self"} if is_called else set()
        missing = sorted(names - set(re.findall(r"\w+", each.__doc__ or "")))
        if missing or not each.__doc__:
            lacking[each.__qualname__] = missing
    assert lacking == {}


@pytest.mark.full
def test_the_examples_of_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples("docs/library.md"):
        exec(example, names)
    assert {each.name for each in tmp_path.iterdir()} == {"card.png", "policy.json", "reports"}


USE = """
import sys
import pytest_decisiongate as dg

card = dg.score([1] * 90 + [0] * 10, [0.95] * 90 + [0.6] * 10)
shown = str(card), card._repr_html_(), str(dg.compare(card, card)), card.scaled.ece
assert card.policy().decide("label", 0.99)
unwanted = {"pytest", "_pytest", "pandas", "polars", "torch", "matplotlib", "sklearn"}
assert not sys.modules.keys() & {*unwanted, "pytest_decisiongate.run"}
"""


def test_using_it_imports_nothing_heavy_and_writes_and_prints_nothing(tmp_path):
    env = os.environ | dict.fromkeys(("HOME", "TMPDIR", "DECISIONGATE_CACHE"), str(tmp_path))
    command = [sys.executable, "-W", "error", "-c", USE]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


GIVEN = """
import numpy as np
from numpy.typing import NDArray

class Model:
    classes_: NDArray[np.str_]
    def predict_proba(self, rows: object) -> NDArray[np.float64]:
        raise NotImplementedError

model, X_test, y_test = Model(), np.zeros((1, 1)), ["a"]
"""


@pytest.mark.full
def test_mypy_accepts_the_readmes_example_and_rejects_a_misspelt_measure(tmp_path):
    program = GIVEN + examples("README.md")[0] + "assert card.ece.high < 0.1\ncard.acuracy\n"
    (path := tmp_path / "use.py").write_text(program, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", str(path)]
    printed = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True).stdout
    (error,) = (line for line in printed.splitlines() if "use.py" in line and "error:" in line)
    assert '"Scorecard" has no attribute "acuracy"' in error
