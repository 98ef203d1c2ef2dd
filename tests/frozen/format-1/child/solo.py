"""A one-node Raft that speaks the raft-mutants protocol; run it with `--set nodes=1`.

The node's own disk is the quorum: a vote or an entry counts once it is synced.
The wrong variant `forgetful` keeps no sessions, so a retry is executed twice.
"""

import json
import random
import sys
import zlib
from collections import deque
from typing import Any

Json = dict[str, Any]

GREETING: Json = {
    "protocol": 1,
    "name": "solo",
    "config_rule": "on_append",
    "variants": [{"name": "forgetful", "mistake": "Sessions are dropped."}],
}


def join(old: int, value: int) -> int:
    product = (old ^ 0x9E3779B97F4A7C15) * (value ^ 0xD6E8FEB86659FD93)
    return ((product ^ (product >> 64)) & 0xFFFFFFFF) | 0x80000000


def execute(data: dict[int, int], command: Json) -> Json:
    key, value, operation = command["key"], command["value"], command["operation"]
    old = data.get(key, 0)
    if operation == "get":
        return {"read": old}
    if operation == "cas":
        swapped = old == command["expected"]
        if swapped:
            data[key] = value
        return {"swapped": swapped}
    data[key] = join(old, value) if operation == "append" and old else value
    return {"replaced": old}


class Node:
    """One life of the node, from a boot to the next crash."""

    def __init__(self, boot: Json) -> None:
        self.id: int = boot["node"]
        self.keeps_sessions: bool = boot.get("variant") != "forgetful"
        self.role, self.term, self.commit = "follower", 0, 0
        self.log: list[Json] = []
        self.data: dict[int, int] = {}
        self.sessions: dict[int, tuple[int, Json]] = {}
        self.syncs: deque[int] = deque()  # The log's length at each unfinished sync.
        self.out: list[Json] = []
        timeout = random.Random(boot["seed"]).randint(*boot["raft"]["election_ms"])
        self.deadline: int | None = boot["now"] + timeout
        self.recover(boot["disk"])

    def recover(self, disk: list[Json]) -> None:
        """Replay the disk. Damage, and entries stranded by it, were never committed."""
        for record in disk:
            body = record.get("whole", {})
            if "ballot" in body:
                self.term = body["ballot"]["term"]
            elif "entry" in body and body["entry"]["index"] <= len(self.log) + 1:
                self.log[body["entry"]["index"] - 1 :] = [body["entry"]]
        self.become("follower")
        self.out += [{"appended": entry} for entry in self.log]

    def step(self, event: Json) -> None:
        if "timer" in event:
            self.term, self.deadline = self.term + 1, None
            self.become("candidate")
            ballot = {"ballot": {"term": self.term, "vote": self.id}}
            self.persist(ballot, ballot)
        elif "synced" in event:
            durable = self.syncs.popleft()
            if self.role == "candidate":
                self.become("leader")
                self.append({"noop": {}})  # Commits the entries of earlier terms.
            else:
                self.commit_through(durable)
        elif "request" in event:
            if self.role == "leader":
                self.append({"command": event["request"]})
            else:
                self.reply("redirect", event["request"], leader=None)

    def become(self, role: str) -> None:
        self.role = role
        vote = self.id if self.term else None
        self.out.append({"state": {"role": role, "term": self.term, "vote": vote}})

    def persist(self, held: Json, body: Json) -> None:
        self.out += [{"write": {"holds": [held], "body": body}}, {"sync": {}}]
        self.syncs.append(len(self.log))

    def append(self, payload: Json) -> None:
        position = {"index": len(self.log) + 1, "term": self.term}
        entry = {**position, "payload": payload}
        self.log.append(entry)
        self.out.append({"appended": entry})
        self.persist({"entry": position}, {"entry": entry})

    def commit_through(self, index: int) -> None:
        self.out.append({"committed": {"index": index}})
        for entry in self.log[self.commit : index]:
            command = entry["payload"].get("command")
            executed = self.apply(command) if command else None
            state = json.dumps([self.data, self.sessions], sort_keys=True)
            digest = zlib.crc32(state.encode())
            self.out.append({"applied": {**entry, "executed": executed, "digest": digest}})
        self.commit = index

    def apply(self, command: Json) -> Json | None:
        """Answer a committed command, and return its result if it was executed now."""
        latest, result = self.sessions.get(command["client"], (-1, {}))
        fresh = command["sequence"] > latest
        if fresh:
            result = execute(self.data, command)
            if self.keeps_sessions:
                self.sessions[command["client"]] = (command["sequence"], result)
        if command["sequence"] >= latest:
            self.reply("answer", command, result=result)
        return result if fresh else None

    def reply(self, kind: str, command: Json, **rest: Any) -> None:
        self.out.append({kind: {"client": command["client"], "sequence": command["sequence"], **rest}})

    def turn(self) -> Json:
        out, self.out = self.out, []
        return {"out": out, "deadline": self.deadline}


def main() -> None:
    nodes: dict[int, Node] = {}
    for line in sys.stdin:
        [(kind, body)] = json.loads(line).items()
        if kind == "hello":
            answer = GREETING
        elif kind == "begin":
            nodes.clear()
            answer = {"ready": {}}
        else:
            try:
                if kind == "boot":
                    nodes[body["node"]] = Node(body)
                else:
                    nodes[body["node"]].step(body["input"])
                answer = nodes[body["node"]].turn()
            except Exception as error:
                answer = {"out": [], "deadline": None, "panic": repr(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
