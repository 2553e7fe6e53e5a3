"""Previews and applies stacks through change sets, for a maintainer's command and the fleet's workflow."""

import io
import secrets
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, listed
from keel_actions.infra.codes import SETUP_UNSEEN, STACK_FAILED
from keel_actions.infra.platform_stacks import ACCOUNT_STACK
from keel_actions.infra.stack import DIGEST_OUTPUT, Stack
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.names import PLACEHOLDER_KEY, artifact_bucket
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.store import S3Store
from keel_actions.targets.aws.waiting import attempts

# A stack in this state is only the shell that a first change set leaves.
_NEVER_MADE = "REVIEW_IN_PROGRESS"
_APPLIED = ("CREATE_COMPLETE", "UPDATE_COMPLETE")
_CHANGEABLE = (*_APPLIED, "UPDATE_ROLLBACK_COMPLETE")


class Change(NamedTuple):
    action: str
    resource: str
    kind: str


def placeholder_zip() -> bytes:
    entry = zipfile.ZipInfo("placeholder.py")
    entry.external_attr = 0o100644 << 16
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(entry, Path(__file__).with_name(entry.filename).read_bytes())
    return data.getvalue()


def _change(described: Mapping[str, str]) -> Change:
    replaces = {"True": "Replace", "Conditional": "Modify or replace"}.get(described.get("Replacement", ""))
    return Change(replaces or described["Action"], described["LogicalResourceId"], described["ResourceType"])


@dataclass(frozen=True)
class _Rollout:
    stack: Stack
    session: Session

    @property
    def _api(self) -> Any:
        return self.session.client("cloudformation")

    def _at_rest(self) -> Mapping[str, Any] | None:
        """The stack once no change is under way, such as that of an apply which was killed."""
        turns = attempts(f"the stack {self.stack}")
        while True:
            next(turns)
            try:
                (found,) = self._api.describe_stacks(StackName=self.stack.name)["Stacks"]
            except ClientError as error:
                if "does not exist" in str(error):
                    return None
                raise
            if found["StackStatus"] == _NEVER_MADE:
                return None
            if not found["StackStatus"].endswith("_IN_PROGRESS"):
                return dict(found)

    def _failure(self, status: str) -> KeelError:
        events = self._api.describe_stack_events(StackName=self.stack.name)["StackEvents"]
        cause = "CloudFormation gives no reason"
        # Newest first. The last failure before this attempt's start is the one that set off the rest.
        for event in events:
            if event.get("ResourceStatusReason") == "User Initiated" and event["ResourceStatus"] in (
                "CREATE_IN_PROGRESS",
                "UPDATE_IN_PROGRESS",
            ):
                break
            if event["ResourceStatus"].endswith("_FAILED"):
                cause = f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason', 'failed')}"
        fix = "Mend the cause, and apply again."
        if status not in _CHANGEABLE:
            command = "continue-update-rollback" if status == "UPDATE_ROLLBACK_FAILED" else "delete-stack"
            fix = (
                "Mend the cause, run this in that account, and apply again:\n"
                f"  aws cloudformation {command} --region {self.stack.region} --stack-name {self.stack.name}"
            )
        return STACK_FAILED.error(f"The stack {self.stack} is {status}. {cause}", fix)

    def _parameters(self) -> Iterator[dict[str, str]]:
        for key, parameter in self.stack.template.get("Parameters", {}).items():
            wanted = {"Name": "prefix-list-name", "Values": [parameter["Description"]]}
            (found,) = self.session.client("ec2").describe_prefix_lists(Filters=[wanted])["PrefixLists"]
            yield {"ParameterKey": key, "ParameterValue": found["PrefixListId"]}

    def _propose(self, kind: str) -> tuple[dict[str, str], list[Change]]:
        which = {"StackName": self.stack.name, "ChangeSetName": f"keel-{secrets.token_hex(8)}"}
        self._api.create_change_set(
            **which,
            **({"RoleARN": self.stack.role} if self.stack.role else {}),
            ChangeSetType=kind,
            TemplateBody=self.stack.body,
            Parameters=list(self._parameters()),
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )
        for _ in attempts(f"a change set for {self.stack}"):
            described = self._api.get_paginator("describe_change_set").paginate(**which)
            pages = list(described)
            if pages[0]["Status"] == "CREATE_COMPLETE":
                break
            if pages[0]["Status"] == "FAILED":
                self._api.delete_change_set(**which)
                message = f"CloudFormation refused the change to {self.stack}: {pages[0].get('StatusReason')}"
                raise STACK_FAILED.error(
                    message, "Mend the cause. An agent's stacks need the platform's first."
                )
        changes = [_change(each["ResourceChange"]) for page in pages for each in page.get("Changes", ())]
        return which, changes or [Change("Modify", "Outputs", "")]

    def _is_current(self, found: Mapping[str, Any] | None) -> bool:
        if found and found["StackStatus"] not in _CHANGEABLE:
            raise self._failure(found["StackStatus"])
        outputs = {each["OutputKey"]: each["OutputValue"] for each in (found or {}).get("Outputs", ())}
        return outputs.get(DIGEST_OUTPUT) == self.stack.digest

    def preview(self) -> list[Change]:
        found = self._at_rest()
        if found is None:
            # No change set: it would leave an empty stack, and fail on the exports of stacks yet to be made.
            return [
                Change("Add", name, each["Type"]) for name, each in self.stack.template["Resources"].items()
            ]
        if self._is_current(found):
            return []
        which, changes = self._propose("UPDATE")
        self._api.delete_change_set(**which)
        return changes

    def apply(self) -> list[Change]:
        found, changes = self._at_rest(), list[Change]()
        if not self._is_current(found):
            which, changes = self._propose("UPDATE" if found else "CREATE")
            self._api.execute_change_set(**which)
            self._await(which)
        if self.stack.name == ACCOUNT_STACK:
            bucket = artifact_bucket(self.stack.account, self.stack.region)
            S3Store(lambda: self.session, bucket, self.stack.account).put_once(
                PLACEHOLDER_KEY, placeholder_zip()
            )
        return changes

    def _await(self, which: Mapping[str, str]) -> None:
        """The stack can still show its old status just after the call, so the change set is asked first."""
        for _ in attempts(f"the change to {self.stack} to start"):
            try:
                if self._api.describe_change_set(**which)["ExecutionStatus"] != "AVAILABLE":
                    break
            except self._api.exceptions.ChangeSetNotFoundException:
                break
        found = self._at_rest()
        if not (found and found["StackStatus"] in _APPLIED and self._is_current(found)):
            raise self._failure(found["StackStatus"] if found else _NEVER_MADE)


def roll_out(
    stacks: Sequence[Stack], sessions: Mapping[str, Session], *, execute: bool, progress: Progress
) -> Report:
    """`sessions` are by account. It stops at a failure, since later stacks build on earlier ones."""
    findings: list[Finding] = []
    done: list[tuple[Stack, list[Change]]] = []
    for stack in (stack for stack in stacks if stack.account in sessions):
        progress.step(f"{'Applying' if execute else 'Previewing'} {stack}")
        rollout = _Rollout(stack, sessions[stack.account])
        try:
            with calling_aws(f"{'apply' if execute else 'preview'} the stack {stack}"):
                done.append((stack, rollout.apply() if execute else rollout.preview()))
        except KeelError as error:
            findings.extend(error.findings)
            break
    for account in dict.fromkeys(stack.account for stack in stacks if stack.account not in sessions):
        left = listed(stack.name for stack in stacks if stack.account == account)
        message = f"No profile is for the account {account}, so Keel did not look at {left}."
        findings.append(
            SETUP_UNSEEN.finding(message, "Add a --profile for it, or have its administrator run this.")
        )
    changed = sum(bool(changes) for _, changes in done)
    state = "changed" if execute else "to change"
    rows = [(stack.account, stack.name, *change) for stack, changes in done for change in changes]
    return Report(
        "Apply" if execute else "Preview",
        findings,
        headline=f"{counted(changed, 'stack')} {state}, {len(done) - changed} current",
        tables=[Table("Changes", ("Account", "Stack", "Change", "Resource", "Type"), rows)],
        data={"changed": changed, "changes": rows},
    )
