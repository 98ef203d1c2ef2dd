//! Each check on a script that breaks its rule, and on the nearest script that does not.

mod linearizability;

use super::debt::{Debt, Ruling};
use super::history::History;
use super::{Check, CheckSet, Referee};
use crate::cluster::Cluster;
use crate::subject::Role::{Follower, Leader};
use crate::subject::{
    Answer, ClientId, Command, ConfigRule, Entry, Held, Index, Key, NodeId, NodeSet, Observation,
    Operation, Payload, Promise, RaftOptions, Role, Term, Time, Value,
};

/// Three members, and two spare nodes. Each call is one step of one node.
struct Script(Referee);

fn noop(term: u32) -> Entry {
    Entry { term: Term(term), payload: Payload::Noop }
}

fn command(operation: Operation, sequence: u32) -> Command {
    Command {
        client: ClientId(0),
        sequence,
        operation,
        key: Key(0),
        value: Value(sequence),
        expected: Value::ABSENT,
    }
}

fn put(sequence: u32) -> Entry {
    Entry { term: Term(1), payload: Payload::Command(command(Operation::Put, sequence)) }
}

impl Script {
    fn see(&mut self, node: u8, observation: Observation) -> &mut Self {
        self.0.observe(NodeId(node), &observation);
        self.0.end_step(NodeId(node), |_| Time(100));
        self
    }

    fn state(&mut self, node: u8, role: Role, term: u32) -> &mut Self {
        self.see(node, Observation::State { role, term: Term(term), vote: None })
    }

    fn send(&mut self, node: u8, promise: Promise) -> &mut Self {
        self.0.sent(NodeId(node), promise);
        self
    }

    fn vote(&mut self, node: u8, term: u32, candidate: u8) -> &mut Self {
        self.send(node, Promise::Vote(Term(term), NodeId(candidate)))
    }

    /// The nodes append an entry, and sync it.
    fn store(&mut self, nodes: &[u8], index: u32, entry: Entry) -> &mut Self {
        for &node in nodes {
            self.see(node, Observation::Appended(Index(index), entry));
            self.0.cluster.stored[NodeId(node)].add(Held::Entry(Index(index), entry.term));
        }
        self
    }

    fn commit(&mut self, node: u8, index: u32) -> &mut Self {
        self.see(node, Observation::Committed(Index(index)))
    }

    /// Node 0 commits entry 1 of term 1 in `term`. Node 1 has it too.
    fn committed_in(&mut self, term: u32) -> &mut Self {
        self.state(0, Leader, term).store(&[0, 1], 1, noop(1)).commit(0, 1)
    }

    fn truncate(&mut self, node: u8, from: u32) -> &mut Self {
        self.see(node, Observation::Truncated(Index(from)))
    }

    fn apply(&mut self, node: u8, index: u32, entry: Entry, digest: u64) -> &mut Self {
        self.see(
            node,
            Observation::Applied {
                index: Index(index),
                entry,
                executed: Some(Answer::Swapped(true)),
                digest,
            },
        )
    }

    /// The node comes back with a term, and nothing else.
    fn restart(&mut self, node: u8, term: u32) -> &mut Self {
        self.0.cluster.stopped(NodeId(node));
        self.0.begin_boot(NodeId(node));
        self.state(node, Follower, term)
    }

    /// Extends the run until the oracle is done, calling `window` for each extension.
    fn heal(
        &mut self,
        history: &History,
        reachable: u8,
        mut window: impl FnMut(&mut Self),
    ) -> &mut Self {
        let mut debt = Debt::new(&self.0.cluster, Time(50));
        while debt.review(&mut self.0, history, NodeSet::first(reachable)) == Ruling::Extend {
            window(self);
        }
        self
    }

    fn when(&mut self, condition: bool, then: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if condition { then(self) } else { self }
    }
}

/// `script` gets `true` to break the rule, and `false` to stay just within it.
fn fires_only_when_broken(check: Check, script: impl Fn(&mut Script, bool) -> &mut Script) {
    for broken in [true, false] {
        let options = RaftOptions::for_tests();
        let cluster =
            Cluster::new(NodeSet::first(5), NodeSet::first(3), options, ConfigRule::OnAppend);
        let mut oracle = Script(Referee::new(cluster, CheckSet::all()));
        let fired = script(&mut oracle, broken)
            .0
            .findings
            .violations
            .iter()
            .any(|violation| violation.check == check);
        assert_eq!(fired, broken, "{check}: {:?}", oracle.0.findings.violations);
    }
}

macro_rules! cases {
    ($($name:ident: $check:ident, $script:expr;)*) => {
        $(#[test] fn $name() { fires_only_when_broken(Check::$check, $script); })*

        #[test]
        fn every_check_has_a_case() {
            assert_eq!(CheckSet::empty()$(| Check::$check)*, CheckSet::all());
        }
    };
}

cases! {
    a_term_never_falls: TermRegression, |s, bad| s.state(0, Follower, 2).state(0, Follower, if bad { 1 } else { 2 });
    a_restart_may_lose_only_an_unannounced_term: TermRegression, |s, bad| s.state(0, Follower, 2).when(bad, |s| s.send(0, Promise::Term(Term(2)))).restart(0, 1);
    a_vote_may_be_repeated_but_not_changed: VoteSafety, |s, bad| s.vote(2, 1, 0).vote(2, 1, u8::from(bad));
    commits_stay_within_the_log: CommitBeyondLog, |s, bad| s.store(&[0, 1], 1, noop(1)).commit(0, if bad { 2 } else { 1 });
    snapshots_cover_committed_entries: SnapshotSanity, |s, bad| s.committed_in(1).store(&[0], 2, noop(1)).see(0, Observation::Compacted(Index(if bad { 2 } else { 1 })));
    a_snapshot_moves_back_only_by_a_restart: SnapshotSanity, |s, bad| {
        s.committed_in(1).store(&[0, 1], 2, noop(1)).commit(0, 2).see(0, Observation::Compacted(Index(2))).when(!bad, |s| s.restart(0, 1));
        s.see(0, Observation::Restored { index: Index(1), term: Term(1), digest: 0 })
    };
    figure_8_is_doomed_before_any_harm: Electability, |s, bad| s.when(bad, |s| s.store(&[2], 1, noop(2))).committed_in(3);
    a_commit_needs_a_quorum_of_disks: DurableCommit, |s, bad| {
        s.store(&[0], 1, noop(1)).see(1, Observation::Appended(Index(1), noop(1)));
        if !bad {
            s.0.cluster.stored[NodeId(1)].add(Held::Entry(Index(1), Term(1)));
        }
        s.commit(0, 1)
    };
    only_members_elect: ElectedByQuorum, |s, bad| s.vote(if bad { 4 } else { 1 }, 1, 0).state(0, Leader, 1);
    a_vote_is_kept_until_a_later_term: KeptPromises, |s, bad| s.vote(1, 1, 0).restart(1, if bad { 1 } else { 2 });
    an_entry_is_kept_until_a_later_leader_removes_it: KeptPromises, |s, bad| {
        s.state(1, Follower, 1).store(&[1], 1, noop(1)).send(1, Promise::Ack(Term(1), Index(1))).state(1, Follower, 2);
        s.when(!bad, |s| s.truncate(1, 1)).restart(1, 2)
    };
    an_acknowledgement_stands_for_its_term: KeptPromises, |s, bad| s.state(1, Follower, 1).store(&[1], 1, noop(1)).send(1, Promise::Ack(Term(1), Index(1))).when(!bad, |s| s.state(1, Follower, 2)).truncate(1, 1);
    a_restored_state_equals_the_applied_one: ReplicaDigest, |s, bad| s.committed_in(1).apply(0, 1, noop(1), 7).see(2, Observation::Restored { index: Index(1), term: Term(1), digest: if bad { 8 } else { 7 } });
    an_outdated_configuration_matters_only_if_it_can_elect: ConfigOverlap, |s, bad| {
        let config = |size| Entry { term: Term(1), payload: Payload::Config(NodeSet::first(size)) };
        s.state(0, Leader, 1).store(if bad { &[0] } else { &[0, 1] }, 1, config(4)).store(&[0], 2, config(5))
    };
    a_lease_is_not_renewed_after_a_successor_commits: LeaseOverlap, |s, bad| s.state(2, Leader, 1).committed_in(2).see(2, Observation::Lease(Time(if bad { 101 } else { 100 })));
    a_replaced_record_no_longer_counts: DurableCommit, |s, bad| {
        s.store(&[0, 1], 1, noop(1)).when(bad, |s| { s.0.cluster.stored[NodeId(1)].clear(); s }).commit(0, 1)
    };
    a_lease_ends_before_a_successor_commits: LeaseOverlap, |s, bad| s.state(2, Leader, 1).see(2, Observation::Lease(Time(if bad { 101 } else { 100 }))).committed_in(2);
    slow_catching_up_is_no_stall: CatchUp, |s, bad| {
        (1..=30).for_each(|index| _ = s.store(&[0, 1], index, noop(1)).commit(0, index));
        let mut next = 1..;
        s.heal(&History::default(), 3, |s| _ = s.when(!bad, |s| s.store(&[2], next.next().unwrap(), noop(1))))
    };
    work_earns_messages: MessageStorm, |s, bad| {
        s.0.cluster.requests = if bad { 0 } else { 100 };
        (0..2000).fold(s, |s, _| s.send(0, Promise::None))
    };
    a_panic_is_a_verdict_and_a_crash_is_not: NodePanic, |s, bad| {
        if bad { s.0.panicked(NodeId(0), "oops") } else { s.0.cluster.stopped(NodeId(0)) }
        s
    };
    a_term_has_one_leader: ElectionSafety, |s, bad| s.state(0, Leader, 1).state(1, Leader, if bad { 1 } else { 2 });
    only_followers_truncate: LeaderAppendOnly, |s, bad| s.state(0, if bad { Leader } else { Follower }, 1).store(&[0], 1, noop(1)).truncate(0, 1);
    equal_entries_have_equal_pasts: LogMatching, |s, bad| s.store(&[0], 1, noop(1)).store(&[1], 1, noop(if bad { 2 } else { 1 })).store(&[0, 1], 2, noop(3));
    a_tail_survives_only_a_snapshot_that_it_follows: LogMatching, |s, bad| s.store(&[2], 1, noop(1)).store(&[2], 2, noop(1)).see(2, Observation::Restored { index: Index(1), term: Term(if bad { 2 } else { 1 }), digest: 0 });
    the_term_of_the_commit_decides_who_must_hold_an_entry: LeaderCompleteness, |s, bad| s.committed_in(3).state(2, Leader, if bad { 4 } else { 2 });
    an_index_is_applied_alike_everywhere: StateMachineSafety, |s, bad| s.apply(0, 1, put(1), 0).apply(1, 1, put(if bad { 2 } else { 1 }), 0);
    a_deposed_leaders_follower_may_drop_a_committed_entry: CommittedEntryChanged, |s, bad| s.store(&[2], 1, noop(1)).committed_in(3).state(2, Follower, if bad { 3 } else { 2 }).truncate(2, 1);
    an_index_is_committed_alike_everywhere: CommittedEntryChanged, |s, bad| s.committed_in(1).store(&[2], 1, noop(if bad { 2 } else { 1 })).commit(2, 1);
    a_replay_after_a_restart_is_no_second_execution: ExactlyOnce, |s, bad| s.apply(0, 1, put(1), 0).when(!bad, |s| s.restart(0, 1)).apply(0, if bad { 2 } else { 1 }, put(1), 0);
    a_read_sees_a_finished_write: Linearizability, |s, bad| {
        let mut history = History::default();
        for (operation, answer) in [(Operation::Put, Answer::Replaced(Value::ABSENT)), (Operation::Get, Answer::Read(Value(u32::from(!bad))))] {
            let call = history.call(command(operation, 1), Time(1));
            history.answer(call, answer, Time(2));
        }
        s.0.end_run(&history);
        s
    };
    only_a_majority_owes_an_answer: Liveness, |s, bad| {
        let mut history = History::default();
        history.call(command(Operation::Put, 1), Time(1));
        s.heal(&history, if bad { 2 } else { 1 }, |_| {})
    };
}

#[test]
fn absurd_indices_are_reported_and_allocate_nothing() {
    fires_only_when_broken(Check::SnapshotSanity, |s, bad| {
        let index = Index(if bad { u32::MAX } else { 0 });
        s.see(0, Observation::Restored { index, term: Term(0), digest: 0 });
        s.store(&[0], index.0.max(1), noop(1))
            .apply(0, index.0, noop(1), 0)
            .vote(0, 1, 200)
            .restart(0, 1)
    });
}
