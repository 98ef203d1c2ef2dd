"""The main loop. It reads each call of the harness as a line of JSON, and writes one line of JSON in answer."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from .disk import Disk
from .node import Boot, Node, Refusal
from .turn import StorageCall, Turn, ranked_term

Start = Callable[[Boot, Turn], Node]

RUNS_AT_ONCE = 16
"""How many runs may share this process. Put `"runs_at_once": 1` in `about` if nodes keep anything in a global."""


def serve(about: Mapping[str, Any], start: Start, describe: Callable[[Any], str] = repr) -> None:
    """Answers the harness on standard input and output, until the input ends.

    `about` describes your Raft to the harness. docs/protocol.md lists its keys under "The greeting", and only
    `name` and `config_rule` are required. `start` creates a node, and is usually your subclass of `Node`.
    `describe` turns a message into text for traces. The first word of that text must name the kind of message.
    """
    runs, decode = [Run(start, Turn(None))] * RUNS_AT_ONCE, json.JSONDecoder().raw_decode

    def answer(line: str) -> str:
        [(call, body)] = decode(line)[0].items()
        if call == "hello":
            return json.dumps({"protocol": 1, "level": "storage", "runs_at_once": RUNS_AT_ONCE, **about})
        if call == "begin":
            runs[body.get("run", 0)] = Run(start, Turn(describe if body["traced"] else None))
            return '{"ready":{}}'
        run: Run = runs[body.get("run", 0)]
        return run.turn(call, body)

    # The harness may send a call for each of several runs at once. Their answers are written together.
    unfinished = b""
    while chunk := sys.stdin.buffer.read1(1 << 16):  # type: ignore[union-attr]
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        sys.stdout.write("".join([answer(line.decode()) + "\n" for line in lines]))
        sys.stdout.flush()


class Run:
    """Holds the nodes of one simulated run, and passes the harness's `boot` and `step` calls to them."""

    def __init__(self, start: Start, out: Turn) -> None:
        self.start, self.out = start, out
        self.nodes: dict[int, Node] = {}
        self.failing: dict[int, dict[str, list[StorageCall]]] = {}

    def turn(self, call: str, body: dict[str, Any]) -> str:
        """Starts a node or gives it one input, and returns the JSON answer: the node's actions, and then its status.
        If the node raises an exception, the answer reports that exception instead.
        """
        self.out.items.clear()
        try:
            role, commit, deadline = (self.step(body) if call == "step" else self.boot(body)).status()
        except Exception as error:
            # The node may have stopped on purpose, which fails nothing, so a broken rule must not be lost.
            reports = [json.loads(item) for item in self.out.items if item.startswith('{"broken"')]
            turn = {"out": [], **(reports[0] if reports else {})}
            if isinstance(error, Refusal) and call == "boot":
                return json.dumps({**turn, "refused": str(error)})
            place = traceback.extract_tb(error.__traceback__)[-1]
            return json.dumps({**turn, "panic": f"{error!r} at {os.path.basename(place.filename)}:{place.lineno}"})
        status = f'"role":"{role}","commit":{commit},"deadline":{"null" if deadline is None else deadline}'
        return f'{{"out":[{",".join(self.out.items)}],{status}}}'

    def boot(self, body: dict[str, Any]) -> Node:
        stored, kept = body["disk"], self.out.kept
        disk = Disk(
            ranked_term(*stored["term"]) if isinstance(stored["term"], list) else stored["term"],
            stored["vote"],
            stored["snapshot"] and kept[stored["snapshot"]["data"]],
            [kept[entry["data"]] for entry in stored["entries"]],
            None if stored["note"] is None else kept[stored["note"]],
        )
        boot = Boot(*(body[key] for key in Boot._fields))._replace(disk=disk)
        self.out.failing = self.failing[boot.node] = body.get("storage_errors", {"always": [], "once": []})
        self.nodes[boot.node] = self.start(boot, self.out)
        return self.nodes[boot.node]

    def step(self, body: dict[str, Any]) -> Node:
        node = self.nodes[body["node"]]
        node.now, self.out.failing = body["now"], self.failing[body["node"]]
        [(kind, arguments)] = body["input"].items()
        if kind == "message":
            node.message(arguments["from"], self.out.kept[arguments["body"]])
        elif kind == "request":
            node.request(arguments)
        elif kind == "storage_errors":
            self.out.failing.update(arguments)
        else:
            getattr(node, kind)(**arguments)
        return node
