//! Tests that the checks accept legal Raft designs that differ from this project's own. Most tests
//! pair such a design with a nearly identical one that is wrong, and must be caught.

use contract::subject::Role::{Follower, Leader};
use contract::subject::{
    Assumption, Change, ClientId, ConfigRule, Entry, Held, Index, Membership, NodeId, NodeSet,
    Observation, Operation, Payload, Promise, RaftOptions, ReadPath, Term, Time,
};

use super::fires_only_when_broken;
use super::script::{Script, command, noop, put};
use crate::cluster::Cluster;
use crate::oracle::Check;

fn set(nodes: &[u8]) -> NodeSet {
    nodes.iter().copied().map(NodeId).collect()
}

fn change(voters: &[u8], outgoing: &[u8], learners: &[u8]) -> Entry {
    let [voters, outgoing, learners] = [voters, outgoing, learners].map(set);
    Entry { term: Term(1), payload: Payload::Membership(Membership { voters, outgoing, learners }) }
}

impl Script {
    fn ballot(&mut self, node: u8, term: Term, vote: u8) -> &mut Self {
        let (role, vote) = (if node == vote { Leader } else { Follower }, Some(NodeId(vote)));
        self.see(node, Observation::State { role, term, vote })
    }
}

#[test]
fn a_change_may_be_committed_by_the_old_quorum_if_the_leader_still_uses_that() {
    fires_only_when_broken(Check::DurableCommit, |s, bad| {
        let used = Observation::Configured(Membership::of(set(&[0, 1, 2])));
        s.state(0, Leader, 1).when(!bad, |s| s.see(0, used));
        s.store(&[0, 2], 1, change(&[0, 1, 3], &[0, 1, 2], &[])).commit(0, 1)
    });
}

#[test]
fn two_of_four_may_commit_and_two_of_five_may_not() {
    fires_only_when_broken(Check::DurableCommit, |s, bad| {
        let voters: &[u8] = if bad { &[0, 1, 2, 3, 4] } else { &[0, 1, 2, 3] };
        s.state(0, Leader, 1).store(voters, 1, change(voters, &[], &[])).commit(0, 1);
        s.store(&[0, 1], 2, noop(1)).commit(0, 2)
    });
}

#[test]
fn two_of_four_may_not_elect() {
    fires_only_when_broken(Check::ElectedByQuorum, |s, bad| {
        s.store(&[0, 1, 2, 3], 1, change(&[0, 1, 2, 3], &[], &[])).vote(1, 2, 0);
        s.when(!bad, |s| s.vote(2, 2, 0)).state(0, Leader, 2)
    });
}

#[test]
fn a_term_may_have_several_leaders_if_they_are_ranked() {
    let ranked = |node| Term::ranked(2, NodeId(node));
    fires_only_when_broken(Check::ElectionSafety, |s, bad| {
        s.ballot(0, ranked(0), 0).ballot(1, ranked(u8::from(!bad)), 1)
    });
    fires_only_when_broken(Check::TermRegression, |s, bad| {
        let [first, second] = if bad { [1, 0] } else { [0, 1] };
        s.ballot(2, ranked(first), first).ballot(2, ranked(second), second)
    });
}

#[test]
fn a_loser_may_overwrite_its_vote_only_with_the_winners() {
    fires_only_when_broken(Check::VoteSafety, |s, bad| {
        s.ballot(2, Term(1), 1).vote(2, 1, 1).when(!bad, |s| s.ballot(0, Term(1), 0));
        s.ballot(2, Term(1), 0).vote(2, 1, 0)
    });
}

#[test]
fn a_joint_entry_need_not_name_the_final_learners_but_names_no_others() {
    fires_only_when_broken(Check::Validity, |s, bad| {
        s.with(|r| r.asked(NodeId(0), Change::To { voters: set(&[0, 1]), learners: set(&[3]) }));
        s.with(|r| r.requested(NodeId(0), &command(Operation::Put, 1), Time(100)));
        s.state(0, Leader, 1).store(&[0, 1], 1, put(1)).commit(0, 1).store(
            &[0, 1],
            2,
            change(&[0, 1], &[0, 1, 2], if bad { &[4] } else { &[] }),
        );
        s.commit(0, 2)
    });
}

#[test]
fn a_joint_configuration_of_three_sets_needs_all_three() {
    fires_only_when_broken(Check::DurableCommit, |s, bad| {
        let joint = Membership { voters: set(&[0]), outgoing: set(&[1]), learners: set(&[]) };
        let entry = Entry { term: Term(1), payload: Payload::ThreeWay(joint, set(&[2])) };
        s.state(0, Leader, 1).store(if bad { &[0, 1] } else { &[0, 1, 2] }, 1, entry).commit(0, 1)
    });
}

#[test]
fn a_joint_change_may_be_left_to_the_operator_if_that_is_declared() {
    fires_only_when_broken(Check::ChangesTakeEffect, |s, bad| {
        s.0.cluster.assumes.extend((!bad).then_some(Assumption::OperatorFinishesChanges));
        let joint = change(&[0, 1], &[0, 1, 2], &[]);
        s.state(0, Leader, 1).store(&[0, 1, 2], 1, joint).commit(0, 1).apply(0, 1, joint, 0);
        (2..40)
            .fold(s, |s, index| s.at(index * 200).store(&[0, 1], index, noop(1)).commit(0, index))
    });
}

#[test]
fn a_new_leader_may_stay_joint_until_it_has_applied_an_entry_of_its_term() {
    fires_only_when_broken(Check::ChangesTakeEffect, |s, bad| {
        let joint = change(&[0, 1], &[0, 1, 2], &[]);
        s.state(0, Leader, 1).store(&[0, 1, 2], 1, joint).commit(0, 1).apply(0, 1, joint, 0);
        s.state(0, Leader, 2).store(&[0, 1], 2, noop(2)).commit(0, 2);
        s.when(bad, |s| s.apply(0, 2, noop(2), 0));
        (3..40)
            .fold(s, |s, index| s.at(index * 200).store(&[0, 1], index, noop(2)).commit(0, index))
    });
}

#[test]
fn a_removed_server_may_depose_a_leader_that_is_not_known_to_be_sticky() {
    fires_only_when_broken(Check::StableLeader, |s, bad| {
        let cluster = &mut s.0.cluster;
        (cluster.conditions.steady_from, cluster.running) = (Time(0), NodeSet::first(5));
        (cluster.options.pre_vote, cluster.options.stickiness) = (true, true);
        (cluster.options.check_quorum, cluster.obeys_stickiness) = (false, bad);
        s.state(0, Leader, 1).store(&[0, 1], 1, change(&[0, 1], &[], &[])).commit(0, 1);
        s.acknowledge(1, 1, 1).state(0, Follower, 2)
    });
}

#[test]
fn a_deposed_leader_that_stores_its_own_entry_late_need_not_know_the_next_leader() {
    fires_only_when_broken(Check::ChosenReadPath, |s, bad| {
        let options = &mut s.0.cluster.options;
        (options.reads, options.follower_reads) = (ReadPath::ReadIndex, true);
        s.state(0, Leader, 1).state(0, Follower, 2).store(&[0], 1, noop(if bad { 2 } else { 1 }));
        s.with(|r| r.requested(NodeId(0), &command(Operation::Get, 1), Time(100)));
        s.with(|r| r.redirected(NodeId(0), ClientId(0), 1))
    });
}

#[test]
fn a_log_may_be_cut_before_an_install_if_the_snapshot_is_synced() {
    fires_only_when_broken(Check::CommittedEntryChanged, |s, bad| {
        s.committed_in(1)
            .state(1, Follower, 1)
            .commit(1, 1)
            .store(&[0, 2], 2, noop(1))
            .commit(0, 2);
        s.when(!bad, |s| s.with(|r| r.cluster.stored[NodeId(1)].add(Held::Snapshot(Index(2)))));
        s.truncate(1, 1)
    });
}

#[test]
fn a_vote_may_follow_its_term_to_the_disk_but_not_leave_between_them() {
    fires_only_when_broken(Check::SyncedPromises, |s, bad| {
        let store =
            |s: &mut Script, vote| s.0.cluster.stored[NodeId(1)].add(Held::Ballot(Term(1), vote));
        store(s, None);
        s.when(bad, |s| s.vote(1, 1, 0));
        store(s, Some(NodeId(0)));
        s.vote(1, 1, 0)
    });
}

#[test]
fn a_term_may_move_only_after_its_sync_if_it_is_written_at_once() {
    fires_only_when_broken(Check::HeededTerms, |s, bad| {
        s.0.cluster.stored[NodeId(0)].written_term = Term(u32::from(!bad));
        s.with(|r| r.handled(NodeId(0), NodeId(1), Promise::Term(Term(1)), false))
    });
}

#[test]
fn a_leader_may_report_a_commit_late_if_it_led_the_entrys_term() {
    fires_only_when_broken(Check::AcknowledgedCommit, |s, bad| {
        s.state(if bad { 2 } else { 0 }, Leader, 1).acknowledge(1, 1, 1).committed_in(2)
    });
}

#[test]
fn a_log_that_contradicts_a_commit_may_lose_all_that_its_node_has_not_committed() {
    fires_only_when_broken(Check::CommittedEntryChanged, |s, bad| {
        s.committed_in(1).when(!bad, |s| s.store(&[1], 2, noop(1))).store(&[2], 1, noop(1));
        s.state(0, Leader, 2)
            .store(&[0, 2], 2, noop(2))
            .commit(0, 2)
            .state(1, Follower, 2)
            .truncate(1, 1)
    });
}

#[test]
fn a_node_may_commit_as_it_starts_what_it_has_just_read_from_its_disk() {
    fires_only_when_broken(Check::DurableCommit, |s, bad| {
        s.store(&[1], 1, noop(1)).at(100).0.begin_boot(NodeId(0));
        s.0.observe(NodeId(0), &Observation::Appended(Index(1), noop(1)));
        if bad {
            // End the node's start early. The entry then counts as newly appended and unsynced, and
            // not as read from the disk.
            s.0.cluster.booting = None;
        }
        s.commit(0, 1)
    });
}

#[test]
fn a_leader_may_reuse_the_index_of_a_lost_entry_that_no_other_node_stored() {
    fires_only_when_broken(Check::LogMatching, |s, bad| {
        s.state(0, Leader, 1).store(&[0], 1, put(1)).when(bad, |s| s.store(&[1], 1, put(1)));
        s.restart(0, 1).state(0, Leader, 1).store(&[0], 1, put(2))
    });
    fires_only_when_broken(Check::LogMatching, |s, bad| {
        s.state(0, Leader, 1).store(&[0], 1, put(1)).restart(0, 1).state(0, Leader, 1);
        // In the wrong version, a delayed message still delivers the lost entry to node 1.
        s.store(&[0], 1, put(2)).store(&[1], 1, put(if bad { 1 } else { 2 }))
    });
}

#[test]
fn a_leader_that_restarts_without_an_entry_that_it_sent_is_named_and_not_its_follower() {
    fires_only_when_broken(Check::HonestAcks, |s, bad| {
        s.state(0, Leader, 1).state(1, Follower, 1).store(&[0, 1], 1, put(1));
        s.when(bad, |s| s.restart(0, 1).state(0, Leader, 1)).acknowledge(1, 1, 1);
        let mut named = s.0.findings.violations.iter().filter(|it| it.check == Check::HonestAcks);
        assert!(
            named.all(|it| it.node == NodeId(0) && it.breach.to_string().starts_with("n0 leads"))
        );
        s
    });
}

#[test]
fn a_node_may_apply_beyond_its_commit_index_only_what_has_been_committed() {
    fires_only_when_broken(Check::ApplyOrder, |s, bad| {
        s.committed_in(1).0.applying_beyond(NodeId(1), Index(if bad { 2 } else { 1 }), Index(0));
        s
    });
}

#[test]
fn copies_that_a_fault_makes_may_all_be_answered() {
    fires_only_when_broken(Check::MessageStorm, |s, bad| {
        s.0.cluster.copies = if bad { 0 } else { 2000 };
        (0..2000).fold(s, |s, _| s.send(0, Promise::None))
    });
}

#[test]
fn quorums_are_judged_after_a_change_on_apply_if_the_node_reports_its_configuration() {
    fires_only_when_broken(Check::Electability, |s, reports| {
        let (nodes, members) = (NodeSet::first(5), set(&[0, 1, 2]));
        s.0.cluster = Cluster::new(nodes, members, RaftOptions::default(), ConfigRule::OnApply);
        s.state(0, Leader, 1).store(&[0, 1, 2], 1, change(&[0, 1, 2], &[], &[3])).commit(0, 1);
        let used = Membership { learners: set(&[3]), ..Membership::of(members) };
        s.when(reports, |s| s.see(2, Observation::Configured(used)));
        assert_eq!(s.0.cluster.has_lost_track_of_configurations(), !reports);
        // As in Figure 8, node 2 has the latest last term, and lacks what is now committed.
        s.store(&[2], 2, noop(2)).state(0, Leader, 3).store(&[0, 1], 2, noop(1)).commit(0, 2)
    });
}

#[test]
fn a_read_that_only_learners_confirm_has_a_cause_of_its_own() {
    for (heard, aspect) in [(3, "a quorum only with learners"), (4, "no quorum")] {
        fires_only_when_broken(Check::ConfirmedReads, |s, bad| {
            s.0.cluster.options.reads = ReadPath::ReadIndex;
            s.state(0, Leader, 1)
                .store(&[0, 1], 1, change(&[0, 1, 2], &[], &[3]))
                .commit(0, 1)
                .at(20);
            s.0.requested(NodeId(0), &command(Operation::Get, 2), Time(100));
            s.heard(if bad { heard } else { 1 }, 25).answer_read();
            let mut named =
                s.0.findings.violations.iter().filter(|it| it.check == Check::ConfirmedReads);
            assert!(named.all(|it| it.breach.aspect() == Some(aspect)));
            s
        });
    }
}
