"""Summaries in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest

from pytest_decisiongate.report.lines import MOST_MODELS, said_once, wrapped
from pytest_decisiongate.report.result import Cell, SummaryRecord, TableRecord
from pytest_decisiongate.report.tables import table_lines


def summaries_lines(records: Sequence[SummaryRecord]) -> Iterator[str]:
    """`records` are sorted. Each summary is followed by an empty line."""
    for _, group in groupby(records, key=lambda each: (each.suite, each.kind)):
        of_a_kind = list(group)
        for record in [_together(of_a_kind)] if len(of_a_kind) > MOST_MODELS else of_a_kind:
            yield from summary_lines(record, with_details=bool(record.findings))
            yield ""


def summary_lines(record: SummaryRecord, *, with_details: bool = True) -> Iterator[str]:
    subject = f"{record.model} on {record.suite}" if record.model else record.suite
    yield from wrapped(subject if record.kind == record.suite else f"{subject}, {record.kind}")
    for table in (each for each in record.tables if with_details or not each.detail):
        yield from wrapped(f"{table.title}:")
        yield from table_lines(table)
    for note in record.notes:
        yield from wrapped(f"Note: {note}")
    for finding in finding_sentences(record):
        yield from wrapped(f"* {finding}")


def finding_sentences(record: SummaryRecord) -> Iterator[str]:
    if record.advice:
        return said_once((each.model, each.text) for each in record.advice)
    return iter(record.findings.values())


def _together(records: Sequence[SummaryRecord]) -> SummaryRecord:
    """Many models' summaries of one kind: each one's leading figures in a row, and all findings."""
    firsts = {each.model: each.tables[0] for each in records if each.tables}
    found = said_once((each.model, text) for each in records for text in each.findings.values())
    notes = said_once(
        (each.model, text)
        for each in records
        for text, kind in zip_longest(each.notes, each.note_kinds)
        if kind != "flips_legend"  # It explains columns that are left out here.
    )
    return SummaryRecord(
        suite=records[0].suite,
        model=None,
        kind=records[0].kind,
        tables=[_row_for_each_model(firsts)] if firsts else [],
        findings={text: text for text in found},
        notes=list(notes),
    )


def _row_for_each_model(tables: Mapping[str | None, TableRecord]) -> TableRecord:
    first = next(iter(tables.values()))
    figures = {model: _leading(table)[1] for model, table in tables.items()}
    columns = list(dict.fromkeys(name for row in figures.values() for name in row))
    what = " by option count" if first.name == "by_count" else f", {_leading(first)[0]}"
    return TableRecord(
        title=f"{first.subject or first.title}{what} (--dg-report has the rest)",
        columns=["model", *columns],
        rows=[[model, *map(row.get, columns)] for model, row in figures.items()],
        decimals=first.decimals,
    )


def _leading(table: TableRecord) -> tuple[Cell, dict[str, Cell]]:
    """The first measure and its figures by name. With no first heading, the rows are measures."""
    heading, *columns = table.columns
    if not heading:
        measure, *cells = table.rows[0]
        return measure, dict(zip(columns, cells, strict=True))
    return columns[0], {str(row[0]).strip(): row[1] for row in table.rows}
