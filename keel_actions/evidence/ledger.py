"""What an agent's chain adds up to. Each envelope carries it, so a release reads only the newest."""

from typing import Literal

from keel_actions.core.findings import Verdict
from keel_actions.core.model import Model
from keel_actions.core.seat import Seat
from keel_actions.evidence.events import Event, Release, Retirement, Rollback


class Standing(Model):
    """What must be live in one environment."""

    state: Literal["live", "none", "retired"] = "none"
    release: int | None = None
    commit: str | None = None
    bundle: str | None = None
    version: str | None = None
    model: str | None = None


class Ledger(Model):
    environments: dict[str, Standing] = {}
    # The newest commit that was promoted or retired, and its seats. A rollback moves neither.
    shipped_commit: str | None = None
    seats: dict[Seat, tuple[str, ...]] = {}
    withdrawn: tuple[str, ...] = ()
    # For each model backend, the sequence of its last promotion.
    history_at: dict[str, int] = {}

    def standing(self, environment: str) -> Standing:
        return self.environments.get(environment, Standing())

    @property
    def on_withdrawn(self) -> list[str]:
        """The environments that still run a bundle which a rollback withdrew."""
        return [name for name, standing in self.environments.items() if standing.bundle in self.withdrawn]

    def after(self, event: Event, sequence: int) -> "Ledger":
        match event:
            case Release(verdict=Verdict.GREEN, environment=str(environment)) if (
                event.results and event.model
            ):
                live = _live(event, sequence, event.model.id)
                return self._with(
                    {environment: live},
                    shipped_commit=event.commit,
                    seats=event.seats,
                    history_at=self.history_at | {event.results.setting.backend: sequence},
                )
            case Release(environment=str(environment)):
                return self._with({environment: self.standing(environment)})
            case Rollback():
                live = _live(event, event.release, event.model)
                return self._with({event.environment: live}, withdrawn=(*self.withdrawn, event.withdrawn))
            case Retirement():
                retired = dict.fromkeys(event.environments, Standing(state="retired"))
                return self._with(retired, shipped_commit=event.commit)
        return self

    def _with(self, standings: dict[str, Standing], **changes: object) -> "Ledger":
        return self.model_copy(update={"environments": self.environments | standings, **changes})


def _live(event: Release | Rollback, release: int, model: str) -> Standing:
    return Standing(
        state="live",
        release=release,
        commit=event.commit,
        bundle=event.bundle,
        version=event.version,
        model=model,
    )
