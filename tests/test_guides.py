"""The guides' commands and examples, run as a reader would."""

import glob
import shlex

from markdown_it import MarkdownIt

from support.project import CHECKOUT
from support.traffic import TEAMS, Service, requests


def code_blocks(guide, language):
    tokens = MarkdownIt().parse((CHECKOUT / "docs" / guide).read_text("utf-8"))
    return [each.content for each in tokens if each.info == language]


def run(project, block, *statuses):
    """Its last command's result."""
    for line in filter(None, block.splitlines()):
        program, *words = shlex.split(line, comments=True)
        words = [n for word in words for n in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        result = getattr(project, program)(*words)
        assert result.status in (statuses or [0]), result
    return result


def test_watch_a_policy_in_production(project, monkeypatch):
    monkeypatch.chdir(project.root)
    service = Service(project.root)
    exec(code_blocks("guides/watch.md", "python")[0], example := {})
    drift, sample, verdict, refit = code_blocks("guides/watch.md", "sh")

    def week(number, unknown):
        with (project.root / f"logs/week-{number:02}.jsonl").open("w") as log:
            for n, (gold, row) in enumerate(
                zip(*requests(number, 4000, unknown=unknown), strict=True)
            ):
                service.gold[id_ := f"{number}-{n}"] = gold
                example["route"](id_, f"text {n}", dict(zip(TEAMS, row, strict=True)), log)
        run(project, drift, 1 if unknown else 0)
        run(project, sample.replace("week-01", f"week-{number:02}"))
        service.label(f"labels/week-{number:02}.csv")

    week(1, 0), week(2, 0)
    assert "No drift" in run(project, verdict).text
    week(3, 0.3), week(4, 0.3)
    assert "since about week-03.jsonl" in run(project, verdict, 1).text
    assert "The promise is broken" in (project.root / "reports/monitor.html").read_text("utf-8")
    if (result := run(project, refit, 0, 1)).status:
        run(project, draw := result.output.splitlines()[-1])
        service.label(draw.split()[-1])
        run(project, refit)
    stricter = example["Policy"].load("stricter.json").questions["team"]
    assert stricter.threshold > service.policy.questions["team"].threshold
