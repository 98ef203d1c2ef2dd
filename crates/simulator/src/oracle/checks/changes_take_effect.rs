//! `changes-take-effect`: a membership change that the operator asks for is completed.
//!
//! After the faults end, the change must commit, and a leader that it removes must step down. The
//! module `obligations` decides how long to wait for that.
//!
//! While faults continue, a change may rightly be delayed. The check then fires only if a leader
//! keeps committing entries without leaving a joint configuration, since those commits show that
//! nothing is holding the leader back.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::MembershipChanges),
    rule: "After healing, a membership change that the operator keeps asking for commits, and a removed leader steps down. A leader that keeps committing finishes a joint change.",
    awaits: Some(Owed::Change),
    premises: &[Premise::Timing, Premise::Clocks],
    ..Property::USUAL
};

/// The number of late commits that show a leader to be working, and not paused or waiting for its
/// disk. A commit is late if the joint configuration has lasted over an election timeout.
const ENOUGH_COMMITS: u32 = 8;

#[derive(Default)]
pub(in crate::oracle) struct ChangesTakeEffect {
    unfinished: Option<Unfinished>,
}

/// A joint configuration entry that the leader of `term` has applied, but has not yet followed with
/// the entry for the final configuration.
struct Unfinished {
    term: Term,
    index: Index,
    since: Time,
    commits: u32,
}

impl Oracle for ChangesTakeEffect {
    fn committed(&mut self, scene: &mut Scene<'_>) {
        let (cluster, node, leader) = (scene.cluster, scene.node, scene.replica());
        if !cluster.ledger.roster().is_joint()
            || !cluster.leaders.contains(node)
            || cluster.assumes.contains(&Assumption::OperatorFinishesChanges)
        {
            return;
        }
        let (term, (index, joint)) = (leader.term, cluster.ledger.recent_rosters(1)[0]);
        // A new leader may make no change until it has applied an entry of its own term.
        let has_settled = leader.applied >= index && leader.term_at(leader.applied) == Some(term);
        if !has_settled || leader.roster() != joint {
            return;
        }
        self.unfinished.take_if(|earlier| (earlier.term, earlier.index) != (term, index));
        let unfinished = self.unfinished.get_or_insert(Unfinished {
            term,
            index,
            since: cluster.now,
            commits: 0,
        });
        let waited_ms = cluster.now.since(unfinished.since);
        unfinished.commits += u32::from(waited_ms > cluster.options.election_ms[1]);
        scene.require(Check::ChangesTakeEffect, unfinished.commits < ENOUGH_COMMITS, || {
            breach!("{node} has gone on committing for {waited_ms} ms, and stays at {joint}.")
        });
    }

    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if stall.asked_for_change {
            scene.exercise(Check::ChangesTakeEffect);
        }
        let roster = scene.cluster.ledger.roster();
        let Some(change) = stall.unchanged else { return };
        let goal = roster.after(change);
        match scene.cluster.leader().filter(|_| roster == goal) {
            Some(leader) => scene.report(Check::ChangesTakeEffect, || {
                breach!("{leader} goes on leading, though it is no longer a voter.")
            }),
            None => scene.report(Check::ChangesTakeEffect, || {
                breach!("The healed cluster should have come to {goal}, but stays at {roster}.")
            }),
        }
    }
}
