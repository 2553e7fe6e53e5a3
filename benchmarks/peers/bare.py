"""The floor: asks and compares, with the standard library alone. python bare.py PORT CONCURRENCY

The peers' drivers use its client too, so that none of them pays for an HTTP library.
"""

import asyncio
import json
import sys

PORT, CONCURRENCY = map(int, sys.argv[1:])
_idle = []


async def ask(question):
    reader, writer = _idle.pop() if _idle else await asyncio.open_connection("127.0.0.1", PORT)
    body = json.dumps({"prompt": question}).encode()
    writer.write(b"POST / HTTP/1.1\r\nHost: agent\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
    head = await reader.readuntil(b"\r\n\r\n")
    reply = await reader.readexactly(int(head.rpartition(b":")[2]))
    _idle.append((reader, writer))
    return json.loads(reply)["answer"]


def goldens():
    """The id, question and expected answer of each golden's file."""
    from pathlib import Path

    import yaml

    for path in sorted(Path("goldens").iterdir()):
        golden = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        fields = golden["expected"].pop("answer_fields")
        yield golden["id"], golden["question"], golden["expected"] | fields


def report(passes):
    print(json.dumps({"passed": sum(passes), "failed": len(passes) - sum(passes)}))


async def main():
    with open("cases.json") as file:  # noqa: PTH123
        cases, passes = iter(json.load(file)), []

    async def work():
        for question, expected in cases:
            passes.append(await ask(question) == expected)

    await asyncio.gather(*(work() for _ in range(CONCURRENCY)))
    report(passes)


if __name__ == "__main__":
    asyncio.run(main())
