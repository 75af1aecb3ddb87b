"""The report on several projects: one verdict, and a link to the report of each."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_decisiongate.core.files import write_json, write_lines
from pytest_decisiongate.core.text import counted, digest, excerpt, slug
from pytest_decisiongate.report.folder import (
    DECISIONS,
    FORMAT,
    OVERVIEW,
    PAGE,
    PARTS,
    SCORECARDS,
    SUMMARY,
    check_replaceable,
    remove,
)
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.report.markdown import LIMIT, summary_markdown
from pytest_decisiongate.report.markdown_text import escaped, table
from pytest_decisiongate.report.run_verdict import Verdict, verdict

_MARKS = {"failed": "❌", "open": "⚠️", "passed": "✅"}
"""The worst first."""
_MOST_LISTED = 100
_INTERRUPTED = 2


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


def write_overview(folder: Path, documents: Mapping[str, Record], exit_status: int) -> None:
    """`documents` has the `scorecards.json` of each project, whose report is written already."""
    from pytest_decisiongate.report.html.overview import overview_page  # It needs jinja2.

    check_replaceable(folder)
    parts = part_folders(folder, documents)
    reports = [{"project": name, "folder": f"{PARTS}/{parts[name].name}"} for name in documents]
    remove(folder / SCORECARDS)
    remove(folder / DECISIONS)
    write_json(
        folder / OVERVIEW, {"format": FORMAT, "reports": reports, "exit_status": exit_status}
    )
    rows = [each | verdict(documents[each["project"]])._asdict() for each in reports]
    rows.sort(key=lambda row: list(_MARKS).index(row["tone"]))
    overall = _overall(Counter(row["tone"] for row in rows), exit_status)
    write_lines(folder / PAGE, [overview_page(overall, rows)])
    write_lines(folder / SUMMARY, [_markdown(overall, rows, documents)])


def _overall(tones: Counter[str], exit_status: int) -> Verdict:
    projects = counted(tones.total(), "project")
    each = "Each has a report of its own."
    if exit_status == _INTERRUPTED:
        return Verdict("failed", "The run was interrupted", "These reports are incomplete.")
    if tones["failed"]:
        return Verdict("failed", f"{tones['failed']:,} of {projects} failed", each)
    if exit_status:
        cause = "The cause is outside the projects' gates; see pytest's output."
        return Verdict("failed", "The run failed", cause)
    if tones["open"]:
        return Verdict("open", f"No verdict on {tones['open']:,} of {projects}", each)
    return Verdict("passed", f"All {projects} passed", each)


def _markdown(overall: Verdict, rows: list[Record], documents: Mapping[str, Record]) -> str:
    """The projects' own summaries follow the list, the worst first, as far as they fit."""
    listed = (
        (
            excerpt(row["project"], 80),
            f"{_MARKS[row['tone']]} {excerpt(row['headline'], 80)}",
            f"{row['folder']}/{PAGE}",
        )
        for row in rows[:_MOST_LISTED]
    )
    heading = f"## {_MARKS[overall.tone]} decisiongate: {overall.headline}"
    text = "\n".join(
        [heading, "", overall.detail, "", *table(("Project", "Verdict", "Report"), listed)]
    )
    for number, row in enumerate(rows):
        own = summary_markdown(documents[row["project"]])
        section = own.replace(" decisiongate: ", f" {escaped(row['project'])}: ", 1)
        if len(f"{text}{section}".encode()) > LIMIT - 200:
            left = counted(len(rows) - number, "project")
            return f"{text}\n\n**Left out to fit a comment:** the summaries of {left}."
        text += f"\n\n{section}"
    return text
