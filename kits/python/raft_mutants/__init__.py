"""Connects a Raft written in Python to raft-mutants.

That program, the harness, simulates the network, disks, clocks and clients, and checks each run. Your Raft reports
what it writes, sends and applies, and the harness runs the state machine. (The manual calls this the level `storage`.)

Subclass `Node`, and pass the subclass to `serve`. Messages and stored data are not serialised. The package keeps
each object and sends the harness only a number for it. You later get the very same object back, perhaps more than
once, so never modify a message or stored data after handing it over.
"""

from .disk import Ballot, Cut, Disk, Entry, Membership, Note, Snapshot, Trim, Write
from .node import Boot, Command, Node, Refusal, Role, Settings, Status
from .server import serve
from .turn import Promise, Result, StorageError, Turn, ranked_term

__all__ = [
    "Ballot", "Boot", "Command", "Cut", "Disk", "Entry", "Membership", "Node", "Note", "Promise", "Refusal", "Result",
    "Role", "Settings", "Snapshot", "Status", "StorageError", "Trim", "Turn", "Write", "ranked_term", "serve",
]  # fmt: skip
