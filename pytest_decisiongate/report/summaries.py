"""Summaries in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from pytest_decisiongate.report.lines import MOST_MODELS, Record, wrapped
from pytest_decisiongate.report.merging import finding_sentences, said_once
from pytest_decisiongate.report.tables import table_lines


def summaries_lines(records: Sequence[Record]) -> Iterator[str]:
    """`records` are sorted. Each summary is followed by an empty line."""
    for _, group in groupby(records, key=lambda each: (each["suite"], each["kind"])):
        of_a_kind = list(group)
        for record in [_together(of_a_kind)] if len(of_a_kind) > MOST_MODELS else of_a_kind:
            yield from summary_lines(_shortened(record))
            yield ""


def summary_lines(record: Record) -> Iterator[str]:
    subject = f"{record['model']} on {record['suite']}" if record["model"] else record["suite"]
    yield from wrapped(f"{subject}, {record['kind']}")
    for table in record["tables"]:
        yield from wrapped(f"{table['title']}:")
        yield from table_lines(table)
    for note in record["notes"]:
        yield from wrapped(f"Note: {note}")
    for finding in finding_sentences(record):
        yield from wrapped(f"* {finding}")


def _shortened(record: Record) -> Record:
    tables = [each for each in record["tables"] if record["findings"] or not each["detail"]]
    return record | {"tables": tables}


def _together(records: Sequence[Record]) -> Record:
    """Many models' summaries of one kind: each one's leading figures in a row, and all findings."""
    firsts = {each["model"]: each["tables"][0] for each in records if each["tables"]}
    left_out = tuple(f"{name} is " for table in firsts.values() for name in table["columns"][2:])
    found = [(each["model"], text) for each in records for text in each["findings"].values()]
    noted = [(each["model"], text) for each in records for text in each["notes"]]
    notes = said_once(n for n in noted if not n[1].startswith(left_out))
    return records[0] | {
        "model": None,
        "tables": [_row_for_each_model(firsts)] if firsts else [],
        "notes": list(notes),
        "findings": dict(enumerate(said_once(found))),
    }


def _row_for_each_model(tables: Mapping[str, Record]) -> Record:
    first = next(iter(tables.values()))
    figures = {model: _leading(table)[1] for model, table in tables.items()}
    columns = list(dict.fromkeys(name for row in figures.values() for name in row))
    subject, measure = first["title"].partition(",")[0], _leading(first)[0]
    title = subject if measure in subject else f"{subject}, {measure}"
    return first | {
        "title": f"{title} (--dg-report has the rest)",
        "columns": ["model", *columns],
        "rows": [[model, *map(row.get, columns)] for model, row in figures.items()],
    }


def _leading(table: Record) -> tuple[str, Record]:
    """The first measure and its figures by name. With no first heading, the rows are measures."""
    heading, *columns = table["columns"]
    if not heading:
        measure, *cells = table["rows"][0]
        return measure, dict(zip(columns, cells, strict=True))
    return columns[0], {str(row[0]).strip(): row[1] for row in table["rows"]}
