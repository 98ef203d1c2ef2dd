"""Simulated replacements for the clock, the randomness and the files that PySyncObj uses.

The library has no settings for these, so `surround` overwrites the global names in the library's modules.
"""

import io
import logging
import pickle
import random
from types import SimpleNamespace
from typing import Any

from pysyncobj import journal, serializer, syncobj
from raft_mutants import Ballot, Boot, Cut, Entry, Membership, Note, Snapshot, Turn

Record = tuple[bytes, int, int]
"""A log entry as the library stores it: the command, the index and the term."""

REGULAR, MEMBERSHIP = 0, 2
READS_IN_NO_TIME = 200
STORES_BALLOT = hasattr(journal.FileJournal, "setCurrentTerm")


class Host:
    """The simulated clock, randomness and files of one node, from its start until its next crash.

    All nodes share the library's patched globals. Those use `Host.running`, the host of the node that is handling
    an input.
    """

    running: "Host"

    def __init__(self, boot: Boot, out: Turn) -> None:
        self.out, self.disk, self.dice = out, boot.disk, random.Random(boot.seed)
        self.now, self.reads = boot.now, 0
        self.files = {"dump": boot.disk.snapshot.data} if boot.disk.snapshot else {}
        self.members: set[int] = set()
        self.library: Any = None
        self.journal: Journal | None = None
        """A ready-made journal for the library to use. If this is None, a plain `Journal` is created for it."""
        self.ballot = Ballot(boot.disk.term, boot.disk.vote)

    def enter(self, now: int) -> None:
        Host.running, self.now, self.reads = self, max(now, self.now), 0

    def show_ballot(self) -> None:
        """Reports the node's term and vote to the harness, if the library's version does not store them on disk
        itself.

        They are then read from the library's memory, and written to the simulated disk whenever they have changed.
        """
        if not STORES_BALLOT and self.library:
            ballot = Ballot(self.library.raftCurrentTerm, self.library._SyncObj__votedForNodeId)
            if ballot != self.ballot:
                self.ballot = ballot
                self.out.write(ballot)

    def clock(self) -> float:
        """Returns the node's time in seconds.

        The library may busy-wait for time to pass, which would never end if the clock stood still during an input. So
        after `READS_IN_NO_TIME` reads for one input, each further read advances the clock by a millisecond.
        """
        self.reads += 1
        self.now += self.reads > READS_IN_NO_TIME
        return self.now / 1000


class Command(bytes):
    """The bytes of a log entry, with a `payload` that tells the harness what the entry means.

    A membership entry names only one server, so only the leader that creates it knows the resulting configuration.
    The payload is therefore set on the leader, and travels with the bytes to the followers.
    """

    payload: int | Membership | None


def described(command: bytes) -> Command:
    if isinstance(command, Command):
        return command
    new = Command(command)
    if command[0] == MEMBERSHIP:
        new.payload = Membership(sorted(Host.running.members))
    else:
        new.payload = pickle.loads(command[1:])[1][0] if command[0] == REGULAR else None
    return new


class Journal(journal.FileJournal):  # type: ignore[misc]
    """The library's file journal, extended to report each change to the harness as a write to the simulated disk."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        for entry in Host.running.disk.entries:
            super().add(entry.data, entry.position, entry.term)

    def add(self, command: bytes, position: int, term: int) -> None:
        command = described(command)
        Host.running.show_ballot()
        super().add(command, position, term)
        Host.running.out.write(Entry(position, term, command.payload, command))

    def clear(self) -> None:
        super().clear()
        Host.running.out.write(Cut(1))

    def deleteEntriesFrom(self, place: int) -> None:
        Host.running.show_ballot()
        Host.running.out.write(Cut(self[place][1]))
        super().deleteEntriesFrom(place)


class MappedFile(bytearray):
    def __init__(self, _name: str, defaultContent: bytes) -> None:
        super().__init__(defaultContent)

    def read(self, offset: int, size: int) -> bytes:
        return bytes(self[offset : offset + size])

    def write(self, offset: int, data: bytes) -> None:
        self[offset : offset + len(data)] = data


class MetaFile:
    def __init__(self, _name: str) -> None:
        pass

    def getMeta(self) -> dict[str, Any]:
        """Returns the library's stored metadata.

        The term and the vote are stored twice: in the library's own metadata, which the harness cannot read
        (`disk.note`), and as the disk's hard state. They are taken from the hard state, so that the library restarts
        from the same values that the harness checks.
        """
        disk = Host.running.disk
        meta = dict(disk.note or {})
        if "currentTerm" in meta:
            meta.update(currentTerm=disk.term, votedForNodeId=disk.vote)
        return meta

    def storeMeta(self, meta: dict[str, Any]) -> None:
        ballot = [Ballot(meta["currentTerm"], meta["votedForNodeId"])] if "currentTerm" in meta else []
        Host.running.out.write(*ballot, Note(dict(meta)))


class NewFile(io.BytesIO):
    def __init__(self, name: str) -> None:
        self.name = name

    def close(self) -> None:
        if not self.closed:
            Host.running.files[self.name] = self.getvalue()
        super().close()

    def __del__(self) -> None:
        """Does nothing. The inherited method would call `close`, and so save the partial file of an abandoned
        snapshot transfer.
        """


def open_file(name: str, mode: str) -> io.BytesIO:
    return io.BytesIO(Host.running.files[name]) if mode == "rb" else NewFile(name)


def write_dump(name: str, dump: tuple[Record, Record, Any]) -> None:
    Host.running.files[name] = pickle.dumps(dump)


def read_dump(name: str) -> Any:
    return pickle.loads(Host.running.files[name])


def replace_dump(draft: str, name: str) -> None:
    """Replaces the library's atomic rename of a finished snapshot file, and reports the snapshot to the harness.

    For a snapshot that came from the leader, the same write also clears the log. The library would discard the old
    journal anyway if it restarted from this snapshot.
    """
    host, is_own = Host.running, draft == name + ".tmp"
    dump = host.files[name] = host.files.pop(draft)
    (_, position, term), _, _ = pickle.loads(dump)
    snapshot = Snapshot(position, term, installed=not is_own, keeps_log=True, data=dump)
    host.out.write(*([] if is_own else [Cut(1)]), snapshot)


def surround() -> None:
    logging.disable()
    journal.ResizableFile, journal.MetaStorer = MappedFile, MetaFile
    syncobj.createJournal = lambda name: Journal(name) if Host.running.journal is None else Host.running.journal
    serializer.open, serializer.atomicReplace = open_file, replace_dump
    syncobj.os = SimpleNamespace(path=SimpleNamespace(isfile=lambda name: name in Host.running.files))
    syncobj.monotonicTime = lambda: Host.running.clock()
    syncobj.random = SimpleNamespace(random=lambda: Host.running.dice.random())
    syncobj.createPoller = lambda _: SimpleNamespace(poll=lambda _: None)
    syncobj.PIPE_NOTIFIER_ENABLED = False
