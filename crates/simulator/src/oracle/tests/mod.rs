//! Tests each check with two scripts: one that breaks the check's rule, and a nearly identical one
//! that does not.

mod linearizability;
mod script;
mod shapes;

use contract::harness::Broken;
use contract::subject::Role::{Candidate, Follower, Leader};
use contract::subject::{
    Answer, Assumption, Change, ClientId, Entry, Held, Index, NodeId, NodeSet, Observation,
    Operation, Payload, Promise, ReadPath, Term, Time, Value,
};

use self::script::{Script, command, noop, put, waiting_since};
use super::history::History;
use super::obligations::{Handover, Healed};
use super::{Check, CheckSet};
use crate::cluster::Stimulus;

/// Runs `script` twice, and asserts that `check` fires only the first time. The script is passed
/// `true` when it must break the rule, and `false` when it must stay just within it.
fn fires_only_when_broken(check: Check, script: impl Fn(&mut Script, bool) -> &mut Script) {
    for broken in [true, false] {
        let mut oracle = Script::new(5);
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
    figure_8_is_seen_before_any_harm: Electability, |s, bad| s.when(bad, |s| s.store(&[2], 1, noop(2))).committed_in(3);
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
        s.heal(&History::default(), 3, None, |s| _ = s.when(!bad, |s| s.store(&[2], next.next().unwrap(), noop(1))))
    };
    work_earns_messages: MessageStorm, |s, bad| {
        s.0.cluster.requests = if bad { 0 } else { 100 };
        (0..2000).fold(s, |s, _| s.send(0, Promise::None))
    };
        chatter_at_a_steady_rate_is_bounded: RunawayTraffic, |s, bad| {
        (1..=200_000_u32).fold(s, |s, sent| s.at(if bad { sent.isqrt() } else { sent / 450 }).send(0, Promise::None))
    };
    rising_acknowledgements_are_progress: CatchUp, |s, bad| {
        s.state(2, Follower, 1);
        (1..=30).for_each(|index| _ = s.store(if index < 30 { &[0, 1, 2] } else { &[0, 1] }, index, noop(1)).commit(0, index));
        let mut verified = 1..;
        s.heal(&History::default(), 3, None, |s| match verified.next().unwrap() {
            30 => _ = s.store(&[2], 30, noop(1)),
            index => _ = s.acknowledge(2, 1, if bad { 1 } else { index }),
        })
    };
    without_a_no_op_a_change_waits_for_a_commit: ChangesTakeEffect, |s, bad| {
        s.with(|r| r.cluster.options.noop = bad).state(0, Leader, 1).heal(&History::default(), 3, Some(Change::Add(NodeId(3))), |_| {})
    };
    a_panic_is_a_verdict_and_a_crash_is_not: NodePanic, |s, bad| {
        if bad { s.0.panicked(NodeId(0), "oops") } else { s.0.cluster.stopped(NodeId(0)) }
        s
    };
    a_broken_rule_of_the_subject_is_a_verdict: OwnRule, |s, bad| {
        if bad {
            s.0.broke(NodeId(0), &Broken { rule: "money-is-conserved".into(), detail: String::new() })
        }
        s
    };
    a_leadership_that_nobody_heard_of_may_be_lost: ElectionSafety, |s, bad| s.state(0, Leader, 2).when(bad, |s| s.send(0, Promise::Term(Term(2)))).restart(0, 1).state(1, Leader, 2);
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
    only_a_majority_owes_an_answer: Liveness, |s, bad| s.heal(&waiting_since(1), if bad { 2 } else { 1 }, None, |_| {});
    one_answer_after_healing_is_not_enough: Liveness, |s, bad| {
        let mut history = History::default();
        let served = history.call(command(Operation::Put, 1), Time(60));
        history.answer(served, Answer::Replaced(Value::ABSENT), Time(70));
        history.call(command(Operation::Put, 2), Time(if bad { 80 } else { 2000 }));
        s.heal(&history, 3, None, |_| {})
    };
    a_member_applies_what_it_stores: CatchUp, |s, bad| {
        s.state(0, Leader, 1).store(&[0, 1, 2], 1, put(1)).commit(0, 1).apply(0, 1, put(1), 0).apply(1, 1, put(1), 0);
        s.when(!bad, |s| s.apply(2, 1, put(1), 0)).heal(&History::default(), 3, None, |_| {})
    };
    a_commit_index_falls_only_by_a_restart: CommitRegression, |s, bad| s.store(&[0, 1], 1, noop(1)).store(&[0, 1], 2, noop(1)).commit(1, 2).when(!bad, |s| s.restart(1, 1)).commit(1, 1);
    only_entries_without_a_command_may_be_passed_over: ApplyOrder, |s, bad| s.store(&[0], 1, if bad { put(1) } else { noop(1) }).store(&[0], 2, put(2)).commit(0, 2).apply(0, 2, put(2), 0);
    a_recovered_commit_index_need_not_be_reported: ApplyOrder, |s, bad| s.committed_in(1).store(&[2], 1, noop(1)).store(&[2], 2, noop(1)).apply(2, 1, noop(1), 0).when(bad, |s| s.apply(2, 2, noop(1), 0));
    a_log_may_begin_by_adding_the_first_members: Validity, |s, bad| {
        s.with(|r| r.requested(NodeId(0), &command(Operation::Put, 1), Time(100))).store(&[0], 1, if bad { put(1) } else { noop(1) });
        s.store(&[0], 2, Entry { term: Term(1), payload: Payload::Config(NodeSet::first(1)) }).commit(0, 2)
    };
    an_entry_is_applied_once: ApplyOrder, |s, bad| s.committed_in(1).apply(0, 1, noop(1), 0).when(bad, |s| s.apply(0, 1, noop(1), 0));
    an_entry_is_applied_once_committed: ApplyOrder, |s, bad| s.store(&[0], 1, put(1)).when(!bad, |s| s.commit(0, 1)).apply(0, 1, put(1), 0);
    an_entry_is_applied_from_the_log: ApplyOrder, |s, bad| s.store(&[0], 1, put(1)).commit(0, 1).apply(0, 1, put(if bad { 2 } else { 1 }), 0);
    an_acknowledged_entry_is_the_leaders: HonestAcks, |s, bad| s.state(0, Leader, 2).store(&[0], 1, noop(2)).state(1, Follower, 2).store(&[1], 1, noop(if bad { 1 } else { 2 })).acknowledge(1, 2, 1);
    a_vote_is_synced_before_it_leaves: SyncedPromises, |s, bad| s.with(|r| r.cluster.stored[NodeId(1)].add(Held::Ballot(Term(1), (!bad).then_some(NodeId(0))))).vote(1, 1, 0);
    a_term_is_synced_before_it_leaves: SyncedPromises, |s, bad| s.with(|r| r.cluster.stored[NodeId(1)].add(Held::Ballot(Term(if bad { 1 } else { 3 }), None))).send(1, Promise::Term(Term(2)));
    an_entry_is_synced_before_it_is_acknowledged: SyncedPromises, |s, bad| {
        s.state(1, Follower, 1).with(|r| r.cluster.stored[NodeId(1)].add(Held::Ballot(Term(1), None)));
        s.see(1, Observation::Appended(Index(1), noop(1))).when(!bad, |s| s.store(&[1], 1, noop(1))).acknowledge(1, 1, 1)
    };
    a_vote_is_synced_before_it_is_granted: DurableReplies, |s, bad| s.ballot_written(1, 1, None).vote(1, 1, u8::from(!bad));
    an_entry_is_synced_before_a_leader_hears_of_it: DurableReplies, |s, bad| {
        s.state(1, Follower, 1).ballot_written(1, 1, None).see(1, Observation::Appended(Index(1), noop(1)));
        s.when(!bad, |s| s.store(&[1], 1, noop(1))).acknowledge(1, 1, 1)
    };
    a_disk_that_was_never_described_is_not_judged: DurableReplies, |s, bad| s.when(bad, |s| s.ballot_written(1, 1, None)).vote(1, 2, 0);
    a_read_must_see_only_a_write_that_was_answered: FreshReads, |s, bad| s.written(bad).read_at(1, 0, Value::ABSENT);
    a_read_need_not_wait_for_a_write_to_another_key: FreshReads, |s, bad| s.written(true).read_at(2, u8::from(!bad), Value::ABSENT);
    a_node_may_answer_with_a_value_that_it_has_yet_to_apply: FreshReads, |s, bad| s.written(true).read_at(1, 0, if bad { Value::ABSENT } else { Value(1) });
    a_commit_needs_acknowledgements_of_its_term: AcknowledgedCommit, |s, bad| s.acknowledge(1, if bad { 1 } else { 2 }, 1).committed_in(2);
    a_read_sees_earlier_commits: ConfirmedReads, |s, bad| s.reading(!bad).heard(1, 25).answer_read();
    a_read_is_confirmed_after_it_arrives: ConfirmedReads, |s, bad| s.reading(true).heard(1, if bad { 19 } else { 20 }).answer_read();
    a_lease_stands_in_for_confirmation: ConfirmedReads, |s, bad| s.reading(true).see(0, Observation::Lease(Time(if bad { 30 } else { 31 }))).answer_read();
    a_lease_runs_from_when_a_quorum_spoke: BackedLeases, |s, bad| s.state(0, Leader, 1).at(1000).heard(1, if bad { 900 } else { 950 }).see(0, Observation::Lease(Time(200)));
    snapshots_keep_up_with_the_log: BoundedLog, |s, bad| s.with(|r| r.cluster.conditions.snapshot_every[NodeId(0)] = 10).apply(0, if bad { 29 } else { 28 }, noop(1), 0);
    a_pre_vote_comes_from_a_node_that_could_vote: PreVote, |s, bad| {
        s.with(|r| r.cluster.options.pre_vote = true).when(bad, |s| s.store(&[1], 1, noop(1)));
        s.send(1, Promise::None).state(0, Candidate, 1)
    };
    a_pre_vote_is_granted_on_the_log_of_that_moment: PreVote, |s, bad| {
        s.with(|r| r.cluster.options.pre_vote = true).when(!bad, |s| s.with(|r| r.handled(NodeId(1), NodeId(0), Promise::None, false)));
        s.store(&[1], 1, noop(1)).send(1, Promise::None).state(0, Candidate, 1)
    };
    a_pre_vote_serves_for_one_term: PreVote, |s, bad| s.with(|r| r.cluster.options.pre_vote = true).send(1, Promise::None).state(0, Candidate, 1).when(!bad, |s| s.send(1, Promise::None)).state(0, Candidate, 2);
    loyalty_lasts_an_election_timeout: Stickiness, |s, bad| {
        s.with(|r| r.cluster.options.stickiness = true).state(1, Follower, 1).store(&[1], 1, noop(1)).at(if bad { 50 } else { 150 });
        s.state(1, Follower, 2).with(|r| r.handled(NodeId(1), NodeId(2), Promise::Vote(Term(2), NodeId(2)), false))
    };
    a_leader_needs_to_hear_a_quorum: CheckQuorum, |s, bad| s.with(|r| r.cluster.options.check_quorum = true).state(0, Leader, 1).at(500).heard(if bad { 4 } else { 1 }, 500).at(1000).send(0, Promise::Term(Term(1)));
    a_pause_is_no_silence: CheckQuorum, |s, bad| {
        s.with(|r| r.cluster.options.check_quorum = true).state(0, Leader, 1).at(1000);
        s.when(!bad, |s| s.with(|r| r.cluster.conditions.resumed[NodeId(0)] = Time(1000))).send(0, Promise::Term(Term(1)))
    };
    a_leader_is_secure_once_every_follower_has_heard_it: StableLeader, |s, bad| {
        s.with(|r| (r.cluster.conditions.steady_from, r.cluster.running) = (Time(0), NodeSet::first(5))).state(0, Leader, 1);
        s.acknowledge(1, 1, 0).when(bad, |s| s.acknowledge(2, 1, 0)).state(0, Follower, 2)
    };
    only_a_candidates_term_may_be_ignored: HeededTerms, |s, bad| s.with(|r| r.handled(NodeId(0), NodeId(1), Promise::Vote(Term(1), NodeId(u8::from(!bad))), false));
    a_candidate_yields_to_a_heartbeat_and_not_to_a_refusal: HeededTerms, |s, bad| s.state(1, Leader, 1).state(0, Candidate, 1).with(|r| r.handled(NodeId(0), NodeId(1), Promise::Term(Term(1)), bad));
    a_removed_server_stands_until_it_knows: VotersStand, |s, bad| s.store(&[0, 2], 1, Entry { term: Term(1), payload: Payload::Config(NodeSet::first(2)) }).when(bad, |s| s.commit(2, 1)).state(2, Candidate, 2);
    an_append_is_no_longer_than_a_batch: BoundedAppends, |s, bad| {
        (1..=if bad { 9 } else { 8 }).for_each(|index| s.0.observe(NodeId(1), &Observation::Appended(Index(index), noop(1))));
        s
    };
    a_snapshot_reaches_the_disk: BoundedLog, |s, bad| {
        s.committed_in(1).see(0, Observation::Compacted(Index(1))).when(!bad, |s| s.with(|r| r.cluster.stored[NodeId(0)].add(Held::Snapshot(Index(1)))));
        s.store(&[0, 1], 2, noop(1)).commit(0, 2).see(0, Observation::Compacted(Index(2)))
    };
    a_get_bypasses_the_log_once_the_leader_has_committed: ChosenReadPath, |s, bad| {
        s.with(|r| r.cluster.options.reads = ReadPath::ReadIndex).state(0, Leader, 1).store(&[0, 1], 1, noop(1)).when(bad, |s| s.commit(0, 1));
        s.store(&[0], 2, Entry { term: Term(1), payload: Payload::Command(command(Operation::Get, 1)) })
    };
    a_quick_quorum_earns_a_lease: ChosenReadPath, |s, bad| s.with(|r| r.cluster.options.reads = ReadPath::Lease).committed_in(1).store(&[0, 1], 2, noop(1)).at(if bad { 75 } else { 76 }).commit(0, 2);
    only_a_quorum_owes_a_change: ChangesTakeEffect, |s, bad| s.heal(&History::default(), if bad { 2 } else { 1 }, Some(Change::Add(NodeId(3))), |_| {});
    a_handover_ends_with_its_successor_leading: TransfersHappen, |s, bad| {
        let handover = Some(Handover { successor: NodeId(1), is_done: !bad, chances: 8 });
        s.settle(&History::default(), Healed { free: NodeSet::first(3), change: None, handover }, false, |_| {})
    };
    a_successor_that_lags_is_owed_no_handover: TransfersHappen, |s, bad| {
        let handover = Some(Handover { successor: NodeId(1), is_done: false, chances: if bad { 8 } else { 7 } });
        s.settle(&History::default(), Healed { free: NodeSet::first(3), change: None, handover }, false, |_| {})
    };
    split_votes_are_no_stall_where_the_timing_invites_them: CatchUp, |s, bad| {
        s.with(|r| r.cluster.running = NodeSet::first(3)).committed_in(1).state(0, Candidate, 2).state(1, Candidate, 2);
        s.settle(&History::default(), Healed { free: NodeSet::first(3), change: None, handover: None }, !bad, |_| {})
    };
    a_lone_candidate_excuses_no_stall: CatchUp, |s, bad| {
        s.with(|r| r.cluster.running = NodeSet::first(3)).committed_in(1).state(0, Candidate, 2).state(1, if bad { Follower } else { Candidate }, 2);
        s.settle(&History::default(), Healed { free: NodeSet::first(3), change: None, handover: None }, true, |_| {})
    };
    a_follower_that_keeps_up_answers_its_get: ServedReads, |s, bad| {
        let cluster = &mut s.0.cluster;
        (cluster.options.reads, cluster.options.follower_reads) = (ReadPath::ReadIndex, true);
        (cluster.conditions.steady_from, cluster.running) = (Time(0), NodeSet::first(5));
        s.committed_in(1).commit(1, 1).apply(1, 1, noop(1), 0).with(|r| r.requested(NodeId(1), &command(Operation::Get, 1), Time(100)));
        s.when(!bad, |s| s.with(|r| r.answered(NodeId(1), ClientId(0), 1, Time(100))));
        s.at(2000).store(&[0, 1], 2, noop(1)).commit(0, 2).commit(1, 2).apply(1, 2, noop(1), 0).store(&[0, 1], 3, noop(1)).commit(0, 3).commit(1, 3)
    };
    one_entry_sent_behind_another_shows_pipelining: Pipelining, |s, bad| {
        s.with(|r| r.cluster.options.window = 4).state(0, Leader, 1).store(&[0], 1, noop(1));
        for index in 2..40 {
            s.with(|r| r.handled(NodeId(0), NodeId(1), Promise::Ack(Term(1), Index(index - 2)), false)).store(&[0], index, noop(1));
            s.when(!bad && index == 20, |s| s.with(|r| r.sent(NodeId(0), NodeId(1), Promise::Term(Term(1)))));
        }
        s
    };
    a_leader_without_a_quorum_heeds_a_candidate: Stickiness, |s, bad| {
        s.committed_in(1).at(2000).heard(if bad { 4 } else { 1 }, 2000);
        s.with(|r| r.handled(NodeId(0), NodeId(2), Promise::Vote(Term(2), NodeId(2)), false))
    };
    a_committed_command_was_sent: Validity, |s, bad| s.with(|r| r.requested(NodeId(2), &command(Operation::Put, 1), Time(100))).store(&[0, 1], 1, put(if bad { 2 } else { 1 })).commit(0, 1);
    a_committed_change_was_asked_for: Validity, |s, bad| {
        s.with(|r| r.asked(NodeId(0), Change::Add(NodeId(if bad { 4 } else { 3 }))));
        s.store(&[0, 1], 1, Entry { term: Term(1), payload: Payload::Config(NodeSet::first(4)) }).commit(0, 1)
    };
        a_leader_writes_to_each_member_within_an_election_timeout: KeptTimers, |s, bad| s.state(0, Leader, 1).at(if bad { 154 } else { 153 }).send(0, Promise::Term(Term(1)));
    a_heartbeat_restarts_the_election_timer: KeptTimers, |s, bad| {
        s.state(1, Follower, 1).at(200).with(|r| r.handled(NodeId(1), NodeId(0), Promise::Term(Term(1)), true));
        s.at(if bad { 300 } else { 350 }).with(|r| r.cluster.stimulus = Stimulus::Timer).send(1, Promise::None)
    };
    a_pre_vote_does_not_put_off_an_election: KeptTimers, |s, bad| {
        let request = if bad { Promise::None } else { Promise::Term(Term(1)) };
        s.send(2, Promise::Term(Term(1))).state(1, Follower, 1).at(300).with(|r| r.handled(NodeId(1), NodeId(2), request, false)).at(600).with(|r| r.handled(NodeId(1), NodeId(2), Promise::None, false))
    };
        without_promises_no_election_is_late: KeptTimers, |s, bad| {
        s.when(bad, |s| s.send(2, Promise::Term(Term(1)))).state(1, Follower, 1).at(600).with(|r| r.handled(NodeId(1), NodeId(2), Promise::None, true))
    };
    a_blocking_sync_excuses_a_silent_leader: KeptTimers, |s, bad| {
        s.when(!bad, |s| s.with(|r| _ = r.cluster.assumes.insert(Assumption::BlockingSync))).state(0, Leader, 1).at(500).send(0, Promise::Term(Term(1)))
    };
    an_entry_is_acknowledged_within_a_few_round_trips: PromptReplication, |s, bad| s.at_ease().store(&[0, 1], 2, noop(1)).at(if bad { 143 } else { 142 }).acknowledge(1, 1, 2);
    a_follower_soon_learns_of_a_commit: PromptReplication, |s, bad| s.at_ease().acknowledge(1, 1, 1).when(!bad, |s| s.commit(1, 1)).at(400).acknowledge(1, 1, 1);
        only_a_leader_owes_a_follower_progress: PromptReplication, |s, bad| {
        s.state(0, if bad { Leader } else { Follower }, 1).store(&[0], 1, noop(1)).state(1, Follower, 1);
        (1..30).fold(s, |s, round| {
            s.at(50 * round).heard(1, 50 * round).with(|r| r.cluster.delivered(NodeId(0), NodeId(1), Time(50 * round)));
            s.with(|r| r.handled(NodeId(1), NodeId(0), Promise::Term(Term(1)), true))
        })
    };
    a_commit_is_soon_applied: PromptReplication, |s, bad| s.with(|r| r.cluster.options.apply_ms = 10).store(&[0, 1], 1, put(1)).commit(0, 1).at(if bad { 31 } else { 30 }).apply(0, 1, put(1), 0);
    a_request_is_answered_within_a_few_round_trips: PromptAnswers, |s, bad| {
        s.at_ease().with(|r| r.requested(NodeId(0), &command(Operation::Put, 1), Time(100)));
        s.at(if bad { 146 } else { 145 }).with(|r| r.answered(NodeId(0), ClientId(0), 1, Time(100)))
    };
    only_a_leader_that_hands_over_turns_a_client_away: PromptAnswers, |s, bad| {
        s.state(0, Leader, 1).with(|r| r.asked_to_hand_over(NodeId(0), NodeId(if bad { 4 } else { 1 }))).with(|r| r.redirected(NodeId(0), ClientId(0), 1))
    };
    an_entry_earns_a_message_to_each_follower: NeedlessWork, |s, bad| {
        s.at_ease().with(|r| r.cluster.conditions.is_swift = true);
        (2..100).fold(s, |s, index| s.when(!bad, |s| s.store(&[0], index, noop(1))).with(|r| r.sent(NodeId(0), NodeId(1), Promise::Term(Term(1)))))
    };
    a_configuration_entry_changes_something: NeedlessWork, |s, bad| s.state(0, Leader, 1).store(&[0], 1, Entry { term: Term(1), payload: Payload::Config(NodeSet::first(if bad { 3 } else { 4 })) });
    a_snapshot_waits_until_it_is_due: NeedlessWork, |s, bad| {
        s.with(|r| r.cluster.conditions.snapshot_every[NodeId(0)] = if bad { 4 } else { 2 }).committed_in(1).apply(0, 1, noop(1), 0).see(0, Observation::Compacted(Index(1)))
    };
    a_removed_leader_soon_steps_down: VotersStand, |s, bad| {
        s.state(2, Leader, 1).store(&[0, 1, 2], 1, Entry { term: Term(1), payload: Payload::Config(NodeSet::first(2)) }).commit(2, 1);
        s.with(|r| r.cluster.stimulus = Stimulus::Timer).send(2, Promise::Term(Term(1))).at(if bad { 301 } else { 300 }).send(2, Promise::Term(Term(1)))
    };
    progress_behind_a_cut_takes_all_three_options: ProgressUnderFaults, |s, bad| {
        let options = &mut s.0.cluster.options;
        (options.pre_vote, options.stickiness, options.check_quorum) = (true, true, bad);
        s.with(|r| r.cluster.conditions.blocked[NodeId(2)] = NodeSet::first(1)).heal(&waiting_since(1), 3, None, |_| {})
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

#[test]
fn a_vote_that_was_never_sent_is_blamed_on_the_adapter_only_if_it_elected_someone() {
    for (term, is_blamed) in [(1, true), (2, false)] {
        let mut script = Script::new(3);
        let vote = Observation::State { role: Follower, term: Term(1), vote: Some(NodeId(0)) };
        script.see(1, vote).state(0, Leader, term).0.end_run(&History::default());
        assert_eq!(script.0.findings.misreport.is_some(), is_blamed);
    }
}

#[test]
fn a_term_that_falls_is_the_rafts_doing() {
    let mut script = Script::new(3);
    script.state(0, Leader, 1).state(1, Follower, 3).state(1, Follower, 2);
    script.send(1, Promise::Term(Term(3))).0.end_run(&History::default());
    let findings = &script.0.findings;
    assert!(findings.fired.contains(Check::TermRegression) && findings.misreport.is_none());
}

#[test]
fn a_log_that_is_reported_only_after_the_first_sync_is_the_adapters_slip() {
    for on_hearing_of_sync in [true, false] {
        let mut script = Script::new(3);
        script.at(10).store(&[1], 1, noop(1)).restart(1, 1).0.synced_at_start(NodeId(1));
        script.0.cluster.stimulus =
            if on_hearing_of_sync { Stimulus::Sync } else { Stimulus::Outside };
        script.see(1, Observation::Appended(Index(1), noop(1)));
        let duty = script.0.findings.misreport.map(|misreport| misreport.duty);
        assert_eq!(duty, on_hearing_of_sync.then_some(super::Duty::Recovery));
    }
}
