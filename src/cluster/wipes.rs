//! When a server may lose its disk.
//!
//! Raft's safety rests on what voters remember. A removed server is no longer needed by the present
//! configuration, but a lagging node, or the wiped server itself as it catches up, may still go by
//! an earlier one. So each earlier configuration must keep enough voters that know it is over.

use super::{Cluster, Replica, Roster};
use crate::subject::{Index, NodeId, NodeSet, Role};

impl Cluster {
    pub(crate) fn may_wipe(&self, node: NodeId) -> bool {
        let rosters = self.ledger.recent_rosters(usize::MAX);
        let (latest, present) = rosters[rosters.len() - 1];
        let mut pending =
            self.nodes.iter().flat_map(|other| self.replica(other).rosters_after(latest));
        // An election under way may be counting its vote, which it could now cast again.
        let is_quiet = self.leaders.len() <= 1
            && self.nodes.iter().all(|other| self.replica(other).role != Role::Candidate);
        let is_over = |pair: &[(Index, Roster)]| {
            let (roster, ended) = (pair[0].1, pair[1].0);
            !roster.voters().contains(node) || !roster.is_quorum(self.unaware_of(ended).with(node))
        };
        self.knows_quorums
            && is_quiet
            && !self.leaders.contains(node)
            && !present.members().contains(node)
            && pending.all(|roster| !roster.members().contains(node))
            && rosters.windows(2).all(is_over)
    }

    /// The nodes whose disks do not show the entry at `index` to be beyond overwriting.
    fn unaware_of(&self, index: Index) -> NodeSet {
        let committed_in = self.ledger.get(index).map(|&(_, term)| term);
        let mut later =
            (index.0..).map(Index).map_while(|index| Some((index, self.ledger.get(index)?.0.term)));
        match later.find(|&(_, term)| Some(term) >= committed_in) {
            Some((index, term)) => self.nodes.filter(|node| !self.stored[node].holds(index, term)),
            None => self.nodes,
        }
    }

    /// The node, which is not running, has lost its disk, and with it every promise.
    pub(crate) fn wipe(&mut self, node: NodeId) {
        self.replicas[node] = Replica::new(self.first_roster);
        self.stored[node] = Default::default();
        self.promises[node] = Default::default();
        self.ballots.forget(node);
    }
}
