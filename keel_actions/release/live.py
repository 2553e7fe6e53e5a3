"""What is live."""

from pathlib import Path

from keel_actions.agent.spec import SPEC_FILE, AgentSpec
from keel_actions.bundle.archive import Bundle
from keel_actions.core.files import cached_folder
from keel_actions.core.storage import Store
from keel_actions.evidence.chain import RESTORE
from keel_actions.evidence.codes import EVIDENCE_UNREADABLE
from keel_actions.evidence.envelope import bundle_key
from keel_actions.evidence.ledger import Standing
from keel_actions.release.codes import NOT_LIVE
from keel_actions.release.journal import Journal


def not_live(agent: str, environment: str) -> Exception:
    return NOT_LIVE.error(
        f"{agent} has no live release in {environment}.",
        "Release one (locally with keel ship, on AWS by a merge), or name another --environment.",
    )


def refuse_unknown(audit: Store, agent: str) -> None:
    """So that a mistyped name is not taken for an agent that has done nothing."""
    if not any(audit.folders(f"{agent}/")):
        raise NOT_LIVE.error(
            f"There is no record of an agent {agent} here.", "See which there are: keel registry"
        )


def live_standing(journal: Journal, environment: str) -> Standing:
    standing = journal.ledger.standing(environment)
    if standing.state != "live":
        raise not_live(journal.agent, environment)
    return standing


def withdrawal_notes(journal: Journal) -> list[str]:
    return [
        f"{name} still runs a withdrawn bundle: keel rollback --environment {name} -m TEXT"
        for name in journal.ledger.on_withdrawn
    ]


def released_spec(audit: Store, agent: str, digest: str) -> AgentSpec:
    """Of a promoted bundle. It is cached by the digest, so each bundle is fetched once."""

    def fill(folder: Path) -> None:
        key = bundle_key(agent, digest)
        bundle = Bundle(audit.get(key) or b"")
        if bundle.digest != digest:
            raise EVIDENCE_UNREADABLE.error(
                "The evidence does not hold the bundle that is live.", RESTORE, path=audit.locate(key)
            )
        (folder / SPEC_FILE).write_bytes(bundle.archive.read(SPEC_FILE))

    return AgentSpec.model_validate_json((cached_folder("specs", digest, fill) / SPEC_FILE).read_bytes())
