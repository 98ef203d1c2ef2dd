"""The class `Node`, which your Raft subclasses, and the values that a node receives and returns."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple, TypedDict

from .disk import Disk
from .turn import Turn

Role = Literal["follower", "candidate", "leader"]


class Status(NamedTuple):
    """A node's role, commit index and timer. The harness learns its term, vote and log from its writes instead."""

    role: Role
    commit: int
    deadline: int | None = None
    """The time at which the node next wants `Node.timer` to be called, or None if it wants no timer."""


class _Sized(TypedDict, total=False):
    size: int
    """How many bytes the command should take in the log, in a run that has the setting `max_bytes`."""


class Command(_Sized):
    """A client's request. A Raft needs to replicate only its `number`, which stays the same when the client
    retries.
    """

    number: int
    operation: Literal["get", "put", "cas", "append"]
    key: int
    value: int
    expected: int
    client: int
    sequence: int


class _Features(TypedDict, total=False):
    """The settings that are present only in the runs that use their feature."""

    storage_errors: bool
    lost_disks: bool
    max_bytes: int


class Settings(_Features):
    """The Raft timeouts and options of this run. worlds/normal.toml explains each key, in its table `raft`."""

    election_ms: list[int]
    heartbeat_ms: int
    noop: bool
    max_batch: int
    snapshot_every: int
    reads: Literal["log", "read-index", "lease"]
    pre_vote: bool
    stickiness: bool
    check_quorum: bool
    window: int
    follower_reads: bool
    apply_ms: int
    chunks: int


class Boot(NamedTuple):
    """The settings and the disk of a node that is starting.

    The harness has reset the node's state machine to the snapshot on that disk, so the node must apply any later
    entries again.
    """

    node: int
    now: int
    first_members: list[int]
    variant: str | None
    seed: int
    raft: Settings
    options: dict[str, Any]
    disk: Disk

    def has_variant(self, name: str) -> bool:
        """Whether the node is to run this variant, alone or in a combination such as `a+b`."""
        return name in (self.variant or "").split("+")


class Refusal(Exception):
    """Raised by a node that refuses to start from its disk. The node then stays down."""


class Node(ABC):
    """A Raft server, from one start until its next crash. If it raises an exception, the run fails the check
    `node-panic`.

    Runs must be repeatable. So a node must not use the real clock, threads, or randomness that does not come from
    `Boot.seed`. Nor may it depend on the order of a set of strings, which differs between Python processes.

    Each kind of input calls one method, which does nothing by default. One such call is a step. The node reports
    its actions to `self.out`. The operator, named below, is the simulated administrator of the cluster.
    """

    def __init__(self, boot: Boot, out: Turn) -> None:
        self.out = out
        self.now = boot.now
        """The time of the current input, in milliseconds on this node's simulated clock."""

    @abstractmethod
    def status(self) -> Status:
        """Returns the node's current state. It is called after the node starts, and after each input."""

    def timer(self) -> None:
        """Called when the deadline that `status` last returned has passed."""

    def synced(self) -> None:
        """Called when the oldest unfinished `Turn.sync` has completed."""

    def message(self, sender: int, message: Any) -> None:
        """Called when a message from another node arrives. It may be late, or a duplicate."""

    def request(self, command: Command) -> None:
        """Called with a client's command. The node may answer it, redirect it, or ignore it, since clients retry."""

    def add(self, server: int) -> None:
        """The operator asks to add this server as a voter."""

    def remove(self, server: int) -> None:
        """The operator asks to remove a voter."""

    def reshape(self, voters: list[int], learners: list[int]) -> None:
        """The operator asks to change the configuration to exactly these voters and learners."""

    def transfer(self, server: int) -> None:
        """The operator asks the leader to transfer leadership to this server."""

    def disconnected(self, peer: int) -> None:
        """Called when the connection to this peer has broken. The last messages that were sent on it may be lost."""

    def stall(self, one_in: int, longest_ms: int) -> None:
        """Asks a node that schedules tasks of its own to delay one task step in `one_in`, by up to `longest_ms`.

        If `one_in` is 0, the node should stop doing so, and resume all delayed tasks.
        """
