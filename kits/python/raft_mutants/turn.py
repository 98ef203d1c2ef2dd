"""How a node reports its actions to the harness. The JSON is built with f-strings, which halves the time per input."""

import json
from collections.abc import Callable
from typing import Any, Literal

from .disk import Ballot, Cut, Entry, Membership, Snapshot, Trim, Write


Result = dict[Literal["read", "replaced", "swapped"], int]
"""`{"read": value}` for a get, `{"swapped": True or False}` for a compare-and-swap, and otherwise `{"replaced": 0}`."""

StorageCall = Literal["write", "sync", "read", "save_snapshot", "load_snapshot"]


class StorageError(OSError):
    """The error of a call on a node's storage. A node that lets it escape has stopped on purpose, and is restarted."""


def ranked_term(term: int, candidate: int) -> int:
    """Combines a term and a candidate into one term, for a Raft that allows several leaders in one term."""
    return 1 << 31 | term << 4 | candidate


class Promise(str):
    """Tells the harness what a message commits its sender to: a term, a vote, or having stored the log up to an
    index.

    Promises are optional. The harness cannot read messages, so it needs them to check, for example, that a vote was
    on disk before it was sent.
    """

    @classmethod
    def term(cls, term: int) -> "Promise":
        """The sender has reached this term."""
        return cls(f'{{"term":{term}}}')

    @classmethod
    def vote(cls, term: int, candidate: int) -> "Promise":
        """The sender votes for this candidate in this term."""
        return cls(f'{{"vote":{{"term":{term},"candidate":{candidate}}}}}')

    @classmethod
    def ack(cls, term: int, position: int) -> "Promise":
        """The sender's log matches the log of this term's leader, up to and including the index `position`."""
        return cls(f'{{"ack":{{"term":{term},"index":{position}}}}}')


class Turn:
    """Collects a node's actions while it handles one input.

    The harness then carries them out in order, and may crash the node between any two actions.
    """

    def __init__(self, describe: Callable[[Any], str] | None) -> None:
        self._describe = describe
        self.items: list[str] = []
        self.failing: dict[str, list[StorageCall]] = {"always": [], "once": []}
        """The calls that fail on the storage of the node that is taking this step."""
        self.kept: list[Any] = []
        """Every message, entry, snapshot and note of this run. The harness is given only their positions in this
        list.
        """

    def send(self, to: int, message: Any, promise: Promise | None = None) -> None:
        """Sends a message, which may be lost, delayed or duplicated. The optional `promise` tells the harness which
        term, vote or stored entries the message commits this node to.
        """
        words = ""
        if self._describe:
            text = self._describe(message)
            words = f',"kind":{json.dumps(text.partition(" ")[0])},"text":{json.dumps(text)}'
        body = self._keep(message)
        self.items.append(f'{{"send":{{"to":{to},"body":{body},"promise":{promise or "null"}{words}}}}}')

    def write(self, *writes: Write) -> None:
        """Writes to the disk atomically: a crash keeps all of these writes or none. A later `sync` makes them
        durable.
        """
        self.items.append(f'{{"write":[{",".join(map(self._word, writes))}]}}')

    def sync(self) -> None:
        """Starts making all earlier writes durable. `Node.synced` is called when that is complete."""
        self.items.append('{"sync":{}}')

    def apply(self, position: int) -> None:
        """Applies the entry at this index to the node's state machine. Entries without a client command may be
        skipped.
        """
        self.items.append(f'{{"apply":{position}}}')

    def answer(self, command: int) -> None:
        """Replies to the client that sent the command with this number.

        The harness takes the result from this node's state machine. A get need not have gone through the log, and
        then returns the key's current value.
        """
        self.items.append(f'{{"answer":{command}}}')

    def reply(self, command: int, result: Result) -> None:
        """Answers a client with a result from your own state machine. The checks then judge what your code answered."""
        self._add("reply", {"command": command, "result": result})

    def broken(self, rule: str, detail: str) -> None:
        """Reports that a rule of your own is broken, which fails the run with the check `own-rule`."""
        self._add("broken", {"rule": rule, "detail": detail})

    def storage_call(self, call: StorageCall) -> None:
        """Raises `StorageError` if the call on the node's storage that is beginning must fail.

        If a sync fails, its writes are gone for good. So hold writes back until their sync has got past this.
        """
        if call in self.failing["once"]:
            self.failing["once"].remove(call)
        elif call not in self.failing["always"]:
            return
        raise StorageError("simulated storage error")

    def redirect(self, command: int, leader: int | None) -> None:
        """Tells the client that sent this command to try `leader` instead. Pass None if no leader is known."""
        self._add("redirect", {"command": command, "leader": leader})

    def lease(self, until: int) -> None:
        """Reports a read lease: until this time, the node would answer reads without contacting other nodes."""
        self._add("lease", {"until": until})

    def configured(self, members: Membership) -> None:
        """Reports the configuration that the node now uses to count quorums."""
        self._add("configured", _members(members))

    def digested(self, position: int, digest: int) -> None:
        """Reports a hash of your own state machine, if you run one, after it has applied the entry at this index.

        The hash must be below 2**64. The run fails if two nodes report different hashes for one index.
        """
        self._add("digested", {"index": position, "digest": digest})

    def _add(self, kind: str, body: dict[str, Any]) -> None:
        self.items.append(json.dumps({kind: body}))

    def _keep(self, thing: Any) -> int:
        self.kept.append(thing)
        return len(self.kept) - 1

    def _word(self, write: Write) -> str:
        if isinstance(write, Entry):
            place = f'"index":{write.position},"term":{write.term},"data":{self._keep(write)}'
            return f'{{"entry":{{{place},"payload":{_payload(write.payload)}}}}}'
        if isinstance(write, Ballot):
            return json.dumps({"ballot": write._asdict()})
        if isinstance(write, Cut):
            return f'{{"cut":{{"from":{write.start}}}}}'
        if isinstance(write, Trim):
            return f'{{"trim":{{"through":{write.through}}}}}'
        if isinstance(write, Snapshot):
            body = {
                "index": write.position,
                "term": write.term,
                "members": write.members and _members(write.members),
                "keeps_log": write.keeps_log,
                "data": self._keep(write),
            }
            return json.dumps({"install" if write.installed else "snapshot": body})
        return f'{{"note":{self._keep(write.data)}}}'


def _members(members: Membership) -> dict[str, Any]:
    return {"voters": members.voters, "outgoing": members.outgoing, "learners": members.learners}


def _payload(payload: int | Membership | None) -> str:
    if isinstance(payload, Membership):
        members = _members(payload)
        third = {"three_way": {"membership": members, "third": payload.third}}
        return json.dumps(third if payload.third else {"membership": members})
    return '{"noop":{}}' if payload is None else f'{{"command":{payload}}}'
