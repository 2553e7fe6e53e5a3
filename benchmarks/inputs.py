"""Generated goldens, and agents' repositories that hold them."""

from pathlib import Path
from typing import Any

from benchmarks import installs
from benchmarks.timing import Job
from tests.support.repos import AgentRepo, Keys

_GOLDEN = """\
id: g-{number:05}
kind: {kind}
question: {question}
expected:
  table_row: {table_row}
  clause_id: {clause_id}
  answer_fields: {{available: {available}}}
seat: Data Owner
added: 2027-01
"""


def question(number: int) -> str:
    return f'Can "Title {number}" go on SVOD in Norway on {2027 if number % 5 else 2026}-09-01?'


def answer(number: int) -> dict[str, Any]:
    """Every fifth question is a trap, about a date before the window."""
    return {"table_row": f"r-{number:05}", "clause_id": "GR-1", "available": bool(number % 5)}


def golden_path(number: int) -> str:
    return f"goldens/g-{number:05}.yaml"


def golden(number: int) -> str:
    expected = answer(number)
    kind = "ordinary" if expected["available"] else "trap"
    expected["available"] = str(expected["available"]).lower()
    return _GOLDEN.format(number=number, kind=kind, question=question(number), **expected)


def write_goldens(folder: Path, count: int) -> None:
    (folder / "goldens").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        (folder / golden_path(number)).write_text(golden(number))


def unseated_agent(folder: Path, goldens: int, rows: int = 0) -> AgentRepo:
    """The template, with goldens that its scripted model passes, and a row of data for each at least."""
    folder.mkdir(parents=True)
    repo = AgentRepo.init(folder / "desk", Keys(folder))
    write_goldens(repo.root, goldens)
    row = "r-{0:05},Title {0},Norway,SVOD,2027-01-01,2029-08-31,yes,UTC+02:00,GR-1\n"
    repo.append("data/windows.csv", "".join(map(row.format, range(max(rows, goldens)))))
    return repo


def ruled_change(folder: Path, goldens: int) -> AgentRepo:
    """On a branch that changes the prompt and adds the last golden. Packed, as a clone is."""
    repo = unseated_agent(folder, goldens)
    (repo.root / golden_path(goldens - 1)).unlink()
    repo.seat_and_rule()
    repo.git("switch", "--quiet", "--create", "change")
    repo.append("prompt.txt", "Keep answers short.\n")
    repo.write(golden_path(goldens - 1), golden(goldens - 1))
    repo.rule_and_commit()
    repo.git("repack", "-adq")
    return repo


def keel_job(folder: Path, *arguments: object, holds: Any = lambda _: True, **options: Any) -> Job:
    """Right when it is GREEN, and `holds` is true of what it printed."""
    return Job(
        [installs.keel(), *arguments, "--json"],
        folder,
        lambda run: run.json["verdict"] == "GREEN" and holds(run.json),
        **options,
    )
