"""One function for each contract in tools/. Keel checks what goes in and what comes out."""

import csv
import json
from datetime import datetime
from pathlib import Path

DATA = Path(__file__).parent / "data"


def find_window(title: str, country: str, service: str) -> dict:
    """Fetch the governing row and its clauses. Whether they allow a date is for the model to say."""
    wanted = [title.casefold(), country.casefold(), service.casefold()]
    with (DATA / "windows.csv").open(encoding="utf-8-sig", newline="") as table:
        for cells in csv.DictReader(table, skipinitialspace=True):
            row = {column.strip(): cell.strip() for column, cell in cells.items()}
            if [row[column].casefold() for column in ("title", "country", "service")] == wanted:
                clauses = read_clauses(row.pop("clauses").split(), row["utc_offset"])
                exclusive = {"yes": True, "no": False}[row["exclusive"].lower()]
                return {"row": {**row, "exclusive": exclusive}, "clauses": clauses}
    return {"row": None, "clauses": {}}


def read_clauses(ids: list[str], utc_offset: str) -> dict:
    """The clauses by kind. An embargo's end is also given by the country's own clock."""
    known = json.loads((DATA / "clauses.json").read_bytes())
    clauses = {known[each]["kind"]: {"id": each, **known[each]} for each in ids}
    if embargo := clauses.get("embargo"):
        zone = datetime.strptime(utc_offset, "UTC%z").tzinfo
        embargo["lifts_local"] = f"{datetime.fromisoformat(embargo['lifts']).astimezone(zone):%Y-%m-%dT%H:%M}"
    return clauses
