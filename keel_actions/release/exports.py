"""Finds the evidence on a target or in an export, and writes exports."""

from collections.abc import Callable
from pathlib import Path

from keel_actions.bundle.dsse import KeyVerifier
from keel_actions.bundle.signatures import Verifier
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.core.text import counted
from keel_actions.evidence.audit import Evidence
from keel_actions.evidence.chain import Chain
from keel_actions.evidence.codes import EVIDENCE_UNANCHORED, EVIDENCE_UNREADABLE
from keel_actions.policy.platform import Platform
from keel_actions.targets.local.folder_store import FolderStore
from keel_actions.targets.protocols import Target


def _some(found: list[Evidence], where: str) -> list[Evidence]:
    if not found:
        raise EVIDENCE_UNANCHORED.error(
            f"There is no evidence in {where}.", "Check the folder, or run keel ship."
        )
    return found


def evidence_on(target_for: Callable[[str | None], Target], agent: str | None) -> list[Evidence]:
    def of(name: str) -> Evidence:
        target = target_for(name)
        heads = {row.head.digest for row in target.registry.rows(name)}
        return Evidence(Chain(name, target.audit, target.verifier), sorted(heads), target.trust)

    if agent:
        return [of(agent)]
    whole = target_for(None)
    # The registry names agents whose whole chain is gone.
    names = sorted({*whole.agents(), *(row.agent for row in whole.registry.rows())})
    return _some([of(name) for name in names], whole.audit.locate(""))


def _trust_key(agent: str) -> str:
    return f"{agent}/trust"


def _verifier(trust: bytes, platform: Platform) -> Verifier:
    if trust.startswith(b"-----BEGIN"):
        return KeyVerifier.from_pems([trust])
    from keel_actions.targets.aws.verifier import verifier_from_trust

    return verifier_from_trust(trust, platform)


def evidence_in_export(folder: Path, agent: str | None, platform: Platform) -> list[Evidence]:
    """An export brings its own keys, so only a head digest from elsewhere makes it worth trusting."""
    store = FolderStore(folder)

    def of(name: str) -> Evidence:
        trust = store.get(_trust_key(name)) or b""
        try:
            return Evidence(Chain(name, store, _verifier(trust, platform)), [], lambda: trust, live=False)
        except ValueError as error:
            raise EVIDENCE_UNREADABLE.error(
                "The export's keys are missing or damaged.",
                "Make it again: keel audit export --export DIR",
                path=store.locate(_trust_key(name)),
            ) from error

    return _some([of(name) for name in ([agent] if agent else store.folders())], str(folder))


def export(found: list[Evidence], folder: Path) -> Report:
    if folder.exists() and any(folder.iterdir()):
        raise USAGE.error(f"{folder} is not empty.", "Name a new folder.")
    copy, files = FolderStore(folder), 0
    for evidence in found:
        chain = evidence.chain
        copy.put_once(_trust_key(chain.agent), evidence.trust())
        for key in chain.store.keys(f"{chain.agent}/"):
            if (data := chain.store.get(key)) is not None:
                files += copy.put_once(key, data)
    heads = [head for evidence in found for head in evidence.heads]
    return Report(
        "Audit",
        headline=f"{counted(files, 'file')} exported to {folder}",
        next_step=" ".join(
            [
                "keep this apart from the export: keel audit verify --export DIR",
                *(f"--head-digest {head}" for head in heads),
            ]
        ),
        data={"head_digests": heads},
    )
