//! Things that have just happened in the cluster, for a nemesis to react to.

use serde::{Deserialize, Serialize};

use crate::subject::{NodeId, NodeSet, Term};

/// Something that a node did. None of these is a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Moment {
    /// It started an election.
    Campaigned,
    /// It sent another node its vote.
    Voted,
    Elected,
    /// As a follower, it stored its first entry of the current term.
    FirstAppend,
    /// As a leader, it committed for the first time in its term.
    FirstCommit,
    /// As a leader, it committed anything.
    Committed,
    /// It acknowledged entries.
    Acknowledged,
    Truncated,
    Compacted,
    /// It installed a leader's snapshot.
    Installed,
    /// As a leader, it appended a configuration.
    ConfigAppended,
    ConfigCommitted,
    SteppedDown,
    Restarted,
    /// It started a sync that takes time.
    Syncing,
    /// It answered a client.
    Answered,
}

/// A state from which legal faults alone can lead to damage. A correct Raft is never in one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Doom {
    /// These voters would elect a node that lacks a committed entry.
    Deficient { candidate: NodeId, voters: NodeSet },
    /// Each of these groups could elect its candidate without the other.
    Split { candidates: [NodeId; 2], voters: [NodeSet; 2] },
    /// A committed entry is on too few disks; these nodes have it on theirs.
    Volatile { on_disk: NodeSet },
    /// A voter could vote again in a term in which it helped this candidate.
    SpareVote { voter: NodeId, term: Term, candidate: NodeId },
}

/// Collects the moments that someone has asked for.
#[derive(Default)]
pub(crate) struct Moments {
    wanted: u32,
    seen: u32,
    pub(crate) fresh: Vec<(Moment, NodeId)>,
    pub(crate) doom: Option<Doom>,
    /// There is something that the simulator must look at before its next event.
    pub(crate) urgent: bool,
}

impl Moments {
    pub(crate) fn want(&mut self, moment: Moment) {
        self.wanted |= 1 << moment as u32;
    }

    pub(crate) fn has_seen(&self, moment: Moment) -> bool {
        self.seen >> moment as u32 & 1 == 1
    }

    #[inline]
    pub(crate) fn note(&mut self, moment: Moment, node: NodeId) {
        self.seen |= 1 << moment as u32;
        if self.wanted >> moment as u32 & 1 == 1 {
            self.fresh.push((moment, node));
            self.urgent = true;
        }
    }

    pub(super) fn foresee(&mut self, doom: Doom) {
        (self.doom, self.urgent) = (Some(doom), true);
    }
}
