"""`Turn` reports a node's actions in JSON that it builds by hand. These tests compare it with docs/protocol.md."""

import json
import unittest
from typing import Any

from raft_mutants import Ballot, Cut, Entry, Membership, Note, Promise, Snapshot, Trim, Turn


def items(turn: Turn) -> list[Any]:
    return [json.loads(item) for item in turn.items]


class Messages(unittest.TestCase):
    def test_a_message_is_kept_and_only_its_number_is_sent(self) -> None:
        turn, first, second = Turn(None), object(), object()
        turn.send(1, first)
        turn.send(2, second)
        sends = [item["send"] for item in items(turn)]
        self.assertEqual(sends, [{"to": 1, "body": 0, "promise": None}, {"to": 2, "body": 1, "promise": None}])
        self.assertEqual(turn.kept, [first, second])

    def test_each_promise_has_the_protocols_form(self) -> None:
        turn = Turn(None)
        for promise in Promise.term(3), Promise.vote(3, 0), Promise.ack(3, 7):
            turn.send(1, "message", promise)
        self.assertEqual(
            [item["send"]["promise"] for item in items(turn)],
            [{"term": 3}, {"vote": {"term": 3, "candidate": 0}}, {"ack": {"term": 3, "index": 7}}],
        )

    def test_a_traced_message_has_a_kind_and_a_text_that_fits_on_one_line(self) -> None:
        turn, text = Turn(str), 'append "quoted"\\\nand a second line'
        turn.send(1, text)
        self.assertEqual(items(turn), [{"send": {"to": 1, "body": 0, "promise": None, "kind": "append", "text": text}}])
        self.assertNotIn("\n", turn.items[0])


class Writes(unittest.TestCase):
    def test_the_writes_of_one_call_are_one_item_so_that_a_crash_cannot_part_them(self) -> None:
        turn = Turn(None)
        turn.write(Ballot(3, None), Cut(7), Trim(2))
        turn.write(Ballot(3, 0))
        self.assertEqual(
            items(turn),
            [
                {"write": [{"ballot": {"term": 3, "vote": None}}, {"cut": {"from": 7}}, {"trim": {"through": 2}}]},
                {"write": [{"ballot": {"term": 3, "vote": 0}}]},
            ],
        )

    def test_an_entry_holds_a_no_op_a_command_or_a_configuration(self) -> None:
        turn = Turn(None)
        turn.write(Entry(5, 2), Entry(6, 2, 0), Entry(7, 3, Membership([0, 1], outgoing=[0], learners=[2])))
        members = {"voters": [0, 1], "outgoing": [0], "learners": [2]}
        self.assertEqual(
            [write["entry"] for write in items(turn)[0]["write"]],
            [
                {"index": 5, "term": 2, "data": 0, "payload": {"noop": {}}},
                {"index": 6, "term": 2, "data": 1, "payload": {"command": 0}},
                {"index": 7, "term": 3, "data": 2, "payload": {"membership": members}},
            ],
        )

    def test_a_snapshot_from_another_node_is_an_install(self) -> None:
        turn = Turn(None)
        turn.write(Snapshot(7, 3, keeps_log=True), Snapshot(9, 4, Membership([1]), installed=True))
        members = {"voters": [1], "outgoing": [], "learners": []}
        self.assertEqual(
            items(turn)[0]["write"],
            [
                {"snapshot": {"index": 7, "term": 3, "members": None, "keeps_log": True, "data": 0}},
                {"install": {"index": 9, "term": 4, "members": members, "keeps_log": False, "data": 1}},
            ],
        )

    def test_a_note_may_hold_what_json_cannot(self) -> None:
        turn = Turn(None)
        turn.write(Note({b"bytes"}))
        self.assertEqual(items(turn), [{"write": [{"note": 0}]}])
        self.assertEqual(turn.kept, [{b"bytes"}])


class OtherItems(unittest.TestCase):
    def test_they_are_reported_in_the_order_in_which_they_happened(self) -> None:
        turn = Turn(None)
        turn.sync()
        turn.apply(7)
        turn.answer(128)
        turn.redirect(129, None)
        turn.redirect(130, 0)
        turn.lease(900)
        turn.configured(Membership([0, 1]))
        turn.digested(7, 2**64 - 1)
        self.assertEqual(
            items(turn),
            [
                {"sync": {}},
                {"apply": 7},
                {"answer": 128},
                {"redirect": {"command": 129, "leader": None}},
                {"redirect": {"command": 130, "leader": 0}},
                {"lease": {"until": 900}},
                {"configured": {"voters": [0, 1], "outgoing": [], "learners": []}},
                {"digested": {"index": 7, "digest": 2**64 - 1}},
            ],
        )
