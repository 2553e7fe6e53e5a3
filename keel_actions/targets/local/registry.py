"""The local registry, in SQLite for its conditional write."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from keel_actions.core.codes import SYSTEM
from keel_actions.evidence.registry import Row

_CREATE = """CREATE TABLE IF NOT EXISTS rows
    (agent TEXT, environment TEXT, sequence INTEGER, row TEXT, PRIMARY KEY (agent, environment))"""
_PUT = """INSERT INTO rows VALUES (?, ?, ?, ?) ON CONFLICT (agent, environment)
    DO UPDATE SET sequence = excluded.sequence, row = excluded.row WHERE excluded.sequence >= sequence"""


@dataclass(frozen=True)
class LocalRegistry:
    path: Path

    def _run(self, statement: str, *values: str | int) -> list[tuple[str]]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                database.execute(_CREATE)
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise SYSTEM.error(
                f"The registry cannot be used: {error}.",
                "Free some disk space; or, if the file is damaged, delete it, and keel ship writes it anew.",
                path=str(self.path),
            ) from error

    def rows(self, agent: str | None = None) -> Iterator[Row]:
        if not self.path.exists():
            return iter(())
        where, values = ("WHERE agent = ?", [agent]) if agent else ("", [])
        found = self._run(f"SELECT row FROM rows {where} ORDER BY agent, environment", *values)
        return (Row.model_validate_json(row) for (row,) in found)

    def put(self, row: Row) -> None:
        self._run(_PUT, row.agent, row.environment, row.head.sequence, row.model_dump_json())
