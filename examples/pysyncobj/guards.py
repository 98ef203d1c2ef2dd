"""What an application can do to avoid PySyncObj's defects. The option `avoid_defects` switches these guards on.

A run that fails on a known defect says little about anything else. So each guard is a workaround for a defect that
examples/README.md names. The guards work from outside the library: in the transport, in the journal (the library's
word for the log), in the functions that write and read the dump (its word for a snapshot), or by choosing when to
pass on a membership change.

A guard uses only what its own node knows. The harness is still told all that the library writes, sends and applies.
"""

import pickle
from collections.abc import Iterator
from typing import Any

from pysyncobj import journal
from pysyncobj.node import Node as Peer
from raft_mutants import Boot, Trim

from surroundings import MEMBERSHIP, Host, Journal, Record, read_dump, write_dump

Message = dict[str, Any]
Dump = tuple[Record, Record, set[Peer]]
"""The last entry that a dump covers, the entry before that one, and the members."""


def changes(log: list[Record]) -> Iterator[tuple[int, bool, Peer]]:
    """For each membership change among these entries: its index, whether it adds a server, and that server."""
    for command, position, _ in log:
        if command[0] == MEMBERSHIP:
            kind, _, server = pickle.loads(command[1:])
            yield position, kind == "add", server


def safe_commit(commit: int, applied: int, log: list[Record]) -> int:
    """Lowers a commit index that falls between two unapplied membership changes of the same server. This avoids the
    library's defect `reapplied-change`.

    The library carries out a change when it appends it, and again when it applies it. So applying "remove x" undoes
    a later "add x", until that is applied too. The node therefore waits until it can apply both in one tick.
    """
    waiting = [(position, server) for position, _, server in changes(log) if position > applied]
    for position, server in reversed(waiting):
        if position <= commit and any(later > commit and other == server for later, other in waiting):
            commit = position - 1
    return commit


class SafeJournal(Journal):
    """A journal that keeps its last entries if the process is killed during a compaction."""

    def __init__(self, name: str) -> None:
        """Finishes an interrupted compaction before the library starts, to avoid its defect `unfinished-compaction`.

        The library writes a snapshot in one tick and shortens the journal (its log) in the next. If it starts from a
        journal that has not been shortened yet, it throws the whole journal away.
        """
        super().__init__(name)
        if "dump" in Host.running.files:
            last, previous, _ = read_dump("dump")
            if self.term_at(last[1]) == last[2] and previous[1] > self[0][1]:
                self.deleteEntriesTo(previous[1] - self[0][1])

    def deleteEntriesTo(self, place: int) -> None:
        """Removes the first `place` entries atomically, which avoids the defect `torn-compaction`.

        The library's own method empties the file and then fills it again, so a crash in between loses entries. On a
        real disk, write the remaining entries to a new file and rename it over the old one. The simulated disk's
        equivalent of that is a single write.
        """
        remaining = self[place:]
        journal.FileJournal.clear(self)
        for record in remaining:
            journal.FileJournal.add(self, *record)
        Host.running.out.write(Trim(remaining[0][1] - 1))

    def getRaftCommitIndex(self) -> int:
        """Returns the commit index that the library starts with.

        The library applies the entries up to that index at once, so the index is first lowered by `safe_commit`.
        """
        applied = read_dump("dump")[0][1] if "dump" in Host.running.files else 1
        return safe_commit(super().getRaftCommitIndex(), applied, self[:])

    def term_at(self, position: int) -> int | None:
        """The term of the entry at this index of the log, or None if the journal has no such entry."""
        is_there = len(self) > 0 and self[0][1] <= position <= self[-1][1]
        return int(self[position - self[0][1]][2]) if is_there else None

    def covers(self, position: int, term: int) -> bool:
        """Whether this node has the leader's entry with this index and term.

        An entry that has been compacted away counts too: it was committed, so every leader has the same entry.
        """
        return bool(position < self[0][1]) or self.term_at(position) == term


class Guards:
    """The workarounds of one node, and the state that they keep from the node's start until its next crash."""

    def __init__(self, boot: Boot) -> None:
        self.own, self.journal = Peer(boot.node), SafeJournal("journal")
        self.first_members = {Peer(member) for member in boot.first_members}
        self.chunks: dict[int, list[Message]] = {}
        """The chunks received so far of each unfinished snapshot, keyed by the sender's id."""
        self.changing_in_term: int | None = None
        """The term in which this node, as leader, accepted a membership change that has not finished. Otherwise
        None.
        """

    def members(self, position: int | None = None) -> set[Peer]:
        """The members as of this index of the log, or as of the log's end.

        Starting the library with the members as of the log's end avoids its defect `restart-forgets-change`.
        By itself, the library takes up a change that it finds in its log only when it applies that change.
        """
        members, start = set(self.first_members), 0
        if "dump" in Host.running.files:
            (_, start, _), _, members = read_dump("dump")
        for index, adds, server in changes(self.journal[:]):
            if start < index and (position is None or index <= position):
                (members.add if adds else members.discard)(server)
        return members

    def write_dump(self, name: str, dump: Dump) -> None:
        """Stores a snapshot with the members as of the snapshot's last entry, which avoids the library's defect
        `dump-takes-later-change`.

        The library would store its latest members, even if they come from a later, uncommitted change.
        """
        last, previous, _ = dump
        write_dump(name, (last, previous, self.members(last[1])))

    def read_dump(self, name: str) -> Dump:
        """Reads a snapshot for the library.

        If the library will keep the journal, because the journal begins with the snapshot's last two entries, the
        members that are returned also include the journal's later membership changes.
        """
        last, previous, members = read_dump(name)
        keeps_journal = self.journal[:2] == [previous, last]
        return last, previous, self.members() if keeps_journal else members

    def begin_change(self, term: int) -> bool:
        """Says whether the leader may start a membership change, and if so notes that one is in progress.

        The library would accept a second change before the first has committed (its defect `concurrent-changes`), so
        this method allows only one at a time.

        There is no need to wait for a change of an earlier term. The library refuses changes until the leader has
        committed an entry of its own term, and that commits all the earlier entries in its log.
        """
        is_free = self.changing_in_term != term
        self.changing_in_term = term
        return is_free

    def end_change(self, term: int) -> None:
        """Notes that the library has applied or refused the change that it was given in this term, so another may
        start.
        """
        if self.changing_in_term == term:
            self.changing_in_term = None

    def admits_stranger(self, message: Message, has_leader: bool) -> bool:
        """Says whether to accept a message from a server that is not a known member. The library's own
        transport never does, so a node could refuse its new leader for ever (the defect `refused-leader`).

        That server may have been added while this node was away, so its AppendEntries is always accepted (section
        4.1 of the Raft dissertation). It may also have been removed without being told, and then it starts
        elections for ever. So its RequestVote is accepted only if there is no leader, and its log is at least as up
        to date as this node's.
        """
        if message["type"] == "request_vote":
            _, position, term = self.journal[-1]
            return not has_leader and (message["last_log_term"], message["last_log_index"]) >= (term, position)
        return bool(message["type"] == "append_entries")

    def hasten_refusal(self, message: Message) -> Message:
        """Changes a follower's rejection of AppendEntries, so that it asks for every entry that the follower has
        not applied.

        This avoids the library's defect `endless-refusals`. The leader goes back by one entry for each rejection, and
        starts again from the follower's last entry whenever a later AppendEntries is rejected too. If several are in
        flight at once, the leader may never get back far enough.
        """
        if message.get("reset"):
            return {**message, "next_node_idx": min(message["next_node_idx"], Host.running.library.raftLastApplied + 1)}
        return message

    def screen(self, sender: int, message: Message) -> list[Message]:
        """Filters a message that has arrived. Returns the messages to give to the library in its place, which may
        be none.
        """
        if "serialized" in message:
            return self.whole_snapshot(sender, message)
        if "entries" in message and message["prevLogIdx"] is not None:
            return self.new_entries(message)
        if message["type"] == "response_vote" and self.own not in self.members():
            # `admits_stranger` lets a new server receive votes before its own log has the entry that adds it. Drop
            # those votes. The library always counts its own vote, so this non-member could win without a real
            # majority.
            return []
        return [message]

    def whole_snapshot(self, sender: int, message: Message) -> list[Message]:
        """Holds back a snapshot's chunks until the last has come, and drops a snapshot whose last entry this node
        has.

        Holding back avoids the defect `chunk-commits`. In the library, each chunk raises the follower's commit index,
        although its log may not match the leader's. Entries are applied only at the next tick, so if all the chunks
        are delivered together, the snapshot has replaced that log by then.

        Dropping avoids the defect `old-snapshot`, in which the library installs such a snapshot and loses the entries
        after it. Dropping does not block the leader, which does not wait for an answer to a snapshot,
        and goes on to send the entries after it.
        """
        if not message["serialized"]:  # The leader is still writing its snapshot, and sent only a commit index.
            return [{**message, "commit_index": 0}]
        _, is_first, is_last = message["serialized"]
        if is_first:
            self.chunks[sender] = []
        if sender not in self.chunks:
            return []
        self.chunks[sender].append(message)
        if not is_last:
            return []
        chunks = self.chunks.pop(sender)
        (_, position, term), _, _ = pickle.loads(b"".join(chunk["serialized"][0] for chunk in chunks))
        return [] if self.journal.covers(position, term) else chunks

    def new_entries(self, message: Message) -> list[Message]:
        """Removes from an AppendEntries the entries that the follower already has (see the defect `repeated-append`).

        The library truncates its log after the request's previous entry even if nothing conflicts, and then writes
        the entries again. If it is killed in between, it has lost entries that it had acknowledged.

        The request's commit index is also lowered by `safe_commit`.
        """
        position, term, entries = message["prevLogIdx"], message["prevLogTerm"], message["entries"]
        if not self.journal.covers(position, term):
            return [message]
        held = 0
        while held < len(entries) and self.journal.covers(*entries[held][1:]):
            _, position, term = entries[held]
            held += 1
        _, last_position, last_term = self.journal[-1]
        if held == len(entries) and position < last_position:
            if last_term != message["term"]:
                return []  # A later AppendEntries will show whether the rest of the log conflicts.
            position, term = last_position, last_term  # This leader made the last entry, so the whole log matches.
        applied, first = Host.running.library.raftLastApplied, self.journal[0][1]
        unapplied = self.journal[applied + 1 - first : position + 1 - first] + entries[held:]
        commit = safe_commit(message["commit_index"], applied, unapplied)
        return [{**message, "prevLogIdx": position, "prevLogTerm": term, "entries": entries[held:], "commit_index": commit}]
