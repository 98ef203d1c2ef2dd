//! *Moments* are notable events in the cluster, such as a node winning an election. The nemesis,
//! which chooses the faults, can use a moment as the trigger for a fault.

use contract::subject::NodeId;
use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};

/// A kind of event at one node that can trigger a fault. These are all normal events, not
/// violations.
#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    /// The node started an election.
    Campaigned,
    /// The node granted its vote to another node.
    Voted,
    Elected,
    /// The node, which is not the leader, appended its first entry of its current term.
    FirstAppend,
    /// The node is a leader, and advanced its commit index for the first time in its term.
    FirstCommit,
    /// The node is a leader, and advanced its commit index.
    Committed,
    /// The node acknowledged new entries to its leader.
    Acknowledged,
    Truncated,
    Compacted,
    /// The node installed a snapshot from a leader.
    Installed,
    /// The node is a leader, and appended a configuration entry.
    ConfigAppended,
    ConfigCommitted,
    SteppedDown,
    Restarted,
    /// The node began a sync that takes simulated time.
    Syncing,
    /// The node answered a client's request.
    Answered,
    /// The node is not a leader, and sent messages when its timer fired, for example to ask for
    /// pre-votes.
    TimedOut,
    /// The node received a message from a leader whose snapshot reaches past the end of the node's
    /// log, so it probably needs InstallSnapshot.
    CatchingUp,
    /// The operator asked the node to transfer leadership.
    TransferAsked,
    /// The node's disk was erased.
    Wiped,
    /// The node removed a configuration entry from its log, and so went back to an earlier configuration.
    ConfigRolledBack,
    /// Faults are about to end. No node does this: the nemesis knows the time in advance.
    FaultsEnd,
}

/// Collects the notable events of a run. `seen` has every kind that has occurred. Events of the
/// kinds in `wanted` are also queued in `fresh`, until the fault source is told of them.
#[derive(Default)]
pub struct Moments {
    pub wanted: EnumSet<Moment>,
    pub seen: EnumSet<Moment>,
    pub fresh: Vec<(Moment, NodeId)>,
}

impl Moments {
    pub(crate) fn note(&mut self, moment: Moment, node: NodeId) {
        self.seen |= moment;
        if self.wanted.contains(moment) {
            self.fresh.push((moment, node));
        }
    }
}
