"""Tests of what a node reports of its own, and of its storage errors."""

import unittest

from raft_mutants import Boot, Refusal, StorageError, Turn
from test_server import BEGIN, Idle, boot, converse, step

BROKEN = {"rule": "sum", "detail": "7"}


class Own(unittest.TestCase):
    def test_a_reply_and_a_broken_rule_are_items_of_the_turn(self) -> None:
        class Store(Idle):
            def timer(self) -> None:
                self.out.reply(3, {"read": 7})
                self.out.broken(**BROKEN)

        turn = converse(Store, BEGIN, boot(0), step(0, "timer"))[-1]
        self.assertEqual(turn["out"], [{"reply": {"command": 3, "result": {"read": 7}}}, {"broken": BROKEN}])

    def test_a_broken_rule_outlives_a_refusal_to_start(self) -> None:
        class Refuser(Idle):
            def __init__(self, boot: Boot, out: Turn) -> None:
                out.sync()
                out.broken(**BROKEN)
                raise Refusal("no")

        self.assertEqual(converse(Refuser, BEGIN, boot(0))[-1], {"out": [], "broken": BROKEN, "refused": "no"})

    def test_an_error_that_escapes_is_quoted_and_keeps_a_broken_rule(self) -> None:
        class Stopper(Idle):
            def timer(self) -> None:
                self.out.broken(**BROKEN)
                self.out.storage_call("write")

        errors = step(0, "storage_errors", {"always": ["write"], "once": []})
        turn = converse(Stopper, BEGIN, boot(0), errors, step(0, "timer"))[-1]
        self.assertIn("simulated storage error", turn["panic"])
        self.assertEqual(turn["broken"], BROKEN)

    def test_an_error_that_comes_once_reaches_only_its_own_node(self) -> None:
        failed = []

        class Writer(Idle):
            def timer(self) -> None:
                try:
                    self.out.storage_call("write")
                except StorageError:
                    failed.append(self.now)

        failing = {"boot": {**boot(0)["boot"], "storage_errors": {"always": ["read"], "once": ["write"]}}}
        converse(Writer, BEGIN, failing, boot(1), step(1, "timer", now=1), step(0, "timer", now=2), step(0, "timer"))
        self.assertEqual(failed, [2])
