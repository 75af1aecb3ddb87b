"""The manual's links resolve, and the README's commands and examples do what it says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from pytest_decisiongate import Policy

from support.library import TEAMS, teams
from support.project import CHECKOUT, QUIET_PLUGINS

README = CHECKOUT / "README.md"
needs_a_shell = pytest.mark.skipif(sys.platform == "win32", reason="runs bash and make")


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def anchors(tokens):
    """As GitHub makes them."""
    headings = [tokens[n + 1] for n, each in enumerate(tokens) if each.type == "heading_open"]
    texts = ["".join(part.content for part in each.children).lower() for each in headings]
    return {re.sub(r"[^\w\- ]", "", text).replace(" ", "-") for text in texts}


def blocks(language):
    return [each.content for each in parsed(README) if each.info == language]


def test_every_relative_link_resolves_and_every_page_is_listed():
    pages = {page: parsed(page) for page in (README, *CHECKOUT.glob("docs/**/*.md"))}
    broken, listed = [], {README}
    for page, tokens in pages.items():
        for part in (part for each in tokens for part in each.children or ()):
            link = part.attrs.get("href") or part.attrs.get("src")
            if link and "://" not in link:
                name, _, anchor = link.partition("#")
                target = Path(os.path.normpath(page.parent / name)) if name else page
                listed |= {target} if page == README else set()
                if not target.exists() or (anchor and anchor not in anchors(pages[target])):
                    broken.append(f"{page.name}: {link}")
    assert (broken, pages.keys() - listed) == ([], set())


def test_the_library_in_five_lines(tmp_path, monkeypatch, capsys):
    (gold, values), example = teams(), blocks("python")[0]
    model = SimpleNamespace(classes_=TEAMS, predict_proba=lambda rows: values)
    monkeypatch.chdir(tmp_path)
    exec(example, {"model": model, "X_test": None, "y_test": gold})
    assert len(example.splitlines()) == 5
    assert "act at a confidence of" in capsys.readouterr().out
    assert Policy.load("policy.json").decide("label", [0.01, 0.98, 0.01]).label == "billing"


@pytest.fixture
def shell(project):
    path = f"{Path(sys.executable).parent}{os.pathsep}{project.env['PATH']}"

    def shell(script):
        env = project.env | {"PATH": path, "PYTEST_ADDOPTS": QUIET_PLUGINS}
        result = subprocess.run(
            ["bash", "-ec", script], cwd=project.root, env=env, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return shell


@pytest.mark.full
@needs_a_shell
def test_make_eval_prints_the_sample(project, shell):
    """With this environment for `.venv`. `make test` would run this suite, so it is only listed."""
    project.copy_shipped_evals()
    shutil.copy(CHECKOUT / "Makefile", project.root)
    make_eval, make_test = (line.partition("#")[0] for line in blocks("sh")[0].splitlines())
    installed = f"BIN={Path(sys.executable).parent} -o .venv/core-installed -o .venv/dev-installed"
    printed = iter(shell(f"{make_eval} {installed}").splitlines())
    assert [line for line in blocks("text")[0].splitlines() if line not in printed] == []
    assert (project.root / "reports/index.html").exists()
    assert "figures of 2 scorecards match" in shell("decisiongate verify reports")

    by_make = shell(f"{make_test} {installed} -n") + shell(f"{make_eval} {installed} -n")
    for line in blocks("sh")[-1].splitlines()[3:]:
        words = re.split("[ =]+", line.partition("#")[0].removeprefix("python -m ").strip())
        assert re.search(".*".join(map(re.escape, words)), by_make), line
