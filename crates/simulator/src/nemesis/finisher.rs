//! The *finisher* turns a dangerous state into visible damage, such as a lost commit.
//!
//! The checks report a *hazard* when, for example, a node that lacks a committed entry could be
//! elected. Left alone, such a state usually passes without harm. The finisher starts the
//! partitions or crashes that make the harm happen, using only faults that Raft must tolerate.
//!
//! It sees the cluster's state, and never which bug is planted. A Raft that only seems to be in
//! danger comes to no harm from it.

use contract::subject::{NodeSet, Time};

use super::Nemesis;
use crate::cluster::Cluster;
use crate::oracle::Hazard;
use crate::sim::{Fault, FaultKind, Faults, Unsynced};

/// The most times that the finisher acts in one run. It suppresses other faults while it acts, so
/// without a limit a Raft that is always in a hazardous state would never meet them.
pub(super) const ATTEMPTS: u32 = 8;

impl Nemesis<'_> {
    /// Starts the faults that are most likely to turn the dangerous state `hazard` into damage.
    pub(super) fn finish(
        &mut self,
        hazard: Hazard,
        now: Time,
        cluster: &Cluster,
        faults: &mut Faults,
    ) {
        let (all, timeout) = (cluster.nodes, self.world.raft.election_ms[1]);
        let (timeouts, kind) = match hazard {
            // The candidate lacks a committed entry. Let each of its voters talk only to the
            // candidate, so that no other node can win the election.
            Hazard::Deficient { candidate, voters } => {
                let groups = voters
                    .without(candidate)
                    .iter()
                    .map(|voter| NodeSet::only(voter).with(candidate))
                    .collect();
                (4, FaultKind::Partition { groups, hold: false })
            }
            Hazard::Split { candidates: [first, second], voters: [of_first, of_second] } => {
                let groups = vec![
                    of_first.with(first).without(second),
                    of_second.with(second).without(first),
                ];
                (4, FaultKind::Partition { groups, hold: false })
            }
            // A voter could vote twice in one term. Block the candidate's outgoing messages: it
            // still receives its votes, but a rival does not hear of it and can win the same term.
            Hazard::SpareVote { voter, term, candidate } => {
                let unaware = all.without(candidate).filter(|node| {
                    node == voter
                        || cluster.replica(node).term < term
                        || cluster.replica(node).vote == Some(node)
                });
                if candidate == voter || !cluster.replica(voter).roster().is_quorum(unaware) {
                    return;
                }
                (
                    1,
                    FaultKind::OneWay {
                        from: NodeSet::only(candidate),
                        to: all.without(candidate),
                        hold: false,
                    },
                )
            }
            // Let the others elect a new leader and write, while clients keep reading from this one.
            Hazard::LoneReader { leader, heard } => {
                let others = all - heard;
                if !cluster.replica(leader).roster().is_quorum(others) {
                    return;
                }
                (5, FaultKind::Partition { groups: vec![heard, others], hold: false })
            }
            Hazard::Volatile { on_disk } => {
                self.attempts_left -= 1;
                let power_cut = |node| Fault {
                    at: now,
                    until: now,
                    kind: FaultKind::Crash { node, unsynced: Unsynced::Lost },
                };
                return (all - on_disk).iter().map(power_cut).for_each(|fault| faults.start(fault));
            }
        };
        self.attempts_left -= 1;
        self.finishing_until = (now + timeouts * timeout).min(self.heal_time);
        faults.drop_protection();
        faults.end(now, |_| true);
        faults.start(Fault { at: now, until: self.finishing_until, kind });
        if let Hazard::LoneReader { leader: node, .. } = hazard {
            faults.start(Fault {
                at: now,
                until: self.finishing_until,
                kind: FaultKind::MisrouteReads { node },
            });
        }
    }
}
