//! When a quorum last took an entry from each leader, which shows that it followed at that time.

use contract::subject::{Entry, Index, NodeId, Time};

use super::{Cluster, Roster};

/// Times one entry at a time, from its append to its commit.
#[derive(Clone, Copy, Default)]
pub struct RoundTrips {
    timing: Option<(Index, Time)>,
    /// When the last timed entry was appended, and when it was committed. The leader had already
    /// committed in its term, and the configuration has not changed since.
    pub last: Option<[Time; 2]>,
}

impl Cluster {
    /// A leader has appended this entry.
    pub(super) fn start_round_trip(&mut self, node: NodeId, entry: &Entry) {
        let (replica, trips) = (&self.replicas[node], &mut self.round_trips[node]);
        if Roster::set_by(entry.payload).is_some() {
            *trips = RoundTrips::default();
        } else if trips.timing.is_none() && replica.term_at(replica.commit) == Some(replica.term) {
            trips.timing = Some((replica.last_index(), self.now));
        }
    }

    /// A leader has committed up to this index.
    pub(super) fn end_round_trip(&mut self, node: NodeId, commit: Index) {
        let trips = &mut self.round_trips[node];
        if let Some((_, appended)) = trips.timing.take_if(|(index, _)| *index <= commit) {
            trips.last = Some([appended, self.now]);
        }
    }
}
