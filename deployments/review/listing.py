"""The list of results, in SQLite. It is only a cache: without it, it is made again from Prefect's runs."""

import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from threading import Lock
from typing import Any, Literal, NamedTuple, get_args

State = Literal["check", "failed", "done", "approved"]  # in the list's order


class Entry(NamedTuple):
    """A result, or a run that failed to make one."""

    id: str
    name: str
    folder: str
    state: State
    reason: str
    finished: str
    run: str
    stem: str = ""
    machine: str = "{}"  # its run's, in JSON
    score: float = 0
    background: str = ""
    stamp: str = ""  # the versions of the files that this was read from


class Scan(NamedTuple):
    """A run's destination that has yet to be read."""

    folder: str
    deep: bool
    machine: str
    failures: int = 0
    due: float = 0
    error: str = ""


_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries ({", ".join(Entry._fields)}, PRIMARY KEY (id));
CREATE INDEX IF NOT EXISTS by_folder ON entries (folder);
CREATE TABLE IF NOT EXISTS scans ({", ".join(Scan._fields)}, PRIMARY KEY (folder, deep));
CREATE TABLE IF NOT EXISTS destinations (folder PRIMARY KEY);
CREATE TABLE IF NOT EXISTS runs (id PRIMARY KEY, ended);
"""
_ORDER = f"instr('{' '.join(get_args(State))}', state), score DESC, finished DESC, folder, name"


class Listing:
    def __init__(self, path: Path) -> None:
        self._database, self._lock = sqlite3.connect(path, check_same_thread=False), Lock()
        self._database.executescript(_SCHEMA)
        self.revision = 0  # rises whenever an entry changes

    def get(self, id: str) -> Entry | None:
        return next(map(Entry._make, self._run("SELECT * FROM entries WHERE id = ?", id)), None)

    def made_by(self, run: str) -> Entry | None:
        return next(map(Entry._make, self._run("SELECT * FROM entries WHERE run = ?", run)), None)

    def page(self, folder: str, state: str, offset: int, limit: int) -> list[Entry]:
        """The entries in and below `folder` that have `state`. Either may be empty, for all."""
        query = f"SELECT * FROM entries WHERE {_WITHIN} AND ? IN ('', state) ORDER BY {_ORDER} LIMIT ?, ?"
        return list(map(Entry._make, self._run(query, *_bounds(folder), state, offset, limit)))

    def counts(self, folder: str) -> dict[str, int]:
        return dict(
            self._run(f"SELECT state, count(*) FROM entries WHERE {_WITHIN} GROUP BY 1", *_bounds(folder))
        )

    def stamps(self, folder: str, deep: bool) -> dict[str, str]:
        """The stamp of each result in `folder`, by id."""
        where, values = (_WITHIN, _bounds(folder)) if deep else ("folder = ?", (folder,))
        return dict(self._run(f"SELECT id, stamp FROM entries WHERE state != 'failed' AND {where}", *values))

    def backgrounds(self) -> list[str]:
        """Those that results were made with, the latest first."""
        query = "SELECT background FROM entries WHERE background != '' GROUP BY 1 ORDER BY max(finished) DESC"
        return [background for (background,) in self._run(query)]

    def put(self, entries: Iterable[Entry]) -> None:
        self._change(_replace("entries", Entry._fields), list(entries))

    def remove(self, ids: Iterable[str]) -> None:
        self._change("DELETE FROM entries WHERE id = ?", [(id,) for id in ids])

    def destinations(self) -> list[str]:
        """The runs' destinations that have entries, less those that lie inside another."""
        outer: list[str] = []
        for (folder,) in self._run("SELECT folder FROM destinations ORDER BY folder"):
            if not any(folder.startswith(_bounds(it)[1]) for it in outer) and self.counts(folder):
                outer.append(folder)
        return outer

    def add_destination(self, folder: str) -> None:
        self._run("REPLACE INTO destinations VALUES (?)", folder)

    def scans(self) -> list[Scan]:
        return list(map(Scan._make, self._run("SELECT * FROM scans ORDER BY rowid DESC")))

    def add_scan(self, scan: Scan) -> None:
        self._run(_replace("scans", Scan._fields), *scan)

    def remove_scan(self, scan: Scan) -> None:
        self._run("DELETE FROM scans WHERE folder = ? AND deep = ?", scan.folder, scan.deep)

    def latest_runs(self) -> dict[str, float]:
        """When each of the runs that were last taken in ended, by id."""
        return dict(self._run("SELECT id, ended FROM runs"))

    def add_run(self, id: str, ended: float, keep_seconds: float) -> None:
        self._run("REPLACE INTO runs VALUES (?, ?)", id, ended)
        self._run("DELETE FROM runs WHERE ended < ?", ended - keep_seconds)

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._database:
            return self._database.execute(query, values).fetchall()

    def _change(self, query: str, rows: list[Any]) -> None:
        with self._lock, self._database:
            self.revision += self._database.executemany(query, rows).rowcount > 0


_WITHIN = "(folder = ? OR folder BETWEEN ? AND ?)"


def _bounds(folder: str) -> tuple[str, str, str]:
    """The values of `_WITHIN`: the folder, and the first and last names that can lie below it."""
    separator = "/" if "://" in folder else os.sep
    below = folder and folder.rstrip(separator) + separator
    return folder, below, f"{below}\U0010ffff"


def _replace(table: str, fields: tuple[str, ...]) -> str:
    return f"REPLACE INTO {table} VALUES ({', '.join('?' * len(fields))})"
