"""A store of keys and values on the Python kit, with one mistake or none: python3 store.py KIT MISTAKE

Only node 0 ever leads, and it syncs each entry before it sends it. So no log needs to be repaired.

none              It is correct.
idle-delete       A delete does nothing.
wrong-kind        A get is answered as if it were a put.
mute-gets         A get is never answered.
unlucky           On one seed in eight, it ignores every request.
broken-at-boot    It reports a broken rule whenever it restarts.
broken-then-stop  After a storage error it reports a broken rule, and stops on purpose.
stale-error       It remembers a storage error across a restart, and then panics with it.
other-panic       It panics with a message of its own after a storage error.
never-rewinds     The leader never sends an entry that a follower has acknowledged.
oversized         It panics on a command that is larger than `max_bytes`.
global-settings   It keeps the seed of its last start in a global variable.
global-variant    It keeps the name of its variant in a global variable.
dies              Its process ends at a restart with over 20 entries.

A mistake is in the state machine, unless it is followed by the word `settings` or `library`. That matters to
a store that declares a `library`. The file about.json, if there is one, adds keys to the greeting.
"""

import json
import os
import sys
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])

from raft_mutants import Ballot, Boot, Command, Entry, Node, Note, Promise, Status, StorageError, Turn, serve

MISTAKE, PART, *_ = *sys.argv[2:], "machine"
ABOUT = {
    "name": "store", "config_rule": "on_append", "assumes": ["blocking_sync"], "fixed_membership": True,
    "operations": ["get", "put", "delete"], "variants": [{"name": "forgetful", "mistake": "Puts do nothing."}],
}
if os.path.exists("about.json"):
    with open("about.json") as file:
        ABOUT.update(json.load(file))
last_boot: Any = None


class Store(Node):
    def __init__(self, boot: Boot, out: Turn) -> None:
        global last_boot
        super().__init__(boot, out)
        last_boot = self.boot = boot
        self.term, self.log, self.commit = boot.disk.term, list(boot.disk.entries), 0
        self.values: dict[int, int] = {}
        self.latest: dict[int, int] = {}
        self.voters: set[int] = set()
        self.stored = dict.fromkeys(boot.first_members[1:], 0)
        self.deadline = self.now + 1 if boot.node == 0 else None
        self.mistake = "none" if boot.options.get(f"without_{PART}") else MISTAKE
        if self.mistake == "broken-at-boot" and self.term > 0:
            out.broken("starts-once", "this is a restart")
        if self.mistake == "dies" and len(self.log) > 20:
            os._exit(3)
        if boot.disk.note:
            raise RuntimeError(boot.disk.note)

    def is_quorum(self, count: int) -> bool:
        return 2 * count > len(self.boot.first_members)

    def status(self) -> Status:
        role: Any = "leader" if self.is_quorum(len(self.voters)) else "candidate" if self.voters else "follower"
        return Status(role, self.commit, self.deadline)

    def enter(self, term: int) -> None:
        self.term = term
        self.out.write(Ballot(term, 0))
        self.out.sync()

    def timer(self) -> None:
        self.deadline = self.now + 50
        if self.mistake == "global-settings":
            self.deadline += last_boot.seed % 7
        if not self.voters:
            self.enter(self.term + 1)
            self.voters.add(0)
        leads = self.status().role == "leader"
        for peer, stored in self.stored.items():
            self.out.send(peer, (self.term, stored, self.log[stored:] if leads else [], self.commit))

    def append(self, entry: Entry) -> None:
        try:
            self.out.storage_call("write")
            self.out.write(entry)
            self.out.sync()
        except StorageError as error:
            if self.mistake == "broken-then-stop":
                self.out.broken("writes-succeed", "one has failed")
            if self.mistake == "other-panic":
                raise KeyError("no such entry") from None
            if self.mistake == "stale-error":
                self.out.write(Note(str(error)))
                self.out.sync()
                self.out.write(entry)
                self.out.sync()
            else:
                raise
        self.log.append(entry)

    def message(self, sender: int, message: Any) -> None:
        if sender == 0:
            self.follow(*message)
        elif message[0] == self.term and self.voters:
            self.voters.add(sender)
            least = self.stored[sender] if self.mistake == "never-rewinds" else 0
            self.stored[sender] = max(least, message[1])
            self.advance()

    def follow(self, term: int, previous: int, entries: list[Entry], commit: int) -> None:
        if term > self.term:
            self.enter(term)
        if term == self.term:
            for entry in entries[len(self.log) - previous :] if previous <= len(self.log) else []:
                self.append(entry)
            self.apply_through(min(commit, len(self.log)))
            self.out.send(0, (term, len(self.log)), Promise.vote(term, 0))

    def request(self, command: Command) -> None:
        if self.mistake == "oversized" and command.get("size", 0) > self.boot.raft.get("max_bytes", 0):
            raise ValueError("too large")
        if self.mistake == "unlucky" and self.boot.node == 0 and self.boot.seed % 8 == 0:
            return
        if self.status().role != "leader":
            return self.out.redirect(command["number"], 0)
        self.append(Entry(len(self.log) + 1, self.term, command["number"], command))
        self.advance()

    def advance(self) -> None:
        for entry in reversed(self.log[self.commit :]):
            copies = 1 + sum(stored >= entry.position for stored in self.stored.values())
            if entry.term == self.term and self.is_quorum(copies):
                return self.apply_through(entry.position)

    def apply_through(self, commit: int) -> None:
        for entry in self.log[self.commit : commit]:
            self.commit = entry.position
            self.out.apply(entry.position)
            self.execute(entry.data)

    def execute(self, command: Command) -> None:
        boot = last_boot if self.mistake == "global-variant" else self.boot
        is_get, is_new = command["operation"] == "get", command["sequence"] > self.latest.get(command["client"], 0)
        is_idle = boot.has_variant("forgetful") or (self.mistake == "idle-delete" and command["value"] == 0)
        if is_new and not is_get:
            self.latest[command["client"]] = command["sequence"]
            if not is_idle:
                self.values[command["key"]] = command["value"]
        if self.boot.node != 0 or (is_get and self.mistake == "mute-gets"):
            return
        if is_get and self.mistake != "wrong-kind":
            self.out.reply(command["number"], {"read": self.values.get(command["key"], 0)})
        else:
            self.out.reply(command["number"], {"replaced": 0})


serve(ABOUT, Store)
