"""Reads the sheets that people filled in. Only a random sample may stand for the traffic."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.sheets.drawn import Draw, FilledRow, FilledSheet, Returned, column_of
from pytest_decisiongate.data.sheets.typed_labels import TypedLabels
from pytest_decisiongate.data.tables import is_a_table, read_table
from pytest_decisiongate.data.tables.formulas import DRAW, DRAW_COLUMN
from pytest_decisiongate.data.tables.rows import Row, Table

_OF_A_LONE_QUESTION = ("label", "gold")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_DECLARE = "If they are a uniform random sample of the log, pass the file as --random-labels"


def read_sheets(
    paths: Sequence[Path],
    questions: Mapping[str, Question],
    declared_random: Sequence[Path] = (),
    *,
    is_open: bool = False,
) -> Returned:
    """If it `is_open`, a question may have labels that it does not list."""
    reader = _Reader(questions, is_open)
    declared = {path.resolve() for path in _files(declared_random)}
    for path in {each.resolve(): each for each in _files([*paths, *declared_random])}.values():
        reader.read(path, is_declared=path.resolve() in declared)
    unread = (
        f"{shown(each)} was left out. Save it as .xlsx or .csv"
        for folder in filter(Path.is_dir, (*paths, *declared_random))
        for each in sorted(folder.iterdir())
        if each.suffix.lower() in _OTHER_SPREADSHEETS
    )
    return Returned(list(reader.sheets()), [*unread, *reader.notes()])


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        # Excel and LibreOffice keep a lock file beside a sheet that is open.
        found = (each for each in sorted(path.iterdir()) if not each.name.startswith((".", "~$")))
        yield from (each for each in found if each.is_file() and is_a_table(each))


class _Reader:
    def __init__(self, questions: Mapping[str, Question], is_open: bool) -> None:
        self._labels = {
            name: TypedLabels(each, is_open=is_open) for name, each in questions.items()
        }
        self._samples: dict[str, dict[int | str, tuple[FilledRow, Row]]] = {}
        """Each row with where it was last seen. Rows that were declared random are sample ""."""
        self._paths: dict[str, dict[Path, None]] = {}
        self._notes: list[str] = []

    def read(self, path: Path, *, is_declared: bool) -> None:
        others = _OF_A_LONE_QUESTION if len(self._labels) == 1 else ()
        names = {name: list(dict.fromkeys([column_of(name), *others])) for name in self._labels}
        optional = [DRAW_COLUMN, "id", *(column for each in names.values() for column in each)]
        rows = read_table(Table(path, (), optional, replaces_bad_bytes=True))
        present = {column for row in rows for column in row.cells}
        found = ((name, [each for each in of if each in present]) for name, of in names.items())
        columns = {name: each[0] for name, each in found if each}
        is_ours = any(DRAW.fullmatch(str(row.cells.get(DRAW_COLUMN))) for row in rows)
        if not is_ours and not is_declared:
            self._notes.append(
                f"{shown(path)} was left out, as `decisiongate sample` did not draw its rows, or "
                f"its column `{DRAW_COLUMN}` is gone. {_DECLARE}"
            )
            return
        for column in [] if columns else [column_of(next(iter(names)))]:
            raise DecisionGateError(f"{shown(path)} has no column {column!r} for the labels.")
        if not is_ours and "id" not in present:
            raise DecisionGateError(f"{shown(path)} has no column 'id' to find its rows by.")
        added = 0
        for row in rows:
            if is_ours and row.is_blank(DRAW_COLUMN):
                added += 1
            else:
                self._keep(
                    FilledRow(_draw(row) if is_ours else None, *self._said(row, columns)), row
                )
        if added:
            self._notes.append(
                f"left out {counted(added, 'row')} that somebody added to {shown(path)}, since "
                "only drawn rows stand for the traffic"
            )

    def sheets(self) -> Iterator[FilledSheet]:
        for sample, found in self._samples.items():
            rows = [filled for filled, _ in found.values()]
            size = rows[0].draw.size if rows[0].draw else len(rows)
            yield FilledSheet(list(self._paths[sample]), rows, size - len(rows))

    def notes(self) -> Iterator[str]:
        yield from self._notes
        for sample, paths in self._paths.items():
            if sample and len(paths) > 1:
                yield f"{' and '.join(map(shown, paths))} are copies of one sample, and count once"
        for labels in self._labels.values():
            typos = [f"{excerpt(a, 30)!r} as {excerpt(b, 30)!r}" for a, b in labels.typos.items()]
            if typos:
                yield f"read {', '.join(typos[:8])}{' and more' * (len(typos) > 8)}"
            if new := [repr(excerpt(each, 30)) for each in labels.new]:
                yield f"neither log has {' or '.join(new[:8])}, so both models are wrong there"

    def _said(self, row: Row, columns: Mapping[str, str]) -> tuple[str, dict[str, Label | None]]:
        return row.text("id"), {
            name: self._labels[name].gold(row, column)
            for name, column in columns.items()
            if not self._labels[name].is_blank(row, column)
        }

    def _keep(self, new: FilledRow, row: Row) -> None:
        sample, key = (new.draw.sample, new.draw.row) if new.draw else ("", new.id)
        found = self._samples.setdefault(sample, {})
        self._paths.setdefault(sample, {})[row.table.path] = None
        if key in found:
            earlier, where = found[key]
            for name in earlier.gold.keys() & new.gold.keys():
                if earlier.gold[name] != new.gold[name]:
                    place = f"{shown(where.table.path)}, row {where.number}"
                    problem = f"{place} has another label for the same request. Keep one of them."
                    raise row.error(column_of(name), problem)
            new = new._replace(gold={**earlier.gold, **new.gold})
        found[key] = new, row


def _draw(row: Row) -> Draw:
    if draw := Draw.in_cell(row.text(DRAW_COLUMN)):
        return draw
    raise row.error(
        DRAW_COLUMN,
        "the cell was edited, so the row's chance of being drawn is lost. Copy it from the sheet "
        "as it was written, or delete the row.",
    )
