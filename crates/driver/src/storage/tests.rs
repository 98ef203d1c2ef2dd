//! Tests which observations the `storage` driver reports to the checks for a scripted node.

use std::collections::BTreeMap;

use contract::harness::{Handle, Output, Slab};
use contract::storage::{Disk, Snapshot, Status, Write};
use contract::subject::Observation::{
    Appended, Applied, Committed, Configured, Restored, State, Truncated,
};
use contract::subject::Role::{Candidate, Follower, Leader};
use contract::subject::{
    Entry, Index, Input, Membership, NodeId, NodeSet, Observation, Payload, RaftOptions, Role,
    Setup, Term, Time,
};
use simulator::driver::{BootFailure, Driver, Messages, Panic};

use super::{Act, Derived, Nodes};

/// One scripted step: the node's actions, and its role and commit index afterwards.
type Step = (Vec<Act>, Role, u32);

struct Scripted(std::vec::IntoIter<Step>);

fn status(role: Role, commit: u32) -> Status {
    Status { role, commit: Index(commit), deadline: Time::NEVER }
}

impl Nodes for Scripted {
    fn boot(
        &mut self,
        _: Setup<'_>,
        _: Disk<Handle>,
        _: Time,
    ) -> Result<(Vec<Act>, Status), BootFailure> {
        Ok((Vec::new(), status(Follower, 0)))
    }

    fn step(&mut self, _: NodeId, _: Input<Handle>, _: Time) -> Result<(Vec<Act>, Status), Panic> {
        let (acts, role, commit) = self.0.next().unwrap();
        Ok((acts, status(role, commit)))
    }

    fn stop(&mut self, _: NodeId) {}

    fn messages(&mut self) -> &mut dyn Messages {
        unreachable!("it sends none")
    }

    fn message_kind(&self, _: Handle) -> Option<&str> {
        None
    }
}

/// Runs the steps on a new node, and returns the output of the last one.
fn after(steps: Vec<Step>) -> Box<Output> {
    let (count, options, mut output) = (steps.len(), BTreeMap::new(), Box::<Output>::default());
    let mut nodes = Scripted(steps.into_iter());
    let mut derived = Derived::new(&mut nodes);
    let setup = Setup::new(NodeId(0), NodeSet::first(3), RaftOptions::default(), 1, &options);
    assert!(derived.boot(setup, &[], Time(0), &mut output).is_ok());
    for _ in 0..count {
        output = Box::default();
        assert!(derived.step(NodeId(0), Input::Timer, Time(0), &mut output).is_ok());
    }
    output
}

macro_rules! assert_told {
    ($steps:expr, $pattern:pat) => {
        let told = after($steps.into()).observations;
        assert!(matches!(told[..], $pattern), "{told:?}");
    };
}

fn data() -> Handle {
    Slab::with_capacity(1).put(())
}

fn ballot(term: u32, vote: Option<u8>) -> Write<Handle> {
    Write::Ballot(Term(term), vote.map(NodeId))
}

fn entry(index: u32, term: u32) -> Write<Handle> {
    Write::Entry(Index(index), Entry { term: Term(term), payload: Payload::Noop }, data())
}

fn write(writes: impl Into<Vec<Write<Handle>>>) -> Act {
    Act::Write(writes.into())
}

/// A first step, in which the node moves to term 1, stores two entries, and ends in `role`.
fn begins_as(role: Role) -> Step {
    let vote = u8::from(role != Leader);
    (vec![write([ballot(1, Some(vote)), entry(1, 1), entry(2, 1)])], role, 0)
}

#[test]
fn a_candidate_is_a_follower_until_it_has_voted_for_itself() {
    assert_told!([(vec![], Candidate, 0)], []);
    assert_told!(
        [(vec![write([ballot(1, Some(0))])], Candidate, 0)],
        [State { role: Candidate, .. }]
    );
}

#[test]
fn a_leader_steps_down_before_it_truncates_only_if_it_ends_as_a_follower() {
    let cut = || vec![write([Write::Cut(Index(2))])];
    assert_told!(
        [begins_as(Leader), (cut(), Follower, 0)],
        [State { role: Follower, .. }, Truncated(_)]
    );
    assert_told!([begins_as(Leader), (cut(), Leader, 0)], [Truncated(Index(2))]);
}

#[test]
fn a_leader_whose_memory_follows_its_disk_does_not_lead_the_term_that_it_writes() {
    let steps = [begins_as(Leader), (vec![write([ballot(2, None)])], Leader, 0)];
    assert_told!(steps, [State { role: Follower, term: Term(2), .. }]);
}

#[test]
fn an_entry_that_is_written_again_as_it_was_is_not_lost() {
    assert_told!([begins_as(Follower), (vec![write([entry(1, 1), entry(2, 1)])], Follower, 0)], []);
    assert_told!(
        [begins_as(Follower), (vec![write([entry(1, 1)])], Follower, 0)],
        [Truncated(Index(2))]
    );
}

#[test]
fn a_cut_loses_nothing_that_an_install_in_the_same_step_covers() {
    let step = |through| {
        let install = Write::Install(Snapshot::new(Index(through), Term(1), data()));
        (vec![write([Write::Cut(Index(1))]), write([install])], Follower, through)
    };
    assert_told!([begins_as(Follower), step(2)], [Restored { .. }, Committed(_)]);
    assert_told!(
        [begins_as(Follower), step(1)],
        [Truncated(Index(2)), Restored { .. }, Committed(_)]
    );
}

#[test]
fn entries_that_conflict_with_a_snapshot_are_lost_even_if_another_install_follows() {
    let install = |through| Write::Install(Snapshot::new(Index(through), Term(2), data()));
    let acts = vec![write([install(1), Write::Cut(Index(2))]), write([install(3)])];
    assert_told!(
        [begins_as(Follower), (acts, Follower, 3)],
        [Restored { .. }, Committed(_), Truncated(Index(2)), Restored { .. }, Committed(_)]
    );
}

#[test]
fn a_commit_follows_the_writes_that_it_covers_and_comes_before_their_apply() {
    let acts = vec![Act::Apply(Index(1)), write([entry(3, 1)]), Act::Apply(Index(2))];
    assert_told!(
        [begins_as(Follower), (acts, Follower, 3)],
        [Committed(Index(1)), Applied { .. }, Appended(..), Committed(Index(3)), Applied { .. }]
    );
}

#[test]
fn a_commit_may_have_been_counted_by_a_configuration_that_its_step_goes_on_to_apply() {
    let configured: Observation = Configured(Membership::of(NodeSet::first(1)));
    let acts = vec![Act::Apply(Index(1)), Act::Observe(configured)];
    assert_told!([begins_as(Leader), (acts, Leader, 2)], [Configured(_), Committed(Index(2)), ..]);
}

#[test]
fn a_commit_index_that_falls_is_shown_as_it_is() {
    let steps = [begins_as(Follower), (vec![], Follower, 2), (vec![], Follower, 1)];
    assert_told!(steps, [Committed(Index(1))]);
}

#[test]
fn slips_are_named() {
    let slip = |acts, role| after(vec![(acts, role, 0)]).slip.unwrap();
    assert!(slip(vec![Act::Apply(Index(1))], Follower).contains("has not written"));
    assert!(slip(vec![write([entry(1, 1)])], Leader).contains("no ballot"));
}

#[test]
fn an_entry_that_is_replaced_is_lost_even_if_an_install_follows() {
    let install = Write::Install(Snapshot::new(Index(2), Term(2), data()));
    let acts = vec![write([entry(2, 2)]), Act::Apply(Index(2)), write([install])];
    assert_told!(
        [begins_as(Follower), (acts, Follower, 2)],
        [Truncated(Index(2)), Appended(..), ..]
    );
}
