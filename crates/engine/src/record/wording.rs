//! Puts a node's reports into words, taking account of when they were made.
//!
//! The same report can mean different things. A starting node reports the entries on its disk in
//! the same way as a running node reports new ones, for example.

use contract::subject::{Entry, Held, NodeId, Observation, Payload, Role, Time};
use simulator::sim::log::{Log, Logged, Prompt};

use super::half_votes::HalfVotes;

pub(super) struct Wording {
    pub(super) half_votes: HalfVotes,
    /// The indices in the event log, in order, at which a restarted node reports what it has found
    /// on its disk.
    recoveries: Vec<usize>,
}

impl Wording {
    pub(super) fn of(log: &Log) -> Self {
        let (mut recoveries, mut is_recovering) = (Vec::new(), false);
        let leads = |it: &Observation| matches!(it, Observation::State { role: Role::Leader, .. });
        for (place, (at, event)) in log.events.iter().enumerate() {
            is_recovering = match *event {
                Logged::Prompted(_, Prompt::Start) => *at > Time(0),
                Logged::Observed(_, span) if is_recovering => {
                    recoveries.push(place);
                    // A lone voter may become leader as it starts. What it then appends is new.
                    !log.observations(span).iter().any(leads)
                }
                _ => false,
            };
        }
        Self { half_votes: HalfVotes::in_log(log), recoveries }
    }

    /// Describes an observation in words that follow the node's name. `place` is the index of its
    /// event in the event log.
    pub(super) fn observed(&self, place: usize, node: NodeId, observation: &Observation) -> String {
        let is_recovery = self.recoveries.binary_search(&place).is_ok();
        match *observation {
            Observation::Appended(index, entry) if is_recovery => {
                format!("recovers entry {index} from its disk: {entry}")
            }
            Observation::Restored { index, .. } if is_recovery => {
                format!("recovers a snapshot at {index} from its disk")
            }
            Observation::State { term, vote, .. }
                if self.half_votes.real(node, term, vote) != vote =>
            {
                format!(
                    "begins to store a vote in term {term}: it writes the term first, and the candidate next"
                )
            }
            Observation::Applied {
                entry: Entry { payload: Payload::Command(_), .. },
                executed: None,
                ..
            } => format!("{observation}, and skips it as a retry"),
            _ => observation.to_string(),
        }
    }

    /// Describes one item of a record that `node` writes to its disk.
    pub(super) fn held(&self, node: NodeId, held: &Held) -> String {
        match *held {
            Held::Ballot(term, vote) if self.half_votes.real(node, term, vote) != vote => {
                format!("term {term} as the term of its next vote")
            }
            _ => held.to_string(),
        }
    }
}
