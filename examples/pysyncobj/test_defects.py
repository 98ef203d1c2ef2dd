"""Shows each defect of PySyncObj that nobody had reported before. The tests need only the library, and no simulator.

A test passes while its defect is there. The files are real. In `Defects`, the network is a `Transport`
that keeps messages in order, and loses those on a link that is down.
"""

import os
import pickle
import socket
import tempfile
import time
import unittest
from unittest import mock

from pysyncobj import SyncObj, SyncObjConf, replicated
from pysyncobj.journal import FileJournal
from pysyncobj.node import Node
from pysyncobj.transport import Transport


class History(SyncObj):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.items = []

    @replicated
    def add(self, item):
        self.items.append(item)


class Wire(Transport):
    def __init__(self, cluster, name):
        super().__init__(None, None, None)
        self.cluster, self.name = cluster, name

    def send(self, node, message):
        if not {self.name, node.id} & self.cluster.cut_off:
            self.cluster.mail.append((self.name, node.id, message))
        return True


class Defects(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.mail, self.cut_off, self.wires, self.nodes = [], set(), {}, {}
        for name in "abc":
            self.start(name)
        self.elect("a")

    def start(self, name):
        conf = SyncObjConf(
            autoTick=False, useFork=False, dynamicMembershipChange=True, appendEntriesPeriod=0.01,
            raftMinTimeout=3600, raftMaxTimeout=3601, connectionTimeout=3601,
            journalFile=f"{self.folder}/{name}.journal", fullDumpFile=f"{self.folder}/{name}.dump",
        )  # fmt: skip
        wire, others = Wire(self, name), [Node(other) for other in "abc" if other != name]
        self.wires[name], self.nodes[name] = wire, History(Node(name), others, conf, nodeClass=Node, transport=wire)
        for other in others:
            wire._onNodeConnected(other)

    def elect(self, name):
        """Makes this node the leader by expiring its election timer. The timeouts are so long that no other timer
        expires.
        """
        self.nodes[name]._SyncObj__raftElectionDeadline = 0
        self.settle()
        self.assertTrue(self.nodes[name]._isLeader())

    def tick(self, name):
        time.sleep(0.011)
        self.nodes[name].doTick()

    def deliver(self):
        sender, recipient, message = self.mail.pop(0)
        self.wires[recipient]._onMessageReceived(Node(sender), message)
        self.nodes[recipient].doTick()

    def settle(self):
        for name in "abc" * 5:
            self.tick(name)
            while self.mail:
                self.deliver()

    def write(self, name, *items):
        for item in items:
            self.nodes[name].add(item)
        self.settle()

    def compact(self, name):
        self.nodes[name].forceLogCompaction()
        self.settle()

    def journal(self, name):
        """The log that a restart would find on this node's disk."""
        return FileJournal(f"{self.folder}/{name}.journal")

    def members(self, name):
        return "".join(sorted([name, *(node.id for node in self.nodes[name].otherNodes)]))

    def test_the_first_chunk_of_a_snapshot_commits_a_stale_entry(self):
        self.cut_off = {"a"}
        self.write("a", "never committed")
        self.elect("b")
        self.write("b", 1, 2, 3)
        self.compact("b")
        self.cut_off = set()
        while not self.nodes["a"].items:
            self.deliver() if self.mail else self.tick("b")
        self.assertEqual(self.nodes["a"].items, ["never committed"])

    def test_a_repeated_snapshot_removes_entries_that_were_acknowledged(self):
        self.cut_off = {"c"}
        self.write("a", 1, 2, 3)
        self.compact("a")
        self.write("a", 4)
        self.cut_off = {"b"}
        # c refuses two heartbeats. Each refusal makes the leader send its snapshot, and then entry 4.
        self.tick("a")
        self.tick("a")
        self.deliver()
        self.deliver()
        for _ in range(2):
            self.deliver()
            self.tick("a")
        seen = []
        while self.mail:
            self.deliver()
            seen.append(self.nodes["c"].items[-1:])
        self.assertIn([3], seen[seen.index([4]) :])

    def test_a_leader_takes_a_second_change_before_the_first_is_committed(self):
        self.cut_off = {"a"}
        self.nodes["a"].removeNodeFromCluster(Node("b"))
        self.nodes["a"].removeNodeFromCluster(Node("c"))
        self.write("a", "on one side")
        self.elect("b")
        self.write("b", "on the other")
        self.assertEqual([self.nodes[name].items for name in "ab"], [["on one side"], ["on the other"]])

    def test_a_command_just_below_a_multiple_of_the_batch_size_cannot_be_replicated(self):
        self.write("a", "x" * (2 * 2**16 - 1000))
        self.assertEqual(len(self.nodes["b"].items), 1)
        with self.assertRaises((EOFError, pickle.UnpicklingError)):
            self.write("a", "x" * (2 * 2**16 - 30))

    def test_a_crash_during_compaction_loses_the_end_of_the_journal(self):
        journal = self.journal("other")
        for position in range(1, 6):
            journal.add(b"command", position, 1)
        with mock.patch.object(journal, "add", side_effect=SystemExit), self.assertRaises(SystemExit):
            journal.deleteEntriesTo(2)
        self.assertEqual(len(self.journal("other")), 0)

    def test_a_restart_between_a_dump_and_its_compaction_loses_the_end_of_the_journal(self):
        self.write("a", 1, 2, 3)
        self.cut_off = {"b"}
        self.nodes["a"].add("acknowledged")
        self.tick("a")
        self.mail.clear()  # That heartbeat was sent before the entry was appended.
        self.tick("a")
        self.nodes["c"].forceLogCompaction()
        self.deliver()  # c stores and acknowledges the entry, and writes its dump in the same tick.
        self.assertTrue(self.mail[-1][2]["success"])
        acknowledged = self.mail[-1][2]["next_node_idx"] - 1
        self.assertEqual(self.journal("c")[-1][1], acknowledged)
        self.start("c")
        self.nodes["c"].doTick()
        self.assertLess(self.journal("c")[-1][1], acknowledged)

    def test_a_crash_during_a_repeated_append_loses_entries_that_were_acknowledged(self):
        self.cut_off = {"b"}
        for item in "xy":
            self.nodes["a"].add(item)
            self.nodes["a"].doTick()
            self.tick("a")
        while self.mail[0][1] == "c":
            self.deliver()
        # The reply about x makes the leader send y again, and the reply about y lets it commit y.
        while self.mail[0][2]["next_node_idx"] < self.journal("a")[-1][1]:
            self.deliver()
        self.deliver()
        self.tick("a")
        while self.mail[0][1] == "a":
            self.deliver()
        self.assertEqual(self.nodes["a"].items, ["x", "y"])
        committed = self.nodes["a"].raftCommitIndex
        self.assertEqual(self.journal("c")[-1][1], committed)
        with mock.patch.object(FileJournal, "add", side_effect=SystemExit), self.assertRaises(SystemExit):
            while self.mail:
                self.deliver()
        self.assertLess(self.journal("c")[-1][1], committed)

    def test_applying_a_change_undoes_a_later_change_of_the_same_server(self):
        self.cut_off = {"d"}
        self.nodes["a"].addNodeToCluster(Node("d"))
        self.settle()
        self.cut_off = {"c", "d"}
        self.nodes["a"].removeNodeFromCluster(Node("d"))
        self.settle()
        self.assertEqual(self.members("a"), "abc")
        self.cut_off = {"b", "d"}
        self.nodes["a"].addNodeToCluster(Node("d"))
        self.settle()  # c gets both changes at once. The second cannot commit, as it needs three of the four.
        self.assertEqual(self.journal("c")[:], self.journal("a")[:])
        self.assertEqual([self.members("a"), self.members("c")], ["abcd", "abc"])

    def test_a_restart_forgets_a_change_in_the_journal_until_it_is_applied(self):
        self.cut_off = {"c"}
        self.nodes["a"].removeNodeFromCluster(Node("c"))
        while self.members("b") != "ab":
            self.deliver() if self.mail else self.tick("a")
        self.mail, self.cut_off = [], {"a"}
        self.start("b")
        self.assertEqual(self.journal("b")[:], self.journal("a")[:])
        self.elect("b")  # The only other vote is that of c, which b's journal has removed.
        self.assertEqual(self.nodes["a"].raftCurrentTerm + 1, self.nodes["b"].raftCurrentTerm)

    def test_a_dump_keeps_a_change_that_is_never_committed(self):
        self.cut_off = {"c"}
        self.write("a", 1, 2, 3)
        self.cut_off = {"b", "c", "d"}
        self.nodes["a"].addNodeToCluster(Node("d"))
        self.compact("a")
        self.cut_off = {"b", "d"}
        while self.nodes["c"].items != [1, 2, 3]:  # c installs the dump, but does not get the entry that adds d.
            self.deliver() if self.mail else self.tick("a")
        self.mail, self.cut_off = [], {"a", "d"}
        self.elect("b")
        self.write("b", 4)
        self.assertEqual(self.nodes["c"].items, [1, 2, 3, 4])
        self.assertEqual([self.members("b"), self.members("c")], ["abc", "abcd"])

    def test_a_conflict_is_never_repaired_while_refusals_arrive_in_pairs(self):
        self.cut_off = {"a"}
        self.write("a", *["stale"] * 5)
        self.elect("b")
        self.write("b", *range(5))
        self.nodes["b"].transferLeadership(Node("c"))  # c's first next index for a lies after a's stale entries.
        self.settle()
        self.cut_off = {"b"}
        for _ in range(50):
            self.tick("c")
            self.tick("c")
            self.deliver()
            self.deliver()
            while self.mail:  # Both refusals reach c before its next heartbeat is due.
                sender, _, refusal = self.mail.pop(0)
                self.wires["c"]._onMessageReceived(Node(sender), refusal)
        self.assertEqual(self.nodes["a"].items, [])
        for _ in range(3):
            self.settle()  # With one refusal at a time, the leader does repair a's log.
        self.assertEqual(self.nodes["a"].items, list(range(5)))


class OverTcp(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.nodes, listeners = {}, {name: socket.create_server(("127.0.0.1", 0)) for name in "abcde"}
        self.addresses = {name: f"127.0.0.1:{listener.getsockname()[1]}" for name, listener in listeners.items()}
        for listener in listeners.values():
            listener.close()
        self.addCleanup(lambda: [node.destroy() for node in self.nodes.values()])

    def start(self, name, members):
        conf = SyncObjConf(
            autoTick=False, useFork=False, dynamicMembershipChange=True, connectionRetryTime=0.1,
            journalFile=f"{self.folder}/{name}.journal", fullDumpFile=f"{self.folder}/{name}.dump",
        )  # fmt: skip
        others = [self.addresses[other] for other in members if other != name]
        self.nodes[name] = History(self.addresses[name], others, conf)

    def happens(self, condition, seconds=30):
        end = time.monotonic() + seconds
        while not condition() and time.monotonic() < end:
            for node in self.nodes.values():
                node.doTick(0.002)
        return condition()

    def leader(self):
        self.assertTrue(self.happens(lambda: any(node._isLeader() for node in self.nodes.values())))
        return next(node for node in self.nodes.values() if node._isLeader())

    def carry_out(self, method, argument):
        outcomes = []
        while 0 not in outcomes:
            count = len(outcomes)
            getattr(self.leader(), method)(argument, callback=lambda _, failure: outcomes.append(failure))
            self.assertTrue(self.happens(lambda count=count: len(outcomes) > count))

    def test_a_member_that_missed_the_changes_refuses_every_later_leader(self):
        for name in "abc":
            self.start(name, "abc")
        self.carry_out("add", "before")
        self.assertTrue(self.happens(lambda: self.nodes["c"].items))
        self.nodes["c"].forceLogCompaction()
        self.assertTrue(self.happens(lambda: os.path.exists(f"{self.folder}/c.dump")))
        self.nodes.pop("c").destroy()
        for new, members in [("d", "abcd"), ("e", "abcde")]:
            self.start(new, members)
            self.carry_out("addNodeToCluster", self.addresses[new])
        while not self.happens(self.nodes["d"]._isLeader, seconds=0.5):
            self.leader().transferLeadership(self.addresses["d"])
        for old in "ab":
            self.carry_out("removeNodeFromCluster", self.addresses[old])
            self.nodes.pop(old).destroy()
        self.carry_out("add", "after")
        self.start("c", "cde")
        self.assertFalse(self.happens(lambda: "after" in self.nodes["c"].items, seconds=3))
