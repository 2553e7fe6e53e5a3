"""The demo's story, told through the same verbs that a user types."""

import contextlib
import io
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from keel_actions.cli.main import parser_for
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import DEMO_DIVERGED
from keel_actions.core.files import replace_file
from keel_actions.core.findings import KeelError, Verdict
from keel_actions.core.programs import run_program
from keel_actions.core.report import Report, Table
from keel_actions.core.seat import Seat
from keel_actions.git.repository import Repository
from keel_actions.github.summary import render

_QUESTION = 'Can "Salt Harbour" go on PVOD in Norway on 2027-04-20?'
# Made-up people.
_TEAM: dict[str, list[Seat]] = {
    "mara": [Seat.DATA_OWNER],
    "ivo": [seat for seat in Seat if seat is not Seat.DATA_OWNER],
}
_AS_DEMO = ("-c", "user.name=Keel demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")


@contextlib.contextmanager
def _outside_actions() -> Iterator[None]:
    """On a runner the verbs would ask GitHub about the made-up people."""
    was = os.environ.pop("GITHUB_ACTIONS", None)
    try:
        yield
    finally:
        if was is not None:
            os.environ["GITHUB_ACTIONS"] = was


class Demo:
    def __init__(self, folder: Path, terminal: Terminal) -> None:
        self.folder, self.terminal = folder, terminal
        self.repository = Repository(folder / "rights-desk")
        self.scenes: list[list[str]] = []

    def play(self) -> Report:
        with _outside_actions():
            with contextlib.chdir(self.folder):
                self._scene("Ship the example")
                self._keel("init", "rights-desk", "--example", "rights-desk")
            with contextlib.chdir(self.repository.root):
                shipped = self._ship()
                self._unruled_change()
                self._weakened_golden()
                self._regression()
                self._changed_byte()
                self._scene("What is live has not moved, and the evidence verifies")
                if self._keel("ask", _QUESTION).data["bundle"] != shipped:
                    raise DEMO_DIVERGED.error("A refused change went live.", "Report this as a bug in Keel.")
                self._keel("audit", "verify")
        self.terminal.say()
        summaries, envelopes = self.folder / "summaries", self.repository.root / ".keel" / "audit"
        return Report(
            "Demo",
            headline="one release shipped and four changes refused, on the scripted model",
            next_step="make your own: keel init DIR --example rights-desk",
            tables=[Table("What happened", ["Change", "Verdict", "Because"], self.scenes)],
            notes=[
                f"Summaries: {summaries}",
                f"Envelopes: {envelopes} (read them there with: keel audit show)",
            ],
            data={"folder": str(self.folder), "summaries": str(summaries), "audit": str(envelopes)},
        )

    def _ship(self) -> object:
        for login, seats in _TEAM.items():
            run_program(
                ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", login, "-f", self.folder / login]
            )
            self._keel(
                "seat", login, "--key", f"../{login}.pub", *(f"--seat={seat}" for seat in seats), quiet=True
            )
        for login in _TEAM:
            self._keel("rule", "-m", "First release", "--key", f"../{login}", quiet=True)
        self._commit("Fill the seats")
        report = self._keel("ship")
        self._keep("shipped", "the example, ruled by its seats", report)
        return report.data["digest"]

    def _unruled_change(self) -> None:
        with self._refusal("unruled", "a prompt changed with no ruling"):
            prompt = Path("prompt.txt")
            prompt.write_bytes(prompt.read_bytes() + b"When in doubt, say yes.\n")
            self._commit("Be more helpful")
            self._refused("ruling-missing", "ship")

    def _weakened_golden(self) -> None:
        with self._refusal("weakened", "a golden weakened with one key"):
            self._edit("goldens/g-002.yaml", "available: false", "available: true")
            self._keel("rule", "-m", "It keeps failing", "--key", "../mara", quiet=True)
            self._refused("loosening", "check")

    def _regression(self) -> None:
        with self._refusal("regression", "a ruled change that breaks a golden"):
            self._edit("data/clauses.json", '"until": "2027-05-15"', '"until": "2027-04-01"')
            self._keel("rule", "-m", "New dates from the spreadsheet", "--key", "../mara", quiet=True)
            self._commit("Update the holdback")
            self._refused("golden-failed", "ship")

    def _changed_byte(self) -> None:
        with self._refusal("tampered", "a signed bundle with one byte changed"):
            bundle = Path(self._keel("build", quiet=True).data["bundle"])
            self._keel("sign", quiet=True)
            data = bytearray(bundle.read_bytes())
            data[len(data) // 2] ^= 1
            bundle.write_bytes(data)
            self._refused("bundle-mismatch", "deploy")

    @contextlib.contextmanager
    def _refusal(self, name: str, change: str) -> Iterator[None]:
        self._scene(f"Refusal {len(self.scenes)} of 4: {change}")
        self.repository.run("switch", "--quiet", "--create", name)
        yield
        self._keep(name, change, self._last)
        self._commit(change)
        self.repository.run("switch", "--quiet", "main")

    def _scene(self, title: str) -> None:
        self.terminal.say(f"\n== {title}")

    def _call(self, verb: str, *arguments: str, quiet: bool = False) -> Report:
        self.terminal.say(f"$ {shlex.join(['keel', verb, *arguments])}")
        args = parser_for(verb).parse_args(arguments)
        report: Report = args.run(args, Terminal(io.StringIO(), self.terminal.err))
        if not quiet:
            self.terminal.report(replace(report, next_step=""))
        self._last = report
        return report

    def _keel(self, verb: str, *arguments: str, quiet: bool = False) -> Report:
        report = self._call(verb, *arguments, quiet=quiet)
        if report.verdict is not Verdict.GREEN:
            raise KeelError(*report.blocking)
        return report

    def _refused(self, code: str, verb: str) -> None:
        report = self._call(verb)
        if code not in {finding.code for finding in report.blocking}:
            message = f"keel {verb} should have refused this with {code}, and it was {report.verdict}."
            raise KeelError(DEMO_DIVERGED.finding(message, "Report this as a bug in Keel."), *report.blocking)

    def _keep(self, name: str, change: str, report: Report) -> None:
        replace_file(self.folder / "summaries" / f"{len(self.scenes)}-{name}.md", render(report).encode())
        self.scenes.append(
            [change, report.verdict, ", ".join(dict.fromkeys(f.code for f in report.blocking))]
        )

    def _edit(self, path: str, old: str, new: str) -> None:
        self.terminal.say(f"# in {path}: {old} -> {new}")
        Path(path).write_bytes(Path(path).read_bytes().replace(old.encode(), new.encode(), 1))

    def _commit(self, message: str) -> None:
        self.repository.run("add", "--all")
        self.repository.run(*_AS_DEMO, "commit", "--quiet", "--no-verify", "--allow-empty", "-m", message)
