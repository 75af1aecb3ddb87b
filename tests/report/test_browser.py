"""The page in headless Chromium."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pytest

from pytest_decisiongate.core.text import shown_cut

from support import needle_readers, reports
from support.project import Project
from support.reports import HOSTILE, SHOWN, spec
from support.simulated import calibrated, scorecard_of
from support.traffic import read_sheet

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
    def opened(folder, width=DESKTOP, **options):
        size = {"width": width, "height": 900}
        address, events = (folder / "index.html").as_uri(), []
        with browser.new_context(viewport=size, offline=True, **options) as context:
            page = context.new_page()
            for event in ("console", "pageerror"):
                page.on(event, lambda each: events.append(str(each)))
            page.on("request", lambda request: events.append(request.url))
            page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
            page.goto(address)
            yield page
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert set(events) == {address}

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


def lines_of(folder, **about):
    lines = map(json.loads, (folder / "decisions.jsonl").read_text("utf-8").splitlines())
    return [line for line in lines if about.items() <= line.items()]


def assert_counted_as_shown(explorer, lines):
    shown = readouts(explorer)
    accepted = [line for line in lines if line["confidence"] >= float(shown["threshold"])]
    wrong = [line for line in accepted if line["predicted"] != line["gold"]]
    assert (shown["accepted"], shown["wrong"]) == (f"{len(accepted):,}", f"{len(wrong):,}")
    assert shown["coverage"] == f"{len(accepted) / len(lines):.1%}"
    return float(shown["threshold"])


def test_the_sliders_stops_differ_and_are_counted_at_the_value_shown(opened, shipped):
    cards = {
        (n["suite"], n["condition"], n["model"]): n for n in reports.read(shipped)["scorecards"]
    }
    with opened(shipped) as page:
        explorer = page.locator("#suite-tickets .explorer")
        for model in ("weak", "tfidf"):
            explorer.locator("[name=model]").select_option(model)
            lines = lines_of(shipped, suite="tickets", condition="base", model=model)
            (threshold,) = cards["tickets", "base", model]["thresholds"]
            start = int(explorer.locator("input").input_value())
            assert readouts(explorer)["threshold"] == shown_cut(threshold["threshold"])
            values = []
            for stop in (0, *range(start - 2, start + 3)):
                explorer.locator("input").fill(str(stop))
                values.append(assert_counted_as_shown(explorer, lines))
                assert explorer.locator("[data-when=guaranteed]").is_visible() == (stop == start)
            assert values == sorted(set(values))
        explorer = page.locator("#suite-rules .explorer")
        explorer.locator("[name=question]").select_option("limit")
        assert "limit" in explorer.locator("figure:visible").inner_text()
        assert_counted_as_shown(explorer, lines_of(shipped, suite="rules", question="limit"))


def test_controls_and_figures_agree_after_going_back(opened, shipped):
    with opened(shipped) as page:
        explorer, section = page.locator("#suite-tickets .explorer"), page.locator("#decisions")
        explorer.locator("[name=model]").select_option("weak")
        section.locator("[name=gold]").select_option("privacy")
        page.goto("about:blank")
        page.go_back()
        page.wait_for_timeout(100)
        model, gold = (
            each.input_value()
            for each in (explorer.locator("[name=model]"), section.locator("[name=gold]"))
        )
        assert_counted_as_shown(
            explorer, lines_of(shipped, suite="tickets", condition="base", model=model)
        )
        matching, _, every = section.get_by_role("status").inner_text().split()[:3]
        assert (matching == every) == (gold == "")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download these as CSV").click()
    return read_sheet(download.value.path())


def test_every_accepted_error_can_be_found_and_downloaded(opened, shipped):
    about = {"suite": "tickets", "condition": "base", "model": "tfidf"}
    card = next(n for n in reports.read(shipped)["scorecards"] if about.items() <= n.items())
    wrong = (n for n in lines_of(shipped, **about) if n["predicted"] != n["gold"])
    accepted = {n["id"]: n for n in wrong if n["confidence"] >= card["thresholds"][0]["threshold"]}
    assert any(each["gold"] is None for each in accepted.values())
    with opened(shipped) as page:
        for name, value in about.items():
            page.locator(f"#decisions [name={name}]").select_option(value)
        page.get_by_label("Only accepted").check()
        assert {row["id"] for row in downloaded(page)} == accepted.keys()
        page.locator("#decisions [name=gold]").select_option("(out of scope)")
        assert {row["id"] for row in downloaded(page)} == {
            k for k, n in accepted.items() if not n["gold"]
        }


def test_a_long_text_is_shown_whole_on_demand(opened, shipped):
    card = next(each for each in reports.read(shipped)["scorecards"] if each["suite"] == "rules")
    miss = card["misses"]["listed"][0]
    with opened(shipped) as page:
        page.locator("#decisions [name=question]").select_option(miss["question"])
        page.locator("#decisions [type=search]").fill(miss["id"])
        cell = page.locator("#decisions td.state").first
        assert len(cell.inner_text()) < 260 < len(miss["state"])
        cell.get_by_text("Show all").click()
        assert (cell.locator("span").text_content(), miss["state"][-3:] == "...") == (
            miss["state"],
            False,
        )


def test_a_failed_gate_links_to_what_flipped(opened, shipped):
    with opened(shipped) as page:
        link = page.locator("#verdict [data-filter]").first
        count = link.inner_text().split()[2]
        link.click()
        assert page.get_by_role("status").last.inner_text().startswith(f"{count} of ")
        row = page.locator("#decisions tbody tr").first
        gold = row.locator(".gold").inner_text().splitlines()[0]
        assert row.locator(".before").inner_text().startswith(f"Before: {gold} 0.")


def test_false_acceptance_has_one_meaning_and_the_labels_are_there(opened, shipped):
    with opened(shipped) as page:
        suite = page.locator("#suite-tickets")
        assert "alse acceptance" not in suite.locator(".measures").inner_text()
        assert "Out-of-scope FPR" in suite.locator(".measures").inner_text()
        assert "Recall" in suite.locator(".labels").first.inner_text()
        assert suite.locator(".confusions tbody tr").first.is_visible()
    assert "alse acceptance" not in (shipped / "summary.md").read_text("utf-8")


def test_dark_mode_a_phone_and_the_keyboard(opened, shipped):
    with opened(shipped, PHONE, color_scheme="dark") as page:
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.wait_for_timeout(200)
        wider = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
        assert page.locator(".scroll").evaluate_all(wider) == 0
        explorer = page.locator("#suite-tickets .explorer")
        explorer.locator("input").press("ArrowRight")
        explorer.get_by_text("Back to the guaranteed one").press("Enter")
        assert page.evaluate("document.activeElement.type") == "range"
        page.get_by_text("Show more").press("Enter")
        assert page.evaluate("document.activeElement.sectionRowIndex") == 10


def test_the_labels_of_cascades_do_not_overlap(opened, tmp_path):
    rows = [[f"a then b{n}", 0.9 + n / 10_000, 1 + n / 1000, 0.01, "no"] for n in range(12)]
    columns = ["model", "accuracy", "$ a million", "worst loss", "frontier"]
    table = {
        "title": "cost",
        "name": "cost",
        "columns": columns,
        "rows": [*rows, ["c", 0.5, 9.0, 0.4, "no"]],
    }
    summary = {"suite": "suite", "model": None, "kind": "comparison", "tables": [table]}
    card = reports.card_of(scorecard_of([[0.9, 0.1]] * 20, [0, 1] * 10))
    with opened(reports.written(tmp_path, reports.result_of(card, summaries=[summary]))) as page:
        boxes = page.locator(".tag").evaluate_all(
            "all => all.map(n => n.getBBox())"
            ".map(n => ({x: n.x, y: n.y, width: n.width, height: n.height}))"
        )
    assert len(boxes) == 13
    for one, other in combinations(boxes, 2):
        gaps = (
            abs(one[at] + one[n] / 2 - other[at] - other[n] / 2) - (one[n] + other[n]) / 2
            for at, n in (("x", "width"), ("y", "height"))
        )
        assert max(gaps) >= 0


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
                section.locator("[type=search]").fill(f"TICKETS {each['id']}")
                cells = section.locator("tbody tr").first.locator("td").all_inner_texts()
                first, *others = (f"{name} {chance:.3f}" for name, chance in each["top"])
                assert each["state"].startswith(cells[1].partition("…")[0])
                assert (cells[2].startswith(each["gold"]), cells[3].startswith(first)) == (
                    True,
                    True,
                )
                assert ", ".join(others) in cells[3]
        section.locator("[type=search]").fill("no such words")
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
        page.locator("#decisions [type=search]").fill("</script> i30")
        cells = page.locator("#decisions tbody tr").first.locator("td").all_inner_texts()
        assert all(SHOWN in cell for cell in cells)
        assert SHOWN in page.locator("h1").inner_text()
        assert SHOWN in page.locator(".explorer figcaption").inner_text()
        assert page.locator(".explorer [name=model]").input_value() == SHOWN
        assert page.locator("img").count() == 0
        cells = [cell for row in downloaded(page) for cell in row.values()]
        assert (f"'{SHOWN}" in cells, any(cell.startswith("=") for cell in cells)) == (True, False)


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
        page.locator("#decisions [type=search]").fill("greatest")
        seconds = time.monotonic() - started
        told = page.locator("#listed").inner_text()
    print(f"{len(cards)} scorecards: {megabytes:.2f} MB, searched after {seconds:.1f} s")
    assert (megabytes < 10, seconds < 10) == (True, True)
    listed = min(len(card["misses"]["listed"]) * len(cards), 12_000)
    assert f"{listed:,} of {card['misses']['count'] * len(cards):,} misses" in told
    assert "left out" in told
