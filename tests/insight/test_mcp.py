"""keel mcp, with the SDK's own client."""

import asyncio
import json
import os
import shlex
import sys
from argparse import Namespace

import pytest
from mcp import Client, MCPError, StdioServerParameters

from keel_actions.cli.options import Workspace
from keel_actions.insight.answers import Answers
from keel_actions.insight.server import server_of
from tests.support.cli import KEEL, keel_process

REASON = '-It\'s $(right); "truly"'
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def with_client(repo, work):
    async def connected():
        async with Client(server_of(Answers(lambda: Workspace(Namespace(), repo.root)))) as client:
            return await work(client)

    return asyncio.run(connected())


def call(repo, tool, **arguments):
    return with_client(repo, lambda client: client.call_tool(tool, arguments))


def prompt(repo, name, **arguments):
    return with_client(repo, lambda client: client.get_prompt(name, arguments)).messages[0].content.text


def loosen(repo):
    repo.git("switch", "--quiet", "-c", "change")
    (repo.root / "goldens/g-002.yaml").unlink()


def files_of(repo):
    """All but git's loose objects, where a look at the working tree leaves some that nothing names."""
    files = (path for path in repo.root.rglob("*") if path.is_file() and "objects" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files}


def test_a_client_on_stdio_lists_and_calls_everything_and_nothing_is_written_or_run(shipped, tmp_path):
    loosen(shipped)
    shipped.write("agent.py", f"open({str(shipped.root / 'ran')!r}, 'w')\n")
    before = files_of(shipped)
    arguments = {"draft_ruling": {"seat": "data-owner", "reason": REASON}}
    server = StdioServerParameters(
        command=sys.executable,
        args=[*KEEL[1:], "mcp", "--dir", str(shipped.root)],
        env=dict(os.environ),
        cwd=tmp_path,
    )

    async def use():
        async with Client(server) as client:
            tools, prompts = (await client.list_tools()).tools, (await client.list_prompts()).prompts
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
            assert len(prompts) == 8 and all(each.description for each in prompts)
            for each in prompts:
                assert (
                    "--- goldens/g-002.yaml" in (await client.get_prompt(each.name)).messages[0].content.text
                )
            return {
                t.name: (await client.call_tool(t.name, arguments.get(t.name))).structured_content
                for t in tools
            }

    said = asyncio.run(use())
    assert files_of(shipped) == before
    assert list(said) == ["check", "explain_change", "eval_results", "registry", "draft_ruling"]
    assert said["check"]["verdict"] == "RED"
    assert said["check"]["findings"] == shipped.keel("check", "--json").findings
    assert [each["path"] for each in said["explain_change"]["loosenings"]] == ["goldens/g-002.yaml"]
    assert (said["eval_results"]["verdict"], said["eval_results"]["passed"]) == ("GREEN", 14)
    assert said["registry"]["headline"] == "1 agent, 1 live"
    assert said["draft_ruling"]["covers"] == ["goldens/g-002.yaml"]

    shipped.keel(*shlex.split(said["draft_ruling"]["command"])[1:], "--key", shipped.keys["me"]).ok()
    assert [ruling["reason"] for ruling in shipped.keel("check", "--json").json["rulings"]] == [REASON]


def test_only_the_protocol_reaches_standard_output(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    done = keel_process("mcp", "--json", cwd=tmp_path, input=request + "\n").ok()
    assert done.json["result"]["serverInfo"]["name"] == "keel"


def test_a_cold_review_sees_the_diff_and_no_ruling_secret_or_key(shipped):
    loosen(shipped)
    shipped.write(".gitattributes", "* -diff\n")
    shipped.append("prompt.txt", "Be brief.\n")
    shipped.rule_and_commit()
    shipped.write("notes.txt", f"token: {SECRET}\n")
    shipped.write("key", key := shipped.keys["me"].read_text())
    shipped.write("data/large.txt", "line\n" * 100_000)
    cold = prompt(shipped, "cold_review")
    assert "+Be brief." in cold and "+token: " in cold and cold.count("Not shown") == 2
    assert not any(each in cold for each in ("Because it is right", "loosen", SECRET, key.split("\n")[2]))
    seated = prompt(shipped, "review_data_owner", head="HEAD")
    assert "Because it is right" in seated
    assert seated.index("--- goldens/g-002.yaml") < seated.index("+++ .gitattributes")


def test_the_first_change_can_be_reviewed(example):
    assert "+++ manifest.yaml" in prompt(example, "review_security")


def test_an_eval_before_merging_is_read_with_what_regressed(shipped):
    shipped.replace("data/clauses.json", '"until": "2027-05-15"', '"until": "2027-04-01"')
    shipped.commit()
    assert "keel eval --head" in call(shipped, "eval_results", commit="HEAD").content[0].text
    assert shipped.keel("eval", "--head", "HEAD").code == 1
    said = call(shipped, "eval_results", commit="HEAD").structured_content
    assert said["verdict"] == "RED" and said["tables"]["Regressed"]["rows"]
    assert call(shipped, "eval_results", envelope=1).structured_content["verdict"] == "GREEN"


def test_a_mistake_is_explained(shipped):
    for tool, arguments, words in [
        ("check", {"base": "--nowhere"}, "names no commit"),
        ("registry", {"agent": "../other"}, "pattern"),
        ("eval_results", {"envelope": 9}, "no such release"),
        ("draft_ruling", {"seat": "product", "reason": "Fine"}, "needs nothing from product"),
    ]:
        result = call(shipped, tool, **arguments)
        assert result.is_error and words in result.content[0].text

    async def refused(client):
        with pytest.raises(MCPError, match="names no commit"):
            await client.get_prompt("cold_review", {"head": "nowhere"})

    with_client(shipped, refused)
