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

impl HalfVotes {
    /// A reported vote is only half written if all of this holds: it names the candidate of the
    /// node's vote in an earlier term, that candidate cannot have asked for it, the node tells
    /// nobody of it, and the node replaces it in the same term without a restart.
    pub(super) fn in_log(log: &Log) -> Self {
        let mut last_vote = PerNode::<Option<(Term, NodeId)>>::default();
        let mut suspect = PerNode::<Option<(Term, NodeId)>>::default();
        let (mut replaced, mut candidacies) = (Vec::new(), BTreeSet::new());
        for (_, event) in &log.events {
            let (node, observations) = match *event {
                Logged::Observed(node, span) => (node, log.observations(span)),
                Logged::Prompted(node, Prompt::Stop) => {
                    suspect[node] = None;
                    continue;
                }
                Logged::Did(node, Effect::Send { promise: Promise::Vote(term, candidate), .. }) => {
                    suspect[node].take_if(|vote| *vote == (term, candidate));
                    continue;
                }
                _ => continue,
            };
            for observation in observations {
                let Observation::State { role, term, vote } = *observation else { continue };
                if role != Role::Follower {
                    candidacies.insert((term, node));
                }
                let Some(candidate) = vote.filter(|&it| last_vote[node] != Some((term, it))) else {
                    continue;
                };
                if let Some((_, seeming)) = suspect[node].take().filter(|vote| vote.0 == term) {
                    replaced.push((node, term, seeming));
                }
                let previous = last_vote[node].replace((term, candidate));
                if previous.is_some_and(|(earlier, same)| earlier < term && same == candidate) {
                    suspect[node] = Some((term, candidate));
                }
            }
        }
        // A node that was a follower throughout a term has asked for no vote in it.
        replaced.retain(|&(_, term, seeming)| !candidacies.contains(&(term, seeming)));
        Self(replaced.into_iter().collect())
    }

    /// Returns `vote`, unless `node` only seemed to cast it in `term`.
    pub(super) fn real(&self, node: NodeId, term: Term, vote: Option<NodeId>) -> Option<NodeId> {
        vote.filter(|&candidate| !self.0.contains(&(node, term, candidate)))
    }
}
