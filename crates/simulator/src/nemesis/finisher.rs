//! The finisher: steers an endangered cluster into damage, with legal faults alone.
//!
//! An endangered state usually heals by luck before anything comes of it. The finisher takes that luck
//! away. It knows the state, never the bug, and against a correct Raft it never acts.

use contract::subject::{NodeSet, Time};

use super::Nemesis;
use crate::cluster::Cluster;
use crate::oracle::Hazard;
use crate::sim::{Fault, FaultKind, Faults, Unsynced};

/// Attempts in one run, so that a Raft that is always endangered still meets the other faults.
pub(super) const ATTEMPTS: u32 = 8;

impl Nemesis<'_> {
    pub(super) fn finish(
        &mut self,
        hazard: Hazard,
        now: Time,
        cluster: &Cluster,
        faults: &mut Faults,
    ) {
        let (all, timeout) = (cluster.nodes, self.world.raft.election_ms[1]);
        let (timeouts, kind) = match hazard {
            // The voters hear only the candidate, so none of them can win instead.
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
            // The candidate still receives its votes, while a rival gets its chance at the same term.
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
        self.finishing_until = (now + timeouts * timeout).min(self.heal);
        faults.drop_protection();
        faults.end(now, |_| true);
        faults.start(Fault { at: now, until: self.finishing_until, kind });
    }
}
