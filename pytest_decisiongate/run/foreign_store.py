"""Tells an answer store from another program's database, which opening it would alter."""

import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

from filelock import FileLock

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown

_SHAPE = """
SELECT (SELECT user_version FROM pragma_user_version), (SELECT COUNT(*) FROM sqlite_master),
    (SELECT COUNT(*) FROM pragma_table_info('answers') WHERE name IN ('request', 'stored_at'))"""


def refuse_foreign_store(path: Path, newest_format: int) -> None:
    if path.parent.is_file():
        raise DecisionGateError(
            f"{shown(path.parent)} is a file, and an answer store is a folder. Name a folder."
        )
    # Another process may be making the store, and a reader would get in its way.
    setup = path.with_name("setup.lock")
    try:
        if not path.is_file():
            return
        with (
            FileLock(setup) if setup.exists() else nullcontext(),
            closing(sqlite3.connect(path, timeout=60)) as db,
        ):
            found, tables, our_columns = db.execute(_SHAPE).fetchone()
    except (sqlite3.Error, OSError):
        return  # The store says what is wrong, as it does for a newer format.
    if tables and found <= newest_format and not (found > 0 and our_columns == 2):
        raise DecisionGateError(
            f"{shown(path)} is another program's database, and not an answer store. "
            "Name another folder for the store."
        )
