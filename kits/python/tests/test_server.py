"""Plays the harness's side of a conversation with `serve`, and checks the answers and what reaches the nodes."""

import io
import json
import unittest
from typing import Any
from unittest import mock

from raft_mutants import Boot, Command, Disk, Entry, Node, Note, Snapshot, Status, Turn, serve

Call = dict[str, Any]
ABOUT = {"name": "test", "config_rule": "on_append"}
BEGIN = {"begin": {"traced": False}}
EMPTY_DISK: Call = {"term": 0, "vote": None, "snapshot": None, "entries": [], "note": None}


def boot(node: int, **disk: Any) -> Call:
    world = {"first_members": [0, 1], "variant": "hasty", "raft": {"heartbeat_ms": 50}, "options": {"batch": True}}
    return {"boot": {"node": node, "now": 40, "seed": 9, "disk": EMPTY_DISK | disk, "a_later_key": 1, **world}}


def step(node: int, kind: str, arguments: Call | None = None, now: int = 50) -> Call:
    return {"step": {"node": node, "now": now, "input": {kind: arguments or {}}}}


def converse(start: type[Node], *calls: Call) -> list[Any]:
    lines = io.TextIOWrapper(io.BytesIO("".join(json.dumps(call) + "\n" for call in calls).encode()))
    with mock.patch("sys.stdin", lines), mock.patch("sys.stdout", io.StringIO()) as output:
        serve(ABOUT, start)
    return [json.loads(line) for line in output.getvalue().splitlines()]


class Idle(Node):
    def status(self) -> Status:
        return Status("follower", 0)


class Sender(Idle):
    def timer(self) -> None:
        self.out.send(1, ("ping", self.now))


class Conversation(unittest.TestCase):
    def test_the_greeting_adds_the_protocol_and_the_level(self) -> None:
        answers = converse(Idle, {"hello": {"protocol": 1}}, BEGIN)
        self.assertEqual(answers, [{"protocol": 1, "level": "storage", "runs_at_once": 16, **ABOUT}, {"ready": {}}])

    def test_the_answers_to_the_calls_of_one_read_are_flushed_together(self) -> None:
        line = json.dumps(BEGIN).encode() + b"\n"
        with mock.patch("sys.stdin") as calls, mock.patch("sys.stdout") as output:
            calls.buffer.read1.side_effect = [line * 2 + line[:5], line[5:], b""]
            serve(ABOUT, Idle)
        ready = '{"ready":{}}\n'
        flushed = [mock.call.write(ready * 2), mock.call.flush(), mock.call.write(ready), mock.call.flush()]
        self.assertEqual(output.method_calls, flushed)

    def test_runs_with_different_numbers_keep_their_own_messages(self) -> None:
        calls = [BEGIN, boot(0), step(0, "timer")]
        second = [{name: {**body, "run": 1} for name, body in call.items()} for call in calls]
        answers = converse(Sender, *(call for pair in zip(calls, second, strict=True) for call in pair))
        self.assertEqual([answer["out"][0]["send"]["body"] for answer in answers[4:]], [0, 0])

    def test_a_turn_has_the_status_and_only_the_items_of_its_own_step(self) -> None:
        class Leader(Node):
            def timer(self) -> None:
                self.out.apply(self.now)

            def status(self) -> Status:
                return Status("leader", 7, self.now - 40)

        self.assertEqual(
            converse(Leader, BEGIN, boot(0), step(0, "timer", now=50), step(0, "timer", now=60))[1:],
            [
                {"out": [], "role": "leader", "commit": 7, "deadline": 0},
                {"out": [{"apply": 50}], "role": "leader", "commit": 7, "deadline": 10},
                {"out": [{"apply": 60}], "role": "leader", "commit": 7, "deadline": 20},
            ],
        )

    def test_a_new_run_numbers_its_messages_afresh_and_may_be_traced(self) -> None:
        run = [boot(0), step(0, "timer")]
        answers = converse(Sender, BEGIN, *run, {"begin": {"traced": True}}, *run)
        plain = {"to": 1, "body": 0, "promise": None}
        self.assertEqual(answers[2]["out"], [{"send": plain}])
        self.assertEqual(answers[5]["out"], [{"send": {**plain, "kind": "('ping',", "text": "('ping', 50)"}}])


class Inputs(unittest.TestCase):
    COMMAND: Command = {
        "number": 128, "operation": "put", "key": 2, "value": 64, "expected": 0, "client": 0, "sequence": 1,
    }  # fmt: skip
    ALL: dict[str, Call] = {
        "timer": {},
        "synced": {},
        "add": {"server": 3},
        "remove": {"server": 2},
        "reshape": {"voters": [0, 1], "learners": [2]},
        "transfer": {"server": 1},
        "disconnected": {"peer": 1},
        "stall": {"one_in": 24, "longest_ms": 400},
    }

    def test_each_input_reaches_its_method(self) -> None:
        for kind, arguments in self.ALL.items():
            with self.subTest(kind), mock.patch.object(Idle, kind) as method:
                converse(Idle, BEGIN, boot(0), step(0, kind, arguments))
                method.assert_called_once_with(**arguments)
        with mock.patch.object(Idle, "request") as request:
            converse(Idle, BEGIN, boot(0), step(0, "request", dict(self.COMMAND)))
        request.assert_called_once_with(self.COMMAND)

    def test_a_node_ignores_the_inputs_that_it_has_no_method_for(self) -> None:
        steps = [step(0, kind, arguments) for kind, arguments in self.ALL.items()]
        answers = converse(Idle, BEGIN, boot(0), *steps, step(0, "request", dict(self.COMMAND)))
        self.assertEqual(answers[2:], [{"out": [], "role": "follower", "commit": 0, "deadline": None}] * 9)

    def test_a_message_reaches_its_recipient_each_time_that_it_is_delivered(self) -> None:
        received = []

        class Peer(Sender):
            def __init__(self, boot: Boot, out: Turn) -> None:
                super().__init__(boot, out)
                self.id = boot.node

            def message(self, sender: int, message: Any) -> None:
                received.append((self.id, sender, message))

        delivery = step(1, "message", {"from": 0, "body": 1})
        converse(Peer, BEGIN, boot(0), boot(1), step(0, "timer", now=50), step(0, "timer", now=60), delivery, delivery)
        self.assertEqual(received, [(1, 0, ("ping", 60))] * 2)


class Restarts(unittest.TestCase):
    def test_a_new_node_starts_from_the_writes_that_the_harness_says_have_survived(self) -> None:
        boots: list[Boot] = []
        snapshot, kept, lost = Snapshot(4, 1, data=b"state"), Entry(5, 2, 128, b"kept"), Entry(6, 2, 129, b"lost")

        class Writer(Idle):
            def __init__(self, boot: Boot, out: Turn) -> None:
                super().__init__(boot, out)
                boots.append(boot)

            def timer(self) -> None:
                self.out.write(Note("first"), snapshot, kept, lost)

        # The harness names each write by its position among all writes. The `Note` is at position 0, which must not be
        # mistaken for a disk without a `Note`.
        restart = boot(1, term=2, vote=0, note=0, snapshot={"data": 1}, entries=[{"data": 2}])
        converse(Writer, BEGIN, boot(1), step(1, "timer"), restart)
        self.assertEqual([start.disk for start in boots], [Disk(0, None, None, [], None), Disk(2, 0, snapshot, [kept], "first")])
        self.assertEqual(boots[1][:-1], (1, 40, [0, 1], "hasty", 9, {"heartbeat_ms": 50}, {"batch": True}))

    def test_steps_go_to_the_new_node_and_not_to_the_one_that_crashed(self) -> None:
        class Counter(Node):
            steps = 0

            def timer(self) -> None:
                self.steps += 1

            def status(self) -> Status:
                return Status("follower", self.steps)

        timer = step(0, "timer")
        answers = converse(Counter, BEGIN, boot(0), timer, timer, boot(0), timer)
        self.assertEqual([answer["commit"] for answer in answers[1:]], [0, 1, 2, 0, 1])


class Panics(unittest.TestCase):
    def test_an_exception_in_a_step_is_a_panic_with_its_place_and_the_conversation_goes_on(self) -> None:
        class Fragile(Idle):
            def timer(self) -> None:
                self.out.sync()
                raise ValueError('a "bad" value')

        _, _, panic, restarted = converse(Fragile, BEGIN, boot(0), step(0, "timer"), boot(0))
        self.assertEqual(panic["out"], [])
        self.assertRegex(panic["panic"], r"""^ValueError\('a "bad" value'\) at test_server\.py:\d+$""")
        self.assertEqual(restarted, {"out": [], "role": "follower", "commit": 0, "deadline": None})

    def test_an_exception_in_a_start_or_in_the_status_is_a_panic_too(self) -> None:
        for method in "__init__", "status":
            with self.subTest(method), mock.patch.object(Idle, method, side_effect=KeyError(7)):
                self.assertIn("KeyError(7)", converse(Idle, BEGIN, boot(0))[1]["panic"])
