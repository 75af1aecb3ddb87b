"""The answer store: every reply as the model returned it, in one SQLite file."""

import json
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import check_format, shown
from pytest_decisiongate.run.disks import is_on_network
from pytest_decisiongate.run.stored_reply import decode, with_checksum, without_checksum

FORMAT = 2
"""Format 1 has the same tables, and no checksums. It becomes 2 when an answer is added."""
FILE = "answers.sqlite"
Mode = Literal["fresh", "reuse", "offline"]

_SCHEMA = f"""
BEGIN;
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,    -- digest of the backend, its endpoint and its settings
    request TEXT NOT NULL,  -- digest of the ordered request and of any training rows
    run TEXT NOT NULL,
    stored_at REAL NOT NULL,
    version TEXT,
    reply TEXT NOT NULL,    -- JSON, whose first member is a checksum of the row
    UNIQUE (model, request, run)
);
CREATE INDEX answers_by_version ON answers (model, stored_at, version, run);
-- What each run set out to ask afresh, noted when it stores its first answer.
CREATE TABLE plans (
    slot TEXT NOT NULL,     -- stands for the model, whose digest may not be known yet
    condition TEXT NOT NULL,
    run TEXT NOT NULL,
    started_at REAL NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, condition, run)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_INSERT = "INSERT OR IGNORE INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?)"
# A newer answer of another version replaces nothing, as a model can be rolled back.
_REPLACED = """id IN (SELECT id FROM (SELECT id, ROW_NUMBER() OVER (
    PARTITION BY model, request, version ORDER BY stored_at DESC) AS place FROM answers)
    WHERE place > 1)"""
_KEYS_AT_ONCE = 500
_ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Scope:
    """One run of one model on one condition."""

    model: str
    slot: str
    condition: str
    run: str
    started_at: float
    mode: Mode


class Stored(NamedTuple):
    reply: Reply
    stored_at: float
    reused: bool


class Rows(NamedTuple):
    answers: Sequence[Sequence[Any]]
    plans: Sequence[Sequence[Any]]


class Prunable(NamedTuple):
    """The answers of one version of a model that are to be removed for one reason."""

    version: str | None
    is_replaced: bool
    """If not, they are only old, and `reuse` might have taken them."""
    answers: int
    size: int
    newest: float


def prepare_folder(folder: Path) -> None:
    """A folder that we create ignores itself in git. One that was there is left as it is."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        if not folder.is_dir():
            problem = "is a file, and an answer store is a folder. Name a folder."
            raise DecisionGateError(f"{shown(folder)} {problem}") from None
        return
    (folder / ".gitignore").write_bytes(b"*\n")


def _has_our_tables(db: sqlite3.Connection) -> bool:
    columns = (
        "SELECT name FROM pragma_table_info('answers') "
        "UNION ALL SELECT name FROM pragma_table_info('plans')"
    )
    with closing(sqlite3.connect(":memory:")) as ours:
        ours.executescript(_SCHEMA)
        return set(ours.execute(columns)) <= set(db.execute(columns))


class AnswerStore:
    """Threads may share one instance, and processes one folder."""

    def __init__(self, folder: Path, plan: Collection[tuple[str, str]] = ()) -> None:
        """`plan` has the slot and the condition of all that this run will ask afresh."""
        self._plan = set(plan)
        self._noted: set[tuple[str, str, str]] = set()
        self._path = folder / FILE
        self._turn = threading.Lock()
        self._reuse_rules: dict[Scope, dict[str, Any]] = {}
        with self._explained():
            prepare_folder(folder)
            with FileLock(folder / "setup.lock"):
                self._db = sqlite3.connect(
                    self._path, timeout=60, isolation_level=None, check_same_thread=False
                )
                try:
                    self._set_up()
                except BaseException:
                    self._db.close()
                    raise

    def put(self, scope: Scope, replies: Mapping[str, tuple[str | None, str]]) -> bool:
        """Store each request's version and encoded reply. False if the run had one already."""
        now = time.time()
        model, run = scope.model, scope.run
        rows = [
            (model, key, run, now, version, with_checksum(reply, (model, key, run, version)))
            for key, (version, reply) in replies.items()
        ]
        own = {(scope.slot, scope.condition)} if scope.mode == "fresh" else set()
        news = {(slot, name, scope.run) for slot, name in self._plan | own} - self._noted
        # One statement is atomic as it is, and takes half the time without a transaction.
        with self._transaction() if news or len(rows) > 1 else self._connection() as db:
            added = self._insert(rows)
            if news:
                plans = [(*each, scope.started_at) for each in news]
                db.executemany("INSERT OR IGNORE INTO plans VALUES (?, ?, ?, ?, 0)", plans)
        self._noted |= news
        return added == len(rows)

    def finish(self, scope: Scope) -> None:
        """Note that the run got every answer that it wanted."""
        with self._connection() as db:
            db.execute(
                "UPDATE plans SET finished = 1 "
                "WHERE slot = :slot AND condition = :condition AND run = :run",
                vars(scope),
            )

    def get(self, scope: Scope, keys: Sequence[str]) -> Iterator[tuple[str, Stored]]:
        """The newest reply that the scope may use, for each request that has one."""
        usable = "run = :run"
        if scope.mode != "fresh":
            usable += """ OR (stored_at >= :not_before AND stored_at < :started_at AND (
                version IS :version OR run = :also_run
                OR (version IS NULL AND stored_at > :version_since)))"""
        query = f"""
            SELECT request, CAST(reply AS BLOB), stored_at, run, version,
                MAX(stored_at + (run = :run) * 1e10)
            FROM answers INDEXED BY sqlite_autoindex_answers_1
            WHERE model = :model AND request IN (SELECT value FROM json_each(:keys)) AND ({usable})
            GROUP BY request"""
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            chunk = json.dumps(keys[start : start + _KEYS_AT_ONCE])
            with self._connection() as db:
                rule = {} if scope.mode == "fresh" else self._reuse_rule(scope)
                rows = db.execute(query, vars(scope) | rule | {"keys": chunk}).fetchall()
            for key, reply, stored_at, run, version, _ in rows:
                decoded = self._decoded(reply, (scope.model, key, run, version))
                yield key, Stored(decoded, stored_at, run != scope.run)

    def pages(self, after: int = 0) -> Iterator[Rows]:
        """The answers with a higher id than `after`, and all plans, for another store to take."""
        query = f"SELECT * FROM answers WHERE id > ? ORDER BY id LIMIT {_ROWS_AT_ONCE}"
        while True:
            with self._connection() as db:
                answers = db.execute(query, [after]).fetchall()
                plans = db.execute("SELECT * FROM plans").fetchall()
            yield Rows(answers, plans)
            if len(answers) < _ROWS_AT_ONCE:
                return
            after = answers[-1][0]

    def last_id_before(self, run: str) -> int:
        """That of the last answer that was stored before any of this run's."""
        first = "SELECT MIN(id) FROM answers WHERE run = ?"
        query = f"SELECT COALESCE(({first}) - 1, MAX(id), 0) FROM answers"
        with self._connection() as db:
            return int(db.execute(query, [run]).fetchone()[0])

    def take(self, rows: Rows) -> int:
        """Add another store's rows. Returns the number of answers that were new."""
        # An answer from a clock that is ahead of ours would be passed over as not yet given.
        now = time.time()
        answers = [(*row[1:4], min(row[4], now), *row[5:]) for row in rows.answers]
        with self._transaction() as db:
            db.executemany(
                "INSERT INTO plans VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (slot, condition, run) "  # SQLite before 3.35 needs these named.
                "DO UPDATE SET finished = MAX(finished, excluded.finished)",
                rows.plans,
            )
            return self._insert(answers) if answers else 0

    def prunable(self, before: float) -> list[Prunable]:
        """The answers that a newer one has replaced, and the others stored `before` that time."""
        query = f"""
            SELECT version, {_REPLACED} AS replaced, COUNT(*), SUM(LENGTH(reply)), MAX(stored_at)
            FROM answers WHERE replaced OR stored_at < ?
            GROUP BY model, version, replaced ORDER BY MAX(stored_at)"""
        with self._connection() as db:
            return [Prunable(*row) for row in db.execute(query, [before])]

    def prune(self, before: float) -> int:
        """Remove what `prunable` lists, and give its space back. Returns the number of answers."""
        with self._connection() as db:
            removing = f"DELETE FROM answers WHERE {_REPLACED} OR stored_at < ?"
            removed = db.execute(removing, [before]).rowcount
            db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        return removed

    def close(self) -> None:
        with self._turn:
            self._db.close()

    def _set_up(self) -> None:
        """Nothing is written until the file is known to be empty or ours."""
        found = self._db.execute("PRAGMA user_version").fetchone()[0]
        check_format(self._path, found, FORMAT)
        is_new = not found and not self._db.execute("SELECT 1 FROM sqlite_master").fetchall()
        # Other programs number their formats from 1 too.
        if not is_new and not (found > 0 and _has_our_tables(self._db)):
            raise DecisionGateError(
                f"{shown(self._path)} is another program's database and not an answer store, so "
                "it was left as it is. Name another folder for the store, or move the file away."
            )
        # WAL is far quicker, but needs shared memory, which a network file system does not give.
        journal = "DELETE" if is_on_network(self._path) else "WAL"
        self._db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = NORMAL;")
        if is_new:
            self._db.executescript(_SCHEMA)
        self._is_older = 0 < found < FORMAT

    def _insert(self, rows: Sequence[Sequence[Any]]) -> int:
        # An older release would call these rows damaged. This way it asks for an upgrade.
        if self._is_older:
            self._db.execute(f"PRAGMA user_version = {FORMAT}")
            self._is_older = False
        return self._db.executemany(_INSERT, rows).rowcount

    def _decoded(self, reply: bytes, row: tuple[str | None, ...]) -> Reply:
        try:
            return decode(without_checksum(reply.decode(), row))
        except (ValueError, TypeError):
            raise DecisionGateError(
                f"the answer store {shown(self._path)} is damaged: a reply in it has changed since "
                "it was stored. Restore the file, or ask this model again with --dg-answers=fresh."
            ) from None

    def _reuse_rule(self, scope: Scope) -> dict[str, Any]:
        """Which earlier answers are current, as things stood when the run started."""
        if scope not in self._reuse_rules:
            earlier = "FROM answers WHERE model = :model AND stored_at < :started_at"
            version, run = self._db.execute(
                f"SELECT version, run {earlier} AND version NOT NULL "
                "ORDER BY stored_at DESC LIMIT 1",
                vars(scope),
            ).fetchone() or (None, None)
            # A refusal names no version. It is current if no other version has answered since.
            (version_since,) = self._db.execute(
                f"SELECT MAX(stored_at) {earlier} AND version != :version",
                vars(scope) | {"version": version},
            ).fetchone()
            # Answers from before an interrupted run must not fill its gaps.
            (not_before,) = self._db.execute(
                "SELECT MAX(started_at) FROM plans WHERE NOT finished "
                "AND slot = :slot AND condition = :condition AND started_at < :started_at",
                vars(scope),
            ).fetchone()
            self._reuse_rules[scope] = {
                "version": version,
                "version_since": version_since or 0,
                "not_before": not_before or 0,
                # Offline replays the last run as it was, even if the version changed during it.
                "also_run": run if scope.mode == "offline" else None,
            }
        return self._reuse_rules[scope]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._explained():
            yield self._db

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise DecisionGateError(
                f"cannot use the answer store {shown(self._path)}: {error}. "
                "Check the disk and the folder's permissions, or name another with --dg-store."
            ) from None
        except sqlite3.DatabaseError as error:
            raise DecisionGateError(
                f"the answer store {shown(self._path)} is damaged: {error}. "
                "Move it away to start a new one."
            ) from None
