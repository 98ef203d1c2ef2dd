//! Detects an adapter that never makes some kind of report, although the run shows that it should
//! have. For example, clients' writes are answered, but no node ever reports applying an entry.

use contract::subject::{Command, Entry, Index, Level, NodeId, NodeSet, Payload, Promise, Term};

use super::Duty;
use crate::cluster::{Moment, PerNode};
use crate::oracle::history::History;
use crate::oracle::hooks::{Oracle, Scene};
use crate::oracle::linearizability::Action;
use crate::oracle::violation::breach;

/// A run must answer more writes than this to show that the cluster was working. With fewer, there
/// may have been nothing to report.
const ENOUGH_WRITES: usize = 5;

/// Which kinds of report have been made at all.
#[derive(Default)]
pub(in crate::oracle) struct Omissions {
    logged_command: bool,
    committed: bool,
    executed: bool,
    /// Whether some leader was elected with another node's vote, which a message must have carried.
    /// Votes for losing candidates do not count, because they may never have been sent.
    voted: bool,
    acknowledged: bool,
    /// For each node, the latest term in which the leader received its acknowledgement of an entry
    /// of that term.
    heard: PerNode<Term>,
    /// Whether some leader has received acknowledgements from a quorum for an entry of its own
    /// term, and so should have reported a commit.
    could_commit: bool,
}

impl Oracle for Omissions {
    fn elected(&mut self, scene: &mut Scene<'_>) {
        let ballot = (scene.replica().term, Some(scene.node));
        let mut others = scene.cluster.nodes.without(scene.node).iter();
        self.voted |= others.any(|node| {
            let voter = scene.cluster.replica(node);
            (voter.term, voter.vote) == ballot
        });
    }

    fn appended(&mut self, _: &mut Scene<'_>, _: Index, entry: &Entry, _: Term) {
        self.logged_command |= matches!(entry.payload, Payload::Command(_));
    }

    fn committing(&mut self, _: &mut Scene<'_>, _: Index) {
        self.committed = true;
    }

    fn executed(&mut self, _: &mut Scene<'_>, _: Index, _: &Command, _: bool) {
        self.executed = true;
    }

    fn acknowledged(&mut self, _: &mut Scene<'_>, _: NodeId, _: Term, _: Index) {
        self.acknowledged = true;
    }

    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, _: bool) {
        if let (false, Promise::Ack(term, index)) = (self.committed, promise)
            && scene.cluster.leaders.contains(scene.node)
            && scene.replica().entry(index).is_some_and(|entry| entry.term == term)
        {
            self.heard[from] = term;
            let holders = scene.cluster.nodes.filter(|node| self.heard[node] == term);
            self.could_commit |= scene.replica().roster().is_quorum(holders.with(scene.node));
        }
    }

    fn ended(&mut self, scene: &mut Scene<'_>, history: &History) {
        let seen = scene.cluster.moments.seen;
        if scene.cluster.has_only_blank_records && scene.cluster.ledger.last_index() > Index(0) {
            scene.blame(Duty::Contents, || breach!("Records were written and entries committed, yet no record was said to hold anything."));
        }
        if self.voted && !seen.contains(Moment::Voted) && scene.cluster.level == Level::Full {
            scene.blame(Duty::Vote, || {
                breach!("Nodes voted and leaders were elected, yet no message promised another node a vote.")
            });
        }
        let answered = history.calls.iter().filter(|call| call.answered.is_some());
        if answered
            .filter(|call| !call.is_get() && call.action() != Some(Action::Impossible))
            .nth(ENOUGH_WRITES)
            .is_some()
        {
            self.review_working_cluster(scene);
        }
    }
}

impl Omissions {
    fn review_working_cluster(&self, scene: &mut Scene<'_>) {
        let cluster = scene.cluster;
        let seen = cluster.moments.seen;
        let mut applied = cluster.applications.all().peekable();
        let first_digest = applied.peek().map(|application| application.digest);
        let holders: NodeSet =
            cluster.nodes.filter(|node| cluster.replica(node).freshness().0 > Term(0));
        let stores_snapshots =
            cluster.nodes.iter().any(|node| cluster.stored[node].snapshot > Index(0));
        let could_commit = self.could_commit || cluster.first_roster.voters().len() == 1;

        let silences = [
            (Duty::Applied, first_digest.is_none(), "no node reported applying an entry"),
            (Duty::State, !seen.contains(Moment::Elected), "no node reported that it leads"),
            (Duty::Appended, !self.logged_command, "no node reported a command in its log"),
            (Duty::Committed, could_commit && !self.committed, "no node reported a commit"),
            (
                Duty::Compacted,
                stores_snapshots && !seen.contains(Moment::Compacted),
                "snapshots reached the disks that no node reported taking",
            ),
            (
                Duty::Digest,
                applied.all(|application| Some(application.digest) == first_digest),
                "the digest never changed",
            ),
            (Duty::Executed, !self.executed, "no command was reported as executed"),
            (
                Duty::Ack,
                !self.acknowledged && holders.len() > 1 && cluster.first_roster.voters().len() > 1,
                "no message promised that a follower holds them",
            ),
        ];
        for (duty, _, silence) in silences.into_iter().filter(|&(_, is_silent, _)| is_silent) {
            scene.blame(duty, || breach!("Clients' writes were answered, yet {silence}."));
        }
    }
}
