"""The kinds of write that a node can make to its simulated disk, and the disk that results from them.

A log index is called `position` here, because named tuples already have a method `index`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Membership(NamedTuple):
    """A cluster configuration. During joint consensus, `voters` is the new set of voters and `outgoing` is the old
    set.
    """

    voters: Sequence[int]
    outgoing: Sequence[int] = ()
    learners: Sequence[int] = ()
    third: Sequence[int] = ()
    """In an entry, a third set of voters, if a joint change was begun on top of another."""


class Ballot(NamedTuple):
    """Raft's hard state: the node's current term, and the candidate that it voted for in that term, or None."""

    term: int
    vote: int | None


class Entry(NamedTuple):
    """A log entry at the index `position`. Writing it first removes any entries at that index or later."""

    position: int
    term: int
    payload: int | Membership | None = None
    """The number of a client's command, the configuration after a membership change, or None for a no-op."""
    data: Any = None


class Cut(NamedTuple):
    """A write that removes the end of the log: the entry at the index `start` and all later entries."""

    start: int


class Snapshot(NamedTuple):
    """A write that stores a snapshot of the log up to the entry with this index and term.

    The harness runs the state machine and keeps its contents, so the node need not serialise any state.
    """

    position: int
    term: int
    members: Membership | None = None
    installed: bool = False
    """True if the snapshot came from another node. It then also replaces this node's state machine."""
    keeps_log: bool = False
    """True if the entries that the snapshot covers stay in the log until a `Trim` removes them."""
    data: Any = None


class Trim(NamedTuple):
    """A write that removes the beginning of the log, up to and including the index `through`."""

    through: int


class Note(NamedTuple):
    """A write that stores anything else that a node must remember across a restart. It replaces the previous note."""

    data: Any


Write = Ballot | Entry | Cut | Snapshot | Trim | Note


class Disk(NamedTuple):
    """What a node finds on its disk at a start: every write that was synced, and perhaps the first few that were
    not.
    """

    term: int
    vote: int | None
    snapshot: Snapshot | None
    entries: list[Entry]
    note: Any
