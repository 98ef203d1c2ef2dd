//! Recognises a vote that a node only seems to cast, because it stores each vote in two writes.
//!
//! Some libraries first write the term of a vote, and then its candidate. Between the two writes,
//! the disk pairs the new term with the candidate of the node's previous vote, and the node reports
//! that pair. A reader who took it for a vote would think that the node had voted twice.

use std::collections::BTreeSet;

use contract::harness::Effect;
use contract::subject::{NodeId, Observation, Promise, Role, Term};
use simulator::cluster::PerNode;
use simulator::sim::log::{Log, Logged, Prompt};

/// Each item has a node, a term, and a candidate for which the node only seemed to vote in that term.
#[derive(Default)]
pub(super) struct HalfVotes(BTreeSet<(NodeId, Term, NodeId)>);

/// A reported vote that names the same candidate as the node's vote in an earlier term.
#[derive(Clone, Copy)]
struct Suspect {
    term: Term,
    candidate: NodeId,
    /// Whether the node has since sent that candidate any message, which might grant the vote.
    has_replied: bool,
}

impl HalfVotes {
    /// A suspect vote is half written if the node replaces it in the same term, without a restart,
    /// and cannot have granted it. That is so if its candidate never started an election in that
    /// term, or if the second write followed the first one's sync with no message to that candidate.
    pub(super) fn in_log(log: &Log) -> Self {
        let mut last_votes = PerNode::<Option<(Term, NodeId)>>::default();
        let mut suspects = PerNode::<Option<Suspect>>::default();
        let (mut replaced, mut candidacies, mut follows_sync) =
            (Vec::new(), BTreeSet::new(), false);
        for (_, event) in &log.events {
            let (node, observations) = match *event {
                Logged::Observed(node, span) => (node, log.observations(span)),
                Logged::Prompted(node, ref prompt) => {
                    follows_sync = *prompt == Prompt::Synced;
                    suspects[node].take_if(|_| *prompt == Prompt::Stop);
                    continue;
                }
                Logged::Did(node, Effect::Send { to, promise, .. }) => {
                    suspects[node].take_if(|it| promise == Promise::Vote(it.term, it.candidate));
                    suspects[node].iter_mut().for_each(|it| it.has_replied |= it.candidate == to);
                    continue;
                }
                _ => continue,
            };
            for observation in observations {
                let Observation::State { role, term, vote } = *observation else { continue };
                if role == Role::Candidate {
                    candidacies.insert((term, node));
                }
                let Some(candidate) = vote.filter(|&it| last_votes[node] != Some((term, it)))
                else {
                    continue;
                };
                if let Some(suspect) = suspects[node].take().filter(|it| it.term == term) {
                    replaced.push((node, suspect, follows_sync && !suspect.has_replied));
                }
                let previous = last_votes[node].replace((term, candidate));
                if previous.is_some_and(|(earlier, same)| earlier < term && same == candidate) {
                    suspects[node] = Some(Suspect { term, candidate, has_replied: false });
                }
            }
        }
        let halves = replaced.into_iter().filter(|(_, suspect, is_unbroken)| {
            *is_unbroken || !candidacies.contains(&(suspect.term, suspect.candidate))
        });
        Self(halves.map(|(node, suspect, _)| (node, suspect.term, suspect.candidate)).collect())
    }

    /// Returns `vote`, unless `node` only seemed to cast it in `term`.
    pub(super) fn real(&self, node: NodeId, term: Term, vote: Option<NodeId>) -> Option<NodeId> {
        vote.filter(|&candidate| !self.0.contains(&(node, term, candidate)))
    }
}
