//! `linearizability`: every client operation appears to take effect at one instant between its call
//! and its answer.
//!
//! At the end of a run, the check first tries the order in which the replicas executed the writes.
//! If that fails, it searches for an order, one key at a time. One key with no valid order is a
//! violation. If a search runs out of steps, and no key fails, the result is undecided.

use super::prelude::*;
use crate::oracle::history::History;
use crate::oracle::linearizability::Verdict;
use crate::oracle::log_order;

pub(super) const PROPERTY: Property = Property {
    level: Level::Client,
    scope: Scope::Classic,
    needs: subject::Level::Clients,
    rule: "Every operation appears to take effect at one instant between its call and its answer.",
    premises: &[Premise::Leases],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct Linearizability {
    /// The client and sequence number of each write, in the order in which they were first
    /// executed.
    executed: Vec<(ClientId, u32)>,
}

impl Oracle for Linearizability {
    fn executed(&mut self, _: &mut Scene<'_>, _: Index, command: &Command, first: bool) {
        if first && command.operation != Operation::Get {
            self.executed.push((command.client, command.sequence));
        }
    }

    fn ended(&mut self, scene: &mut Scene<'_>, history: &History) {
        if !scene.findings.enabled.contains(Check::Linearizability)
            || history.answer_times().next().is_none()
        {
            return;
        }
        scene.exercise(Check::Linearizability);
        if log_order::explains(history, &self.executed) {
            return;
        }
        let mut undecided = false;
        for key in history.keys() {
            match history.judge(key) {
                Verdict::Linearizable => {}
                Verdict::Unknown => undecided = true,
                Verdict::Refuted { at } => {
                    // Report the violation at the time of the answer that the search could not
                    // explain.
                    let at = history.time_of_answer(at).unwrap_or(scene.cluster.now);
                    return scene.findings.report(Check::Linearizability, at, scene.node, || {
                        breach!("No order of the operations on k{} explains their answers.", key.0)
                            .on_key(key)
                    });
                }
            }
        }
        if undecided {
            scene.findings.leave_undecided(Check::Linearizability);
        }
    }
}
