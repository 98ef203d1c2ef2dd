"""The adapter that lets raft-mutants, the harness, test the unmodified library PySyncObj.

The library keeps its journal (log) and its dump (snapshot) on the simulated disk. docs/libraries.md has the
results.
"""

from typing import Any

from pysyncobj import FAIL_REASON, SyncObj, SyncObjConf, replicated
from pysyncobj.node import Node as Peer
from pysyncobj.transport import Transport
from raft_mutants import Boot, Command, Node, Promise, Role, Status, Turn, serve

from guards import Guards
from surroundings import Host, read_dump, surround, write_dump

ABOUT = {
    "name": "pysyncobj",
    "config_rule": "on_append",
    "assumes": ["ordered_links", "process_crashes"],
    "knobs": ["snapshot_every"],
    "features": ["lost_disks", "sizes", *(["transfer"] if hasattr(SyncObj, "transferLeadership") else [])],
    "options": {
        "avoid_defects": True,  # Switches on guards.py, the workarounds for the library's known defects.
        "batch": True,  # The library's appendEntriesUseBatch.
        "batch_bytes": 2**16,  # The library's appendEntriesBatchSizeBytes.
    },
}
ROLES: list[Role] = ["follower", "candidate", "leader"]

BYTES_AROUND_PADDING = 128
"""More than the size of a command without its padding, or of a membership change."""


class Machine(SyncObj):  # type: ignore[misc]
    @replicated  # type: ignore[misc]
    def execute(self, _command: int, *_padding: bytes) -> None:
        Host.running.out.apply(self.raftLastApplied + 1)


class Wire(Transport):  # type: ignore[misc]
    """The library's transport, on the simulated network. Like its TCP transport, it connects to each member that it
    is told of.
    """

    def __init__(self, node: "PySyncObj") -> None:
        super().__init__(None, None, None)
        self.node = node

    def addNode(self, peer: Peer) -> None:
        Host.running.members.add(peer.id)
        self._onNodeConnected(peer)

    def dropNode(self, peer: Peer) -> None:
        Host.running.members.discard(peer.id)
        self._onNodeDisconnected(peer)

    def send(self, peer: Peer, message: dict[str, Any]) -> bool:
        """Sends a message. Its `Promise` tells the harness which term, vote or stored entries the message commits
        this node to.
        """
        term, kind, promise = self.node.raft.raftCurrentTerm, message["type"], None
        if kind in ("request_vote", "response_vote"):
            promise = Promise.vote(term, self.node.id if kind == "request_vote" else peer.id)
        elif message.get("success"):
            promise = Promise.ack(term, message["next_node_idx"] - 1)
        elif "term" in message:
            promise = Promise.term(term)
        if self.node.guards:
            message = self.node.guards.hasten_refusal(message)
        Host.running.show_ballot()
        self.node.out.send(peer.id, message, promise)
        return True


class PySyncObj(Node):
    def __init__(self, boot: Boot, out: Turn) -> None:
        super().__init__(boot, out)
        self.id, self.host, self.wire = boot.node, Host(boot, out), Wire(self)
        self.role: Role = "follower"
        self.shortest_timeout, longest = boot.raft["election_ms"]
        self.period = max(1, min(boot.raft["heartbeat_ms"], (self.shortest_timeout - 1) // 3))
        self.quiet_until = 0
        self.host.enter(boot.now)
        # The guards are workarounds for the library's known defects. A saved failure that does not mention this
        # option was recorded without them, and must replay without them.
        self.guards = Guards(boot) if boot.options.get("avoid_defects", False) else None
        self.batch_bytes: int = boot.raft.get("max_bytes", boot.options["batch_bytes"])
        self.largest_padding: int | None = None
        if self.guards and "max_bytes" in boot.raft:
            # The library sends an entry that fills a batch in pieces. That has the defect `cut-entry`, and no guard
            # keeps the pieces from `repeated-append`. So keep every command smaller than a batch.
            self.largest_padding = self.batch_bytes
            self.batch_bytes += BYTES_AROUND_PADDING
        conf = SyncObjConf(
            autoTick=False,
            raftMinTimeout=self.shortest_timeout / 1000,
            raftMaxTimeout=longest / 1000,
            connectionTimeout=longest / 1000,
            leaderFallbackTimeout=20 * longest / 1000,  # about the same ratio as between the library's defaults
            appendEntriesPeriod=self.period / 1000,
            appendEntriesUseBatch=boot.options["batch"],
            appendEntriesBatchSizeBytes=self.batch_bytes,
            dynamicMembershipChange=True,
            logCompactionMinEntries=max(2, boot.raft["snapshot_every"] or 2**32),
            journalFile="journal",
            fullDumpFile="dump",
            serializer=self.guards.write_dump if self.guards else write_dump,
            deserializer=self.guards.read_dump if self.guards else read_dump,
            # With the guards on, do not queue commands while there is no leader. A queued membership change would
            # be forwarded to the next leader, and bypass that leader's check that only one change is in progress.
            commandsWaitLeader=not self.guards,
            onStateChanged=self.change_role,
        )
        members = boot.first_members
        if self.guards:
            self.host.journal = self.guards.journal
            members = sorted(peer.id for peer in self.guards.members())
        self.host.members = {self.id, *members}
        others = [Peer(peer) for peer in members if peer != self.id]
        self.raft = Machine(Peer(self.id), others, conf, nodeClass=Peer, transport=self.wire)
        self.host.library = self.raft
        # A server outside the initial configuration is started with the other members' addresses, but has no
        # connections until it is added. So it connects at its first message, or at once if its log shows that it
        # has joined.
        self.is_new = self.id not in boot.first_members
        self.is_connected = False
        if not self.is_new or len(boot.disk.entries) > 1:
            self.connect()
        self.raft.doTick()

    def connect(self) -> None:
        self.is_connected = True
        for peer in self.raft.otherNodes:
            self.wire.addNode(peer)

    def change_role(self, _old: int, new: int) -> None:
        self.role = ROLES[new]

    def status(self) -> Status:
        """Returns the node's role, its commit index, and the time of its next tick.

        A follower that has just heard from the leader asks for no tick until its shortest election timeout has
        passed, because an earlier tick could not start an election.
        """
        self.host.show_ballot()
        due = self.host.now + (self.period + 1) // 2
        deadline = max(due, self.quiet_until) if self.role == "follower" else due
        return Status(self.role, self.raft.raftCommitIndex, deadline)

    def timer(self) -> None:
        self.host.enter(self.now)
        self.raft.doTick()

    def message(self, sender: int, message: Any) -> None:
        self.host.enter(self.now)
        if not self.is_connected:
            self.connect()
        if sender in self.host.members or self.admits_stranger(message):
            for part in self.guards.screen(sender, message) if self.guards else [message]:
                self.wire._onMessageReceived(Peer(sender), part)
                if part["type"] == "append_entries" and part["term"] == self.raft.raftCurrentTerm:
                    self.quiet_until = self.now + self.shortest_timeout
        self.raft.doTick()

    def admits_stranger(self, message: dict[str, Any]) -> bool:
        """Whether the transport takes this message from a server that is not a member, as far as this node knows."""
        if self.guards:
            return self.guards.admits_stranger(message, self.role == "leader" or self.now < self.quiet_until)
        return self.is_new and message["type"] == "append_entries"

    def request(self, command: Command) -> None:
        number = command["number"]

        def finish(_result: None, failure: int) -> None:
            if failure == FAIL_REASON.SUCCESS:
                self.out.answer(number)

        if self.role == "leader":
            padding = [bytes(command["size"])[: self.largest_padding]] if "size" in command else []
            self.order(self.raft.execute, number, *padding, callback=finish)
        else:
            leader = self.raft._getLeader()
            self.out.redirect(number, leader and leader.id)

    def add(self, server: int) -> None:
        self.change(self.raft.addNodeToCluster, server)

    def remove(self, server: int) -> None:
        self.change(self.raft.removeNodeFromCluster, server)

    def change(self, call: Any, server: int) -> None:
        guards, term = self.guards, self.raft.raftCurrentTerm
        if not guards:
            self.order(call, Peer(server))
        elif self.role == "leader" and guards.begin_change(term):
            self.order(call, Peer(server), callback=lambda _result, _failure: guards.end_change(term))

    def transfer(self, server: int) -> None:
        self.order(self.raft.transferLeadership, Peer(server))

    def order(self, call: Any, *arguments: Any, **keywords: Any) -> None:
        """If this node is the leader, calls a method of the library, and then ticks the library so that it acts on
        the call.
        """
        if self.role == "leader":
            self.host.enter(self.now)
            call(*arguments, **keywords)
            self.raft.doTick()


def describe(message: dict[str, Any]) -> str:
    shown = {key: value for key, value in message.items() if key not in ("type", "entries", "serialized")}
    kind = "snapshot_chunk" if "serialized" in message else message["type"]
    return f"{kind} {shown} with {len(message.get('entries', ()))} entries"


if __name__ == "__main__":
    surround()
    serve(ABOUT, PySyncObj, describe)
