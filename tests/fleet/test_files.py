"""The inventory, the App's manifest and the workflows, read from the files."""

import re
from urllib.parse import parse_qs, urlsplit

import yaml

from keel_actions.cli.fleet import WRITES
from keel_actions.fleet.inventory import load_fleet, read_enrolment
from tests.rig.github_app import MANIFEST
from tests.support.cli import ROOT, keel

FLEET, RELEASE = (
    yaml.load((ROOT / f".github/workflows/{name}.yml").read_text(), yaml.BaseLoader)
    for name in ("fleet", "release")
)


def test_the_inventory_and_its_example_can_be_read():
    """One unreadable file would stop every sweep."""
    assert load_fleet(ROOT).keys() == {file.stem for file in (ROOT / "fleet").glob("*.y*ml")}
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "fleet/README.md").read_text(), re.DOTALL)[1]
    assert read_enrolment("fleet/rights-desk.yaml", example.encode()).security_holder == "lena"


def test_the_app_may_write_only_what_a_task_writes():
    writable = {name for name, level in MANIFEST["default_permissions"].items() if level == "write"}
    assert writable == {name for names in WRITES.values() for name in names}
    assert "contents" not in WRITES["sweep"]
    query = parse_qs(urlsplit(keel("fleet", "app", "--json", cwd=ROOT).ok().json["url"]).query)
    assert {name: query[name][0] for name in MANIFEST["default_permissions"]} == MANIFEST[
        "default_permissions"
    ]
    assert (query["events[]"], query["public"]) == (MANIFEST["default_events"], ["false"])


def test_each_task_runs_the_released_keel_on_a_schedule_and_alone_holds_the_key():
    assert [*FLEET["jobs"]] == FLEET["on"]["workflow_dispatch"]["inputs"]["task"]["options"]
    for (task, job), schedule in zip(FLEET["jobs"].items(), FLEET["on"]["schedule"], strict=True):
        assert f"inputs.task == '{task}'" in job["if"]
        assert f"schedule == '{schedule['cron']}'" in job["if"]
        assert not {"environment", "env"} & {*job}
        (step,) = (step for step in job["steps"] if "secrets." in str(step))
        assert (step["uses"], step["with"]["command"].split()[:2]) == ("./.released", ["fleet", task])
        assert job["steps"][1]["with"] == {
            "ref": "refs/tags/v1",
            "path": ".released",
            "persist-credentials": "false",
        }
    assert not [trigger for trigger in FLEET["on"] if trigger.startswith("pull_request")]


def test_a_release_follows_the_tests_which_never_see_the_key():
    test, release = RELEASE["jobs"].values()
    assert "secrets" not in str(test)
    assert test["steps"][-1] == {"run": ".ci/run"}
    assert "needs.test.result == 'success' || inputs.dry-run" in release["if"]


def test_options_that_a_task_would_ignore_are_refused(org):
    for arguments in (
        ["sweep", "--accept-breaks"],
        ["release", "--agent=a"],
        ["rule"],
        ["sweep", "--agent=a"],
    ):
        assert org.fleet(*arguments).code == 2
