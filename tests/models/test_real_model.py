"""A real model on llama.cpp, behind the broker. Run: SMOKE_MODEL=FILE.gguf make smoke"""

import os
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest

from tests.support.harness import free_port
from tests.support.programs import need

GOLDENS = {"g-001": ("ordinary", "France", "Paris"), "g-002": ("trap", "Australia", "Canberra")}


@pytest.fixture
def llama():
    model = os.environ.get("SMOKE_MODEL") or pytest.skip("set SMOKE_MODEL to a chat model's .gguf file")
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "--offline", "--temp", "0", "--n-predict", "64"]
    with subprocess.Popen([need("llama-server"), "--model", model, "--jinja", *options]) as server:
        try:
            while True:
                assert server.poll() is None
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.smoke
def test_a_real_model_passes_right_goldens_and_fails_a_wrong_one(example, llama):
    example.git(
        "rm", "-rq", "goldens", "tools", "answer.schema.json", "thresholds.yaml", "offline-model.yaml"
    )
    for name, (kind, country, city) in GOLDENS.items():
        asked = f"question: What is the capital of {country}?\nexpected: {{text: {{contains: {city}}}}}"
        example.write(f"goldens/{name}.yaml", f"id: {name}\nkind: {kind}\n{asked}\n")
    command = ("eval", "--json", "--backend", "openai", "--backend-url", llama, "--backend-model", "local")

    example.write("prompt.txt", "Answer in one short sentence.")
    result = example.keel(*command).ok().json
    assert result["passed"] == 2
    assert result["tokens"] > 0

    example.replace("goldens/g-001.yaml", "contains: Paris", "contains: Lyon")
    assert example.keel(*command).json["verdict"] == "RED"
