"""Stand-ins for the third-party actions that the workflows use: `python act_standins.py NAME`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Each action's inputs, with the real action's defaults.
INPUTS = {
    "checkout": {"fetch-depth": "1", "persist-credentials": "true"},
    "upload-artifact": {
        "name": "artifact",
        "path": "",
        "compression-level": "6",
        "if-no-files-found": "warn",
        "overwrite": "false",
        "retention-days": "0",
    },
    "download-artifact": {"name": "", "pattern": "", "path": "", "merge-multiple": "false"},
}


def action_file(name):
    step = {
        "shell": "bash",
        "env": {"STANDIN_INPUTS": "${{ toJSON(inputs) }}"},
        "run": f'"{sys.executable}" -I -S "{__file__}" {name}',
    }
    inputs = {key: {"description": key, "default": value} for key, value in INPUTS[name].items()}
    runs = {"using": "composite", "steps": [step]}
    return json.dumps({"name": name, "description": "A stand-in.", "inputs": inputs, "runs": runs})


def checkout(inputs):
    commit = os.environ["GITHUB_SHA"]
    everything = inputs["fetch-depth"] == "0"
    subprocess.run(["git", "init", "--quiet"], check=True)
    subprocess.run(["git", "remote", "add", "origin", os.environ["STANDIN_ORIGIN"]], check=True)
    for verb, *arguments in (
        ["fetch", "origin", commit, "+refs/heads/*:refs/remotes/origin/*" if everything else "--depth=1"],
        ["checkout", "--detach", commit],
    ):
        subprocess.run(["git", verb, "--quiet", *arguments], check=True)


def upload_artifact(inputs):
    shutil.copytree(inputs["path"], Path(os.environ["STANDIN_ARTIFACTS"], inputs["name"]), dirs_exist_ok=True)


def download_artifact(inputs):
    found = list(Path(os.environ["STANDIN_ARTIFACTS"]).glob(inputs["pattern"] or inputs["name"]))
    if not found and not inputs["pattern"]:
        sys.exit(f"Artifact not found for name: {inputs['name']}")
    apart = inputs["pattern"] and inputs["merge-multiple"] != "true"
    for artifact in found:
        shutil.copytree(artifact, Path(inputs["path"], artifact.name if apart else ""), dirs_exist_ok=True)


if __name__ == "__main__":
    run = {"checkout": checkout, "upload-artifact": upload_artifact, "download-artifact": download_artifact}
    run[sys.argv[1]](json.loads(os.environ["STANDIN_INPUTS"]))
