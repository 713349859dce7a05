"""The least that an MCP client can be, so that what it measures is the server or its guard.

stdio_client.py start RUNS COMMAND... [::: COMMAND...]...   median ms to the first answer of each, in turns
stdio_client.py calls N TOOL COMMAND...                     with the sample server's arguments: median ms of a call, resident MiB early and at the end, and private MiB
"""
import json
import os
import statistics
import subprocess
import sys
import time
from itertools import groupby


class Session:
    def __init__(self, command: list[str]) -> None:
        self.started = time.perf_counter()
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.last_id = 0
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.opened = time.perf_counter()
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, object]) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(self, method: str, params: dict[str, object]) -> float:
        self.last_id += 1
        before = time.perf_counter()
        self.send({"id": self.last_id, "method": method, "params": params})
        for line in self.process.stdout or ():
            after, answer = time.perf_counter(), json.loads(line)
            if answer.get("id") == self.last_id:
                assert "result" in answer and not answer["result"].get("isError"), answer
                return (after - before) * 1000
        sys.exit(f"{self.process.args!r} ended with no answer")

    def resident_mib(self, measure: str = "VmRSS") -> float:
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith(measure)) / 1024

    def close(self) -> None:
        self.process.communicate(timeout=30)


def start(command: list[str]) -> float:
    session = Session(command)
    session.close()
    return (session.opened - session.started) * 1000


mode, count, *words = sys.argv[1:]
if mode == "start":
    commands = [list(group) for is_gap, group in groupby(words, ":::".__eq__) if not is_gap]
    _warm_up, *rounds = ([start(command) for command in commands] for _ in range(int(count) + 1))
    print(*map(statistics.median, zip(*rounds)))
else:
    session = Session(words[1:])
    session.ask("tools/list", {})
    call: dict[str, object] = {"name": words[0], "arguments": {"species": "heron"}}
    for _ in range(1000):
        session.ask("tools/call", call)
    early = session.resident_mib()
    times = [session.ask("tools/call", call) for _ in range(int(count))]
    print(statistics.median(times), early, session.resident_mib(), session.resident_mib("RssAnon"))
    session.close()
