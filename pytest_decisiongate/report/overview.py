"""The report on several projects: one verdict, and a link to the report of each."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_decisiongate.core.files import read_document, write_json, write_lines
from pytest_decisiongate.core.text import counted, digest, excerpt, slug
from pytest_decisiongate.report.files import REMEDY, as_damage_to
from pytest_decisiongate.report.folder import (
    DECISIONS,
    NEWEST_FORMATS,
    OVERVIEW,
    PAGE,
    PARTS,
    SCORECARDS,
    SUMMARY,
    VERIFICATION,
    check_replaceable,
    remove,
)
from pytest_decisiongate.report.markdown import LIMIT, summary_markdown, table
from pytest_decisiongate.report.result import RunResult, Stored
from pytest_decisiongate.report.run_verdict import INTERRUPTED, MARKS, RunVerdict, verdict

_MOST_LISTED = 100


class ProjectReport(Stored):
    project: str
    folder: str


class Overview(Stored):
    format: int
    reports: list[ProjectReport]
    exit_status: int


def read_overview(folder: Path) -> Overview:
    document = read_document(
        folder / OVERVIEW, newest_format=NEWEST_FORMATS[OVERVIEW], remedy=REMEDY
    )
    with as_damage_to(folder):
        return Overview.model_validate(document)


def part_folders(folder: Path, projects: Iterable[str]) -> dict[str, Path]:
    """Where the report of each project goes."""
    slugs = {project: slug(project)[-80:] for project in projects}
    uses = Counter(map(str.casefold, slugs.values()))
    return {
        project: folder
        / PARTS
        / (name if name and uses[name.casefold()] == 1 else f"{name}-{digest(project, 8)}")
        for project, name in slugs.items()
    }


def write_overview(folder: Path, results: Mapping[str, RunResult], exit_status: int) -> None:
    """`results` has that of each project, whose report is written already."""
    check_replaceable(folder)
    parts = part_folders(folder, results)
    reports = [ProjectReport(project=n, folder=f"{PARTS}/{parts[n].name}") for n in results]
    for name in (SCORECARDS, DECISIONS, VERIFICATION):
        remove(folder / name)
    overview = Overview(format=1, reports=reports, exit_status=exit_status)
    write_json(folder / OVERVIEW, overview.as_json())
    for name, text in overview_pages(overview, results).items():
        write_lines(folder / name, [text])


def overview_pages(overview: Overview, results: Mapping[str, RunResult]) -> dict[str, str]:
    from pytest_decisiongate.report.html.page import overview_page  # It needs jinja2.

    rows = [(n.project, n.folder, verdict(results[n.project])) for n in overview.reports]
    rows.sort(key=lambda row: list(MARKS).index(row[2].tone))
    overall = _overall(Counter(own.tone for _, _, own in rows), overview.exit_status)
    return {PAGE: overview_page(overall, rows), SUMMARY: _markdown(overall, rows, results)}


def _overall(tones: Counter[str], exit_status: int) -> RunVerdict:
    projects = counted(tones.total(), "project")
    each = "Each has a report of its own."
    if exit_status == INTERRUPTED:
        return RunVerdict("failed", "The run was interrupted", "These reports are incomplete.")
    if tones["failed"]:
        return RunVerdict("failed", f"{tones['failed']:,} of {projects} failed", each)
    if exit_status:
        cause = "The cause is outside the projects' gates; see pytest's output."
        return RunVerdict("failed", "The run failed", cause)
    if tones["open"]:
        return RunVerdict("open", f"No verdict on {tones['open']:,} of {projects}", each)
    return RunVerdict("passed", f"All {projects} passed", each)


def _markdown(
    overall: RunVerdict, rows: list[tuple[str, str, RunVerdict]], results: Mapping[str, RunResult]
) -> str:
    """The projects' own summaries follow the list, the worst first, as far as they fit."""
    listed = (
        (excerpt(project, 80), f"{MARKS[own.tone]} {excerpt(own.headline, 80)}", f"{part}/{PAGE}")
        for project, part, own in rows[:_MOST_LISTED]
    )
    heading = f"## {MARKS[overall.tone]} decisiongate: {overall.headline}"
    text = "\n".join(
        [heading, "", overall.detail, "", *table(("Project", "Verdict", "Report"), listed)]
    )
    for number, (project, _, _) in enumerate(rows):
        section = summary_markdown(results[project], project)
        if len(f"{text}{section}".encode()) > LIMIT - 200:
            left = counted(len(rows) - number, "project")
            return f"{text}\n\n**Left out to fit a comment:** the summaries of {left}."
        text += f"\n\n{section}"
    return text
