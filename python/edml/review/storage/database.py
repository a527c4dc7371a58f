"""The review file: an SQLite database of steps. docs/review-file.md describes the format."""

import errno
import hashlib
import os
import secrets
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ...io.atomic import replace_atomically
from ...io.permissions import restrict_permissions
from ..history import Step
from .serialization import deserialize_step, serialize_step

VERSION = 2
_APPLICATION_ID = int.from_bytes(b"edml")
_CHUNK_BYTES = 1 << 24
_BUSY_TIMEOUT_SECONDS = 30
_STEP_ID_BYTES = 16
# Without these tombstones, an undo by another process would look like a restored backup.
_CREATE_UNDONE_STEPS = "CREATE TABLE undone_steps (id TEXT PRIMARY KEY)"
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE steps (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        summary TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        id TEXT
    );
    CREATE TABLE parts (
        step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
        name TEXT NOT NULL,
        piece INTEGER NOT NULL,
        crc32 INTEGER NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (step, name, piece)
    );
    {_CREATE_UNDONE_STEPS};
"""

#: The number and the summary of each step by id, oldest first.
_StepRecords = dict[str, tuple[int, str]]


class ReviewFileError(ValueError):
    """A file is not a valid review, has a newer format version, or was replaced while open."""


class ReviewFile:
    """A review file and a cache of its steps, by id. No connection stays open between calls."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._loaded_steps: dict[str, Step] = {}
        self._undone_ids: set[str] = set()

    @classmethod
    def create(
        cls, path: str | os.PathLike[str], steps: Sequence[Step], input_paths: Sequence[Path]
    ) -> "ReviewFile":
        """Create a file with `steps` atomically, no more readable than any of `input_paths`.

        Without `input_paths`, only the owner has access. SQLite gives the journal the same mode.
        """
        file = cls(path)
        file._check_no_overwrite()
        with replace_atomically(path) as temporary_path, file._translate_errors():
            restrict_permissions(temporary_path, input_paths)
            with closing(sqlite3.connect(temporary_path)) as database, database:
                database.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
                file._loaded_steps = {file._insert(database, step): step for step in steps}
            file._check_no_overwrite()
        return file

    def read(self) -> list[Step]:
        """Return the file's current steps, deserialising only those that are not cached."""
        with self._open_transaction("DEFERRED") as database:
            records, undone_ids = self._read_history(database)
            self._loaded_steps = {
                step_id: self._loaded_steps.get(step_id) or self._load(database, *record)
                for step_id, record in records.items()
            }
            self._undone_ids = undone_ids
        return list(self._loaded_steps.values())

    def commit(self, step: Step | None) -> bool:
        """Append `step`, or delete the last if it is None. Return False on a write conflict."""
        loaded_steps, undone_ids = dict(self._loaded_steps), set(self._undone_ids)
        with self._open_transaction("IMMEDIATE") as database:
            if list(self._read_history(database)[0]) != list(loaded_steps):
                return False
            if _get_version(database) == 1:
                _migrate_version_1(database)
            if step is None:
                step_id = loaded_steps.popitem()[0]
                undone_ids.add(step_id)
                database.execute("DELETE FROM steps WHERE id = ?", [step_id])
                database.execute("INSERT INTO undone_steps VALUES (?)", [step_id])
            else:
                loaded_steps[self._insert(database, step)] = step
        self._loaded_steps, self._undone_ids = loaded_steps, undone_ids
        return True

    def make_corruption_error(self, cause: object) -> ReviewFileError:
        """Return the error for corrupt contents."""
        return ReviewFileError(f"{self.path} is damaged ({cause}); use an earlier copy of it")

    def _read_history(self, database: sqlite3.Connection) -> tuple[_StepRecords, set[str]]:
        """Return the steps and the undone ids. Raise if the file lacks an edit that was seen."""
        if _get_version(database) == 1:
            records, undone_ids = _read_version_1_records(database), set[str]()
        else:
            rows = database.execute("SELECT id, number, summary FROM steps ORDER BY number")
            records = {step_id: (number, summary) for step_id, number, summary in rows}
            undone_ids = {step_id for [step_id] in database.execute("SELECT id FROM undone_steps")}
        lost_ids = (self._loaded_steps.keys() - records.keys() | self._undone_ids) - undone_ids
        if lost_ids:
            raise ReviewFileError(
                f"{self.path} was replaced by a file that lacks edits of this review; open it "
                "again to use that file, or save this review under another name to keep them"
            )
        return records, undone_ids

    def _insert(self, database: sqlite3.Connection, step: Step) -> str:
        step_id = secrets.token_hex(_STEP_ID_BYTES)
        number = database.execute(
            "INSERT INTO steps (summary, id) VALUES (?, ?)", [step.summary, step_id]
        ).lastrowid
        for name, data in serialize_step(step, self.path.parent).items():
            for chunk_index, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
                chunk = memoryview(data)[start : start + _CHUNK_BYTES]
                values = (number, name, chunk_index, zlib.crc32(chunk), chunk)
                database.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?)", values)
        return step_id

    def _load(self, database: sqlite3.Connection, number: int, summary: str) -> Step:
        chunks: dict[str, list[bytes]] = {}
        query = "SELECT name, crc32, data FROM parts WHERE step = ? ORDER BY name, piece"
        for name, checksum, data in database.execute(query, [number]):
            if not isinstance(data, bytes) or zlib.crc32(data) != checksum:
                raise self.make_corruption_error(f"the {name} of step {number} fails its checksum")
            chunks.setdefault(name, []).append(data)
        try:
            parts = {name: b"".join(chunks.pop(name)) for name in list(chunks)}
            return deserialize_step(str(summary), parts, self.path.parent)
        except (EOFError, LookupError, TypeError, ValueError) as error:
            raise self.make_corruption_error(f"step {number}: {error}") from error

    @contextmanager
    def _open_transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        self.path.stat()  # For a missing file, SQLite's error would not give the cause.
        uri = f"{self.path.as_uri()}?mode=rw"
        with (
            self._translate_errors(),
            closing(sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_SECONDS, uri=True)) as database,
        ):
            # EXTRA also syncs the journal's deletion, which is the commit point.
            database.executescript(
                f"PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; "
                f"PRAGMA trusted_schema = OFF; BEGIN {kind}"
            )
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise ReviewFileError(f"{self.path} is not an edml review file")
            if (version := _get_version(database)) > VERSION:
                raise ReviewFileError(
                    f"{self.path} has version {version}, and this edml reads up to {VERSION}; "
                    "upgrade edml"
                )
            yield database
            database.commit()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        # SQLite's message quotes a corrupt schema, which may not be UTF-8.
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if code == "SQLITE_NOTADB":
                raise ReviewFileError(f"{self.path} is not an edml review file") from error
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR")):
                raise self.make_corruption_error(error) from error
            raise OSError(f"cannot use {self.path}: {error}") from error

    def _check_no_overwrite(self) -> None:
        if self.path.exists() and (self.path.stat().st_size or not self.path.is_file()):
            reason = "it exists, and may hold edits; open it, or choose another name"
            raise FileExistsError(errno.EEXIST, reason, str(self.path))


def _get_version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _read_version_1_records(database: sqlite3.Connection) -> _StepRecords:
    """Derive each id from the step's contents, so that all processes agree on it."""
    records = {}
    for number, summary, time in database.execute(
        "SELECT number, summary, time FROM steps ORDER BY number"
    ):
        query = "SELECT crc32 FROM parts WHERE step = ? ORDER BY name, piece"
        contents = repr((number, summary, time, database.execute(query, [number]).fetchall()))
        step_id = hashlib.blake2b(contents.encode(), digest_size=_STEP_ID_BYTES).hexdigest()
        records[step_id] = number, summary
    return records


def _migrate_version_1(database: sqlite3.Connection) -> None:
    """Upgrade the schema within the open transaction. The parts remain valid as they are."""
    ids = [(step_id, record[0]) for step_id, record in _read_version_1_records(database).items()]
    database.execute("ALTER TABLE steps ADD COLUMN id TEXT")
    database.executemany("UPDATE steps SET id = ? WHERE number = ?", ids)
    database.execute(_CREATE_UNDONE_STEPS)
    database.execute(f"PRAGMA user_version = {VERSION}")
