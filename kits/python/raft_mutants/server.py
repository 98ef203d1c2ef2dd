"""The main loop. It reads each call of the harness as a line of JSON, and writes one line of JSON in answer."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from .disk import Disk
from .node import Boot, Node
from .turn import Turn

Start = Callable[[Boot, Turn], Node]


def serve(about: Mapping[str, Any], start: Start, describe: Callable[[Any], str] = repr) -> None:
    """Answers the harness on standard input and output, until the input ends.

    `about` describes your Raft to the harness. docs/protocol.md lists its keys under "The greeting", and only
    `name` and `config_rule` are required. `start` creates a node, and is usually your subclass of `Node`.
    `describe` turns a message into text for traces. The first word of that text must name the kind of message.
    """
    run, decode = Run(start, Turn(None)), json.JSONDecoder().raw_decode
    for line in sys.stdin:
        [(call, body)] = decode(line)[0].items()
        if call == "hello":
            answer = json.dumps({"protocol": 1, "level": "storage", **about})
        elif call == "begin":
            run, answer = Run(start, Turn(describe if body["traced"] else None)), '{"ready":{}}'
        else:
            answer = run.turn(call, body)
        sys.stdout.write(answer + "\n")
        sys.stdout.flush()


class Run:
    """Holds the nodes of one simulated run, and passes the harness's `boot` and `step` calls to them."""

    def __init__(self, start: Start, out: Turn) -> None:
        self.start, self.out = start, out
        self.nodes: dict[int, Node] = {}

    def turn(self, call: str, body: dict[str, Any]) -> str:
        """Starts a node or gives it one input, and returns the JSON answer: the node's actions, and then its status.
        If the node raises an exception, the answer reports that exception instead.
        """
        self.out.items.clear()
        try:
            role, commit, deadline = (self.step(body) if call == "step" else self.boot(body)).status()
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return json.dumps({"out": [], "panic": f"{error!r} at {os.path.basename(place.filename)}:{place.lineno}"})
        status = f'"role":"{role}","commit":{commit},"deadline":{"null" if deadline is None else deadline}'
        return f'{{"out":[{",".join(self.out.items)}],{status}}}'

    def boot(self, body: dict[str, Any]) -> Node:
        stored, kept = body["disk"], self.out.kept
        disk = Disk(
            stored["term"],
            stored["vote"],
            stored["snapshot"] and kept[stored["snapshot"]["data"]],
            [kept[entry["data"]] for entry in stored["entries"]],
            None if stored["note"] is None else kept[stored["note"]],
        )
        boot = Boot(*(body[key] for key in Boot._fields))._replace(disk=disk)
        self.nodes[boot.node] = self.start(boot, self.out)
        return self.nodes[boot.node]

    def step(self, body: dict[str, Any]) -> Node:
        node = self.nodes[body["node"]]
        node.now = body["now"]
        [(kind, arguments)] = body["input"].items()
        if kind == "message":
            node.message(arguments["from"], self.out.kept[arguments["body"]])
        elif kind == "request":
            node.request(arguments)
        else:
            getattr(node, kind)(**arguments)
        return node
