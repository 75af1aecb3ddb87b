"""The page in headless Chromium."""

import os
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pytest

from pytest_decisiongate.core.text import shown_cut

from support import needle_readers, reports
from support.project import Project
from support.reports import HOSTILE, SHOWN, spec
from support.simulated import calibrated, scorecard_of

pytestmark = pytest.mark.full
PHONE, DESKTOP = 360, 1200


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser):
    """Opens a report, and fails on any message, dialog or request but for the page itself."""

    @contextmanager
    def opened(folder, width=DESKTOP):
        address, events = (folder / "index.html").as_uri(), []
        with browser.new_context(viewport={"width": width, "height": 900}, offline=True) as context:
            page = context.new_page()
            for event in ("console", "pageerror"):
                page.on(event, lambda each: events.append(str(each)))
            page.on("request", lambda request: events.append(request.url))
            page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
            page.goto(address)
            yield page
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert events == [address]

    return opened


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shipped") / "project")
    project.copy_shipped_evals()
    kinds = "(tickets or rules or tickets_stress and (cardinality or hierarchy or reorder))"
    models = "--model=tfidf", "--model=tfidf,c=0.3,name=weak", "--dg-baseline=tfidf"
    fewer = "not (draw_2 or draw_3 or (test_rules and weak))"
    chosen = "-m", f"{kinds} and gate", "-k", fewer
    result = project.pytest("evals", *chosen, *models, "--dg-report=report")
    assert result.status == 1, result
    return project.root / "report"


def readouts(explorer):
    script = "root => [...root.querySelectorAll('output')].map(each => [each.name, each.value])"
    return dict(explorer.evaluate(script))


def assert_shows(explorer, point, guaranteed):
    shown, cut = readouts(explorer), point["threshold"]
    assert float(shown["threshold"]) == (float(shown_cut(cut)) if cut == guaranteed else cut)
    assert [shown[name] for name in ("accepted", "wrong")] == [
        f"{point[name]:,}" for name in ("accepted", "wrong")
    ]
    for name in ("coverage", "risk", "false_acceptance"):
        assert shown[name] == ("–" if point[name] is None else f"{point[name]:.1%}")


def test_the_slider_gives_the_stored_numbers(opened, shipped):
    with opened(shipped) as page:
        for card in reports.read(shipped)["scorecards"]:
            explorer = page.locator(f"#suite-{card['suite']} .explorer")
            for threshold in card["thresholds"][:2] if card["condition"] == "base" else ():
                if len(card["thresholds"]) > 1:
                    explorer.locator("[name=question]").select_option(threshold["question"])
                else:
                    explorer.locator("[name=model]").select_option(card["model"])
                assert threshold["question"] in explorer.locator("figure:visible").inner_text()
                points = card["figures"]["risk_coverage"][threshold["question"]]
                guaranteed = threshold["threshold"]
                start = next((p for p in points if p["threshold"] == guaranteed), points[0])
                assert_shows(explorer, start, guaranteed)
                assert explorer.locator("[data-when=guaranteed]").is_visible() == bool(guaranteed)
                for n in (0, len(points) // 3, len(points) - 1):
                    explorer.locator("input").fill(str(n))
                    assert_shows(explorer, points[n], guaranteed)
                    assert explorer.locator("[data-when=guaranteed]").is_visible() == (
                        points[n]["threshold"] == guaranteed
                    )


def test_the_search_gives_the_stored_decisions(opened, shipped):
    document = reports.read(shipped)
    card, change = (
        next(
            each
            for each in document[member]
            if (each["suite"], each["condition"], each["model"]) == ("tickets", "base", "weak")
        )
        for member in ("scorecards", "changes")
    )
    assert card["misses"]["count"] == round(446 * (1 - card["measures"]["accuracy"]["value"]))
    assert sorted([e["id"], "team"] for e in change["now_wrong"]["listed"]) == change["lost"]
    with opened(shipped) as page:
        section = page.locator("#decisions")
        section.locator("[name=model]").select_option("weak")
        for kind, listing in (("miss", card["misses"]), ("now wrong", change["now_wrong"])):
            section.locator("[name=kind]").select_option(kind)
            for each in listing["listed"][:3]:
                section.locator("input").fill(f"TICKETS {each['id']}")
                cells = section.locator("tbody tr").first.locator("td").all_inner_texts()
                first, *others = (f"{name} {chance:.3f}" for name, chance in each["top"])
                assert cells[1:] == [each["state"], each["gold"], f"{first}\n{', '.join(others)}"]
        section.locator("input").fill("no such words")
        assert section.get_by_role("status").inner_text().startswith("0 of ")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_each_summary_is_drawn(opened, shipped, width):
    with opened(shipped, width) as page:
        assert "failed" in page.locator("h1").inner_text()
        for kind in ("comparison", "cardinality", "hierarchy", "reorder", "composition"):
            assert page.locator(f"[data-kind={kind}] figure .mark").first.is_visible()
        colours = page.locator(".plot .m1 .line").evaluate_all(
            "lines => lines.map(line => getComputedStyle(line).stroke)"
        )
        assert set(colours) == {"rgb(213, 94, 0)"}


def test_a_needle_heatmap_has_the_stored_cells(opened, project):
    project.copy_shipped_evals()
    shutil.copy(needle_readers.__file__, project.root)
    model = "--model=python:needle_readers:two_updates,name=reader"
    project.pytest("evals", "-m", "needle", model, "--dg-report=report")
    summaries = reports.read(project.root / "report")["summaries"]
    tables = [table for each in summaries for table in each["tables"] if table["heatmap"]]
    stored = [f"{cell['value']:.2f}" for t in tables for row in t["rows"] for cell in row[1:]]
    with opened(project.root / "report", PHONE) as page:
        cells = page.locator(".heatmap td").all_inner_texts()
        assert [each.split()[0] for each in cells] == stored
        assert len(set(stored)) > 1
        selection = " ".join(page.locator(".heatmap").nth(2).inner_text().split())
        for words in ("one user's code", "Length in tokens", "Options offered", "chance 0.25 0.06"):
            assert words in selection


def test_hostile_text_stays_text(opened, project):
    reports.add_hostile_suite(project)
    project.pytest("evals", "-m", "gate", spec("good"), spec("poor"), "--dg-report=report")
    document = reports.read(project.root / "report")
    document["scorecards"][0]["model"] = HOSTILE
    document["stopped"] = [{"model": HOSTILE, "reason": HOSTILE}]
    with opened(reports.written(project.root / "edited", document), PHONE) as page:
        page.locator("#decisions input").fill("</script> i30")
        cells = page.locator("#decisions tbody tr").first.locator("td").all_inner_texts()
        assert all(SHOWN in cell for cell in cells)
        assert SHOWN in page.locator("h1").inner_text()
        assert SHOWN in page.locator(".explorer figcaption").inner_text()
        assert page.locator(".explorer [name=model]").input_value() == SHOWN
        assert page.locator("img").count() == 0


@pytest.mark.parametrize(("models", "conditions"), [(1, 1), (10, 20)])
def test_a_hundred_thousand_decisions(opened, tmp_path, models, conditions):
    size, rng = 100_000 // (models * conditions), np.random.default_rng(0)
    gold = rng.integers(5, size=size)
    probabilities = calibrated(gold, 5, rng, lead=5)
    # The measures are slow to resample, and take the same room whatever the size.
    card = reports.card_of(scorecard_of(probabilities[:500], gold[:500]))
    large = reports.card_of(scorecard_of(probabilities, gold))
    card |= {name: large[name] for name in ("figures", "misses")}
    for each in card["misses"]["listed"]:
        each["state"] = "a state of the greatest length " * 8
    cards = [
        card | {"model": f"model-{m}", "condition": f"condition_{c}" if c else "base"}
        for c in range(conditions)
        for m in range(models)
    ]
    folder = reports.written(tmp_path, reports.result_of(*cards))
    megabytes, started = (folder / "index.html").stat().st_size / 1e6, time.monotonic()
    with opened(folder) as page:
        page.locator("#decisions input").fill("greatest")
        seconds = time.monotonic() - started
        told = page.locator("#listed").inner_text()
    print(f"{len(cards)} scorecards: {megabytes:.2f} MB, searched after {seconds:.1f} s")
    assert (megabytes < 10, seconds < 10) == (True, True)
    listed = min(len(card["misses"]["listed"]) * len(cards), 4000)
    assert f"{listed:,} of {card['misses']['count'] * len(cards):,} misses" in told
    assert "left out" in told
