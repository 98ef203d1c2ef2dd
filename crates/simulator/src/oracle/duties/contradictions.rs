//! Detects an adapter whose reports about a node contradict each other. Such reports point to a
//! mistake in the reporting, which would otherwise be blamed on the Raft.

use contract::subject::{
    Command, Entry, Index, NodeId, NodeSet, Operation, Payload, Promise, Role, Term,
};

use super::Duty;
use crate::cluster::{Moment, PerNode, Standing, Stimulus};
use crate::oracle::Check;
use crate::oracle::history::History;
use crate::oracle::hooks::{Oracle, Scene};
use crate::oracle::violation::{Breach, breach};

#[derive(Default)]
pub(in crate::oracle) struct Contradictions {
    /// Whether the node that is starting has reported its role, term and vote.
    has_reported_state: bool,
    /// The first index that the node applied beyond its commit index in the current step.
    applied_early: Option<Index>,
    /// Whether the node removed entries in the current step while it was reported as leader.
    truncated_as_leader: bool,
    /// The highest term that each node has ever reported. Messages are compared with this, and not
    /// with the current term, because a term that decreases is a bug in the Raft, not the adapter.
    highest_terms: PerNode<Term>,
    /// The candidates that each node has reported voting for in its current term.
    votes: PerNode<NodeSet>,
    /// Whether any vote in a message has matched a vote that its sender reported in its state.
    votes_match: bool,
    /// The nodes that have truncated their logs or installed a snapshot. Their disks may rightly
    /// differ from their logs, so the two are not compared.
    rewritten: NodeSet,
    /// The last index of each node's initial log. The disk records need not hold those entries.
    born: PerNode<Index>,
    /// For a node that began a sync while starting, and reported a shorter log than its disk held:
    /// the last index on that disk. It is cleared when the node's log next changes.
    unreported: PerNode<Option<Index>>,
    /// The last log index on the disk of the node that is starting.
    on_disk: Index,
    started: NodeSet,
    restarted: NodeSet,
    /// The first node and index for which an apply was reported before its commit in the same step.
    /// A Raft that really applies too early looks the same, so this is blamed on the adapter only
    /// if the check `apply-order` never fires.
    misordered: Option<(NodeId, Index)>,
    /// The first doubtful report, such as a message with a term that its sender never reported. It
    /// may be harmless, so the adapter is blamed only if a check also fires in this run.
    suspicion: Option<(Duty, Breach)>,
}

impl Oracle for Contradictions {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        self.restarted = self.restarted | (self.started & NodeSet::only(scene.node));
        self.started = self.started.with(scene.node);
        self.has_reported_state = false;
        self.unreported[scene.node] = None;
        self.on_disk = scene.cluster.stored[scene.node].last_index();
    }

    fn synced_at_start(&mut self, scene: &mut Scene<'_>) {
        self.unreported[scene.node] =
            Some(self.on_disk).filter(|&it| it > scene.replica().last_index());
    }

    /// Detects a node that reports its recovered log late. Entries that appear when a sync
    /// completes did not come from a leader, so they came from the disk, and were due at the start.
    fn log_changed(&mut self, scene: &mut Scene<'_>) {
        if let Some(on_disk) = self.unreported[scene.node].take()
            && scene.replica().last_index() >= on_disk
            && scene.cluster.stimulus == Stimulus::Sync
        {
            let node = scene.node;
            scene.blame(Duty::Recovery, || breach!("{node} reported its recovered log only after the sync that it began as it started."));
        }
    }

    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (node, Standing { role, term, vote }) = (scene.node, scene.replica().standing());
        self.has_reported_state = true;
        self.highest_terms[node] = self.highest_terms[node].max(term);
        let earlier = if term == before.term { self.votes[node] } else { NodeSet::EMPTY };
        self.votes[node] = earlier | vote.into_iter().collect();
        if self.truncated_as_leader && role != Role::Leader {
            scene.blame(Duty::Order, || {
                breach!("In one step, {node} reported removing entries, and only then that it no longer leads.")
            });
        }
    }

    fn left_gap(&mut self, scene: &mut Scene<'_>, index: Index) {
        // A Raft that has lost or mixed up committed entries may really have a hole in its log.
        if !scene
            .findings
            .fired
            .is_disjoint(Check::StateMachineSafety | Check::CommittedEntryChanged)
        {
            return;
        }
        let (node, last) = (scene.node, scene.replica().last_index());
        scene.blame(Duty::Appended, || {
            breach!(
                "{node} reported entry {index}, though the log that it has reported ends at {last}."
            )
        });
    }

    fn truncated(&mut self, scene: &mut Scene<'_>, _: Index) {
        self.truncated_as_leader |= scene.replica().role == Role::Leader;
        self.rewritten = self.rewritten.with(scene.node);
    }

    fn restored(&mut self, scene: &mut Scene<'_>, _: Index) {
        if scene.cluster.booting.is_none() {
            self.rewritten = self.rewritten.with(scene.node);
        }
    }

    fn committing(&mut self, scene: &mut Scene<'_>, commit: Index) {
        if let Some(index) = self.applied_early.filter(|&index| index <= commit) {
            self.misordered.get_or_insert((scene.node, index));
        }
    }

    fn applying(&mut self, scene: &mut Scene<'_>, index: Index, _: &Entry) {
        if index > scene.replica().commit && scene.cluster.booting.is_none() {
            self.applied_early.get_or_insert(index);
        }
    }

    /// Detects a digest that covers more than the replicated state. If the first entry is a no-op,
    /// all replicas are still in their initial state after it, so their digests must be equal.
    fn reached(&mut self, scene: &mut Scene<'_>, index: Index, digest: u64) {
        if index == Index(1)
            && let Some(first) = scene.cluster.applications.first(index)
            && first.digest != digest
            && !self.restarted.contains(scene.node)
            && first.entry.payload == Payload::Noop
            && scene.replica().entry(index) == Some(&first.entry)
        {
            let (node, other) = (scene.node, first.node);
            scene.blame(Duty::Digest, || {
                breach!("{node} and {other} have different digests before any command.")
            });
        }
    }

    /// Detects a command that is reported as executed but had no effect. A client's `Append`
    /// operation always changes the data, so it must change the digest.
    fn executed(&mut self, scene: &mut Scene<'_>, index: Index, command: &Command, first: bool) {
        if first
            && command.operation == Operation::Append
            && scene.cluster.applications.first(index).map(|after| after.digest)
                == scene.replica().digest
        {
            let (node, command) = (scene.node, *command);
            self.suspect(Duty::Executed, || {
                breach!("{node} reported executing {command} at index {index}, yet its digest stayed the same.")
            });
        }
    }

    fn recovered(&mut self, scene: &mut Scene<'_>) {
        let (node, replica) = (scene.node, scene.replica());
        if !self.has_reported_state && scene.cluster.promises[node].term > Term(0) {
            scene.blame(Duty::State, || breach!("{node} restarted without reporting its state."));
        }
        if scene.cluster.is_founding() {
            self.born[node] = replica.last_index();
        }
        // A faulty Raft may recover less than its records are said to hold, but it cannot recover
        // more. If it seems to, the adapter has described the records wrongly.
        let (stored, last) = (&scene.cluster.stored[node], replica.last_index());
        let unlisted = if replica.base() > stored.snapshot { replica.base() } else { last };
        if !stored.is_uncertain
            && last > self.born[node]
            && !self.rewritten.contains(node)
            && (replica.base() > stored.snapshot || last > stored.last_index())
        {
            scene.blame(Duty::Contents, || {
                breach!("{node} recovered its log up to entry {unlisted} from records that were not said to hold so much.")
            });
        }
    }

    fn step_ended(&mut self, _: &mut Scene<'_>) {
        (self.applied_early, self.truncated_as_leader) = (None, false);
    }

    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, promise: Promise) {
        let (Promise::Term(term) | Promise::Vote(term, _) | Promise::Ack(term, _)) = promise else {
            return;
        };
        let (node, reported) = (scene.node, self.highest_terms[scene.node]);
        if term > reported {
            self.suspect(Duty::Term, || {
                breach!("A message of {node} promised term {term}, but the node had reported only term {reported}.")
            });
        } else if let Promise::Vote(_, candidate) = promise
            && term == reported
            && term == scene.replica().term
            && candidate != node
        {
            self.compare_vote(node, term, candidate);
        }
    }

    fn ended(&mut self, scene: &mut Scene<'_>, _: &History) {
        if let Some((node, index)) = self.misordered
            && !scene.findings.fired.contains(Check::ApplyOrder)
        {
            scene.blame(Duty::Order, || {
                breach!("In one step, {node} reported applying entry {index}, and only then committing it.")
            });
        }
        for node in (scene.cluster.running - self.rewritten).iter() {
            let (listed, last) =
                (scene.cluster.stored[node].last_index(), scene.cluster.replica(node).last_index());
            if listed > last {
                scene.blame(Duty::Contents, || {
                    breach!("The records of {node} are said to hold entry {listed}, but its log has never gone past {last}.")
                });
            }
        }
        if let Some((duty, evidence)) = self.suspicion.take()
            && !scene.findings.violations.is_empty()
            && scene.cluster.moments.seen.contains(Moment::Elected)
        {
            scene.blame(duty, || evidence);
        }
    }
}

impl Contradictions {
    /// Suspects the adapter if a message carries a vote that the node never reported. This applies
    /// only once some other vote has matched, because a Raft that never records its votes has a
    /// real bug, which must not be blamed on the adapter.
    fn compare_vote(&mut self, node: NodeId, term: Term, candidate: NodeId) {
        if self.votes[node].iter().any(|reported| reported == candidate) {
            self.votes_match = true;
        } else if self.votes_match {
            self.suspect(Duty::Vote, || {
                breach!("A message of {node} promised {candidate} a vote in term {term}, which the node never reported casting.")
            });
        }
    }

    #[cold]
    fn suspect(&mut self, duty: Duty, evidence: impl FnOnce() -> Breach) {
        self.suspicion.get_or_insert_with(|| (duty, evidence()));
    }
}
